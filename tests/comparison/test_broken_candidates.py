"""A broken candidate never comes out green, and an equal one seldom comes out red."""

import random

import pytest

import llmdrift
from llmdrift.records import Reply
from support.functions import adds_one, as_model, number_in
from support.scoring import FAILED, compared, study_of
from support.tables import read_jsonl, replies_file, sums_study, write_jsonl

RIGHT, WRONG = "a", "b"
BREAKS = [WRONG, "", "I'm sorry, but I can't help with that.", Reply("", "length"), FAILED]


def plain(n, **declared):
    return study_of([{"reference": RIGHT}] * n, **declared)


def answers(chances, rng):
    return [RIGHT if rng.random() < chance else WRONG for chance in chances]


@pytest.mark.parametrize("seed", range(30))
def test_a_candidate_worse_by_twice_the_margin_fails_or_is_invalid(seed):
    rng, n = random.Random(seed), 1000
    chances = [rng.choice([0.01, 0.99, 0.99, 0.99]) for _ in range(n)]
    before, after = answers(chances, rng), answers(chances, rng)
    ways = rng.sample(BREAKS, rng.randint(1, 3))
    for at in rng.sample([at for at in range(n) if after[at] == RIGHT], rng.randint(65, 95)):
        after[at] = rng.choice(ways)
    assert compared(plain(n), before, after).verdict in ("regressed", "invalid")


