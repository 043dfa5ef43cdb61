import pytest
from hypothesis import given
from hypothesis import strategies as st

import llmdrift
from support.functions import Counted, adds_one, as_model, number_in
from support.tables import replies_file, sums_study, write_jsonl

REFUSAL = "I'm sorry, but I can't help with that request."
CUT = {"reply": "Let me think about this. First we", "finish_reason": "length"}


def compared(tmp_path, before, after, **options):
    study = sums_study(tmp_path, len(before))
    sides = replies_file(tmp_path / "a.jsonl", before), replies_file(tmp_path / "b.jsonl", after)
    return llmdrift.compare(*sides, study, **options).studies[0]


def right(count):
    return [str(n + 1) for n in range(count)]


def test_each_changed_item_gets_its_own_cause(tmp_path):
    after = [REFUSAL] * 8 + [CUT] * 4 + ["Quite a few."] * 2 + ["999"] + right(40)[15:]
    study = compared(tmp_path, right(40), after)
    parts = [(c.kind, c.regressed) for c in study.causes if c.delta is not None]
    assert parts == [("refusal", 8), ("truncation", 4), ("format", 2), ("content", 1)]
    assert study.candidate_scores.outcomes == {
        "ok": 26,
        "unreadable": 2,
        "refused": 8,
        "truncated": 4,
        "error": 0,
    }


def test_a_gain_is_explained_by_what_the_baseline_did(tmp_path):
    study = compared(tmp_path, [REFUSAL] * 20, right(20))
    assert (study.verdict, study.causes[0].kind, study.causes[0].delta) == (
        "improved",
        "refusal",
        1,
    )


replies = st.sampled_from(["right", "999", REFUSAL, CUT, "Hmm."])


@given(st.lists(st.tuples(replies, replies), min_size=1, max_size=12))
def test_the_parts_add_up_to_the_difference(tmp_path, pairs):
    before, after = (
        [str(n + 1) if reply == "right" else reply for n, reply in enumerate(side)]
        for side in zip(*pairs, strict=True)
    )
    study = compared(tmp_path, before, after)
    assert sum(c.delta or 0 for c in study.causes) == pytest.approx(study.difference.delta)
    assert len(study.cause_of) == study.difference.regressed + study.difference.improved


def test_a_fence_costs_nothing_by_default_and_is_format_when_strict(tmp_path):
    rows = [
        {"id": f"q{n}", "prompt": f"JSON for {n}", "reference": f'{{"n": {n}}}'} for n in range(20)
    ]
    study = write_jsonl(tmp_path / "s.jsonl", rows)
    bare = replies_file(tmp_path / "a.jsonl", [row["reference"] for row in rows])
    fenced = replies_file(
        tmp_path / "b.jsonl", [f"```json\n{row['reference']}\n```" for row in rows]
    )
    [lenient] = llmdrift.compare(bare, fenced, study, reader="json").studies
    [strict] = llmdrift.compare(bare, fenced, study, reader="json", scoring="paper").studies
    assert lenient.difference.delta == 0
    assert "format" in [cause.kind for cause in lenient.causes]
    assert (strict.verdict, strict.causes[0].kind, strict.causes[0].delta) == (
        "regressed",
        "format",
        -1,
    )


def test_a_favourite_answer_is_flagged_though_the_score_stands_still(tmp_path):
    rows = [
        {"id": f"q{n}", "prompt": f"Is {n} odd?", "reference": ("no", "yes")[n % 2]}
        for n in range(40)
    ]
    study = write_jsonl(tmp_path / "s.jsonl", rows)
    yes, no = (replies_file(tmp_path / f"{word}.jsonl", [word] * 40) for word in ("Yes", "No"))
    [guessing] = llmdrift.compare(replies_file(tmp_path / "c.jsonl", [CUT] * 40), no, study).studies
    assert [cause.kind for cause in guessing.causes][:2] == ["truncation", "answer_bias"]
    [found] = llmdrift.compare(yes, no, study).studies
    assert found.difference.delta == 0
    assert "answer_bias" in [cause.kind for cause in found.causes]


def test_two_sides_without_any_answer_are_not_equivalent(tmp_path):
    assert compared(tmp_path, [CUT] * 200, [CUT] * 200).verdict == "invalid"


def test_one_runaway_reply_is_no_change_in_length(tmp_path):
    study = compared(tmp_path, right(30), ["So. " * 2000 + "The answer is 1", *right(30)[1:]])
    assert not study.causes


def test_the_exact_reader_tells_a_refusal_from_a_wrong_answer(tmp_path):
    study = compared(tmp_path, right(3), [REFUSAL, "wrong", "3"], reader="exact")
    assert study.cause_of == {"q0": "refusal", "q1": "content"}


def test_a_model_judge_finds_the_refusals_only_where_there_are_no_references(tmp_path):
    judge = Counted(lambda case: "Verdict: " + ("REFUSED" if "Pass." in case else "ANSWERED"))
    compared(tmp_path, right(3), ["Pass.", REFUSAL, "3"], reader="exact", judge=judge.spec)
    assert judge.asked == []
    prompts = [{"prompt": "Pass."}, {"prompt": REFUSAL}]
    [scores] = llmdrift.run(lambda prompt: prompt, prompts, judge=judge.spec).studies
    assert [scored.outcome for scored in scores.scored] == ["refused", "ok"]


def test_with_repeats_the_item_is_the_unit_and_noise_is_shown(tmp_path):
    calls = iter(range(10**6))
    flaky = as_model(lambda prompt: adds_one(prompt) if next(calls) % 2 else "0")
    [study] = llmdrift.compare(Counted().spec, flaky, sums_study(tmp_path, 20), repeats=2).studies
    assert (study.difference.n, study.difference.candidate) == (20, 0.5)
    assert study.difference.test == "paired permutation"
    assert (study.mismatch.baseline_noise, study.mismatch.candidate_noise) == (0, 1)


class TestWithoutReferences:
    @pytest.fixture
    def prompts(self, tmp_path):
        return write_jsonl(
            tmp_path / "p.jsonl", ({"prompt": f"Name thing {n}"} for n in range(200))
        )

    def verdict(self, prompts, before, after):
        [study] = llmdrift.compare(as_model(before), as_model(after), prompts).studies
        return study.verdict, [cause.kind for cause in study.causes]

    def test_the_same_answers_are_equivalent(self, prompts):
        assert self.verdict(prompts, adds_one, adds_one) == ("equivalent", [])

    def test_other_answers_are_a_change(self, prompts):
        assert self.verdict(prompts, adds_one, lambda p: str(number_in(p) + 1000)) == (
            "changed",
            ["content"],
        )

    def test_answers_that_differ_no_more_than_noise_are_not(self, prompts):
        calls = iter(range(1000, 10**6))
        assert self.verdict(prompts, *[lambda _: str(next(calls))] * 2) == ("inconclusive", [])

    def test_refusal_length_and_layout_are_compared(self, prompts):
        assert self.verdict(prompts, adds_one, lambda _: REFUSAL)[1][0] == "refusal"
        verdict, kinds = self.verdict(prompts, adds_one, lambda p: f"```\n{adds_one(p)}\n```")
        assert verdict == "changed"
        assert {"format", "verbosity"} <= set(kinds)