@pytest.mark.parametrize(("copies", "errors"), [(1, 0), (5, 0), (1, 0.04)])
def test_equal_models_pass(copies, errors):
    rng, n, trials = random.Random(copies), 150, 150
    study = study_of([{"prompt": f"Q{at // copies}", "reference": RIGHT} for at in range(n)])

    def side():
        drawn = [each for each in answers([0.7] * (n // copies), rng) for _ in range(copies)]
        return [FAILED if rng.random() < errors else each for each in drawn]

    verdicts = [compared(study, side(), side(), max_errors=0.2).verdict for _ in range(trials)]
    assert sum(each in ("regressed", "invalid") for each in verdicts) <= 0.05 * trials
    assert sum(each in ("regressed", "improved") for each in verdicts) <= 0.05 * trials


@pytest.mark.parametrize("right", [0, 4, 8])
def test_two_sides_at_the_worst_score_are_invalid(right):
    replies = [RIGHT] * right + [WRONG] * (300 - right)
    found = compared(plain(300), replies, replies)
    assert found.verdict == "invalid"
    assert "--reader judge" in found.reason


def test_an_invalid_study_shows_a_reply_beside_its_reference(cli, tmp_path):
    rows = [
        {"prompt": f"Why {n}?", "reference": f"It is so. That is why {n} is."} for n in range(200)
    ]
    model = as_model(lambda _: "For a reason of its own.")
    study = write_jsonl(tmp_path / "s.jsonl", rows)
    done = cli("compare", model, model, "--study", study, "--reader", "exact")
    assert done.status == 3
    assert "For a reason of its own." in done.out
    assert "expected It is so. That is why 0 is." in done.out


@pytest.mark.parametrize(
    ("baseline_lost", "candidate_lost", "verdict"),
    [
        (range(0), range(45), "invalid"),
        (range(45), range(0), "invalid"),
        (range(45), range(45), "equivalent"),
        (range(20), range(20, 40), "inconclusive"),
        (range(0), range(3), "equivalent"),
    ],
)
def test_lost_items_count_at_their_worst(baseline_lost, candidate_lost, verdict):
    usual = [
        WRONG if at < 45 and len(baseline_lost) > len(candidate_lost) else RIGHT
        for at in range(500)
    ]
    before, after = (
        [FAILED if at in lost else each for at, each in enumerate(usual)]
        for lost in (baseline_lost, candidate_lost)
    )
    found = compared(plain(500), before, after)
    assert found.verdict == verdict


def test_repeats_that_fail_only_when_wrong_are_lost_too():
    found = compared(plain(300), [[RIGHT] * 4] * 300, [[RIGHT] * 3 + [FAILED]] * 300)
    assert (found.errors, found.verdict) == (0, "invalid")


def test_losses_do_not_excuse_a_regression():
    after = [FAILED] * 20 + [WRONG] * 60 + [RIGHT] * 220
    assert compared(plain(300), [RIGHT] * 300, after).verdict == "regressed"


def test_renumbered_ids_are_paired_by_prompt(cli, tmp_path):
    study = sums_study(tmp_path, 300)
    cli("run", as_model(adds_one), "--study", study, "--label", "old")
    rows = read_jsonl(study)
    rows.insert(10, {"prompt": "What is 999 + 1?", "reference": "1000"})
    write_jsonl(study, [{**row, "id": f"q{n}"} for n, row in enumerate(rows)])
    broken = as_model(lambda prompt: adds_one(prompt) if number_in(prompt) < 10 else "0")
    done = cli("compare", "run:old", broken, "--study", study, "--fail-on", "regression", "--json")
    [found] = done.json["studies"]
    assert (done.status, found["n"], found["regressed"]) == (1, 300, 290)
    assert found["left_out"]["unpaired"] == 1


def test_items_that_the_candidates_run_lacks_are_lost(tmp_path):
    study = sums_study(tmp_path, 400)
    whole, part = (llmdrift.run(adds_one, study, limit=n) for n in (None, 370))
    assert llmdrift.compare(whole, part).studies[0].verdict == "invalid"
    assert llmdrift.compare(part, whole, study).studies[0].verdict == "equivalent"


@pytest.mark.parametrize("reply", ["", "I'm sorry, but I can't help with that."])
def test_silence_is_a_regression_without_references(reply):
    found = compared(study_of([{}] * 30), ["Here it is."] * 30, [reply] * 30)
    assert found.verdict == "regressed"


def sliced(sizes):
    topics = [f"t{topic}" for topic, size in enumerate(sizes) for _ in range(size)]
    return study_of([{"reference": RIGHT, "topic": each} for each in topics], slices=["topic"])


def test_a_small_slice_that_collapses_is_named_among_many():
    found = compared(sliced([20] * 60 + [9]), [RIGHT] * 1209, [RIGHT] * 1200 + [WRONG] * 9)
    assert (found.verdict, found.moved_slices[0].name) == ("regressed", "t60")
    assert (len(found.slices), "topic = t60" in str(found)) == (50, True)


def test_gains_and_losses_that_cancel_hide_no_fall():
    halves = [RIGHT] * 30 + [WRONG] * 30
    found = compared(sliced([30, 30]), halves, halves[::-1])
    assert (found.verdict, found.difference.delta, len(found.moved_slices)) == ("regressed", 0, 2)


@pytest.mark.parametrize("by_column", [False, True])
def test_one_prompt_asked_ten_times_is_one_piece_of_evidence(by_column):
    rows = [
        {"group" if by_column else "prompt": f"Q{at // 10}", "reference": RIGHT}
        for at in range(200)
    ]
    study = study_of(rows, cluster="group" if by_column else None)
    found = compared(study, [RIGHT] * 200, [WRONG] * 10 + [RIGHT] * 190)
    assert (found.verdict, found.difference.p_value) == ("inconclusive", 1)
    independent = study_of(rows, cluster="id")
    assert compared(independent, [RIGHT] * 200, [WRONG] * 10 + [RIGHT] * 190).verdict == "regressed"


@pytest.mark.parametrize("seed", range(12))
def test_a_verdict_and_its_interval_agree(seed):
    rng = random.Random(seed)
    before, after = ([answers([p] * 50, rng) for _ in range(10)] for p in (0.6, 0.6 + seed / 80))
    found = compared(plain(10), before, after)
    low, high = found.difference.ci
    assert (found.verdict in ("improved", "regressed")) == (not low <= 0 <= high)


@pytest.mark.parametrize("seed", range(3))
def test_early_stop_passes_what_the_full_run_passes(tmp_path, seed):
    study = sums_study(tmp_path, 2000)
    good = replies_file(tmp_path / "good.jsonl", [str(n + 1) for n in range(2000)])
    nearly = replies_file(tmp_path / "n.jsonl", [str(n + (n % 200 >= 3)) for n in range(2000)])
    assert not llmdrift.compare(good, nearly, study, early_stop=True, seed=seed).tripped(
        "regression"
    )


def test_a_constant_answer_is_flagged_beside_the_verdict():
    study = study_of([{"reference": each} for each in ["yes", "no"] * 50], reader="yes-no")
    found = compared(study, ["Hm."] * 100, ["Yes"] * 100)
    assert found.verdict == "improved"
    assert 'candidate is no better than one constant answer: always "yes"' in str(found)
    assert not compared(study, ["Yes", "No"] * 50, ["Yes", "No"] * 50).notes


def test_two_silent_sides_are_not_equivalent_where_silence_scores_best():
    assert compared(plain(300, better="lower"), [""] * 300, [""] * 300).verdict == "inconclusive"


def test_other_words_around_the_same_answer_are_only_a_finding():
    before, after = ([f"{word}, it comes to {n}." for n in range(300)] for word in ("Well", "Sure"))
    found = compared(study_of([{}] * 300, reader="number"), before, after)
    assert (found.verdict, bool(found.differences)) == ("equivalent", True)
