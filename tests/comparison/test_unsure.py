"""What follows an unsure reading. Here a reply that ends in `?` is one."""

import random

import pytest

import llmdrift
from llmdrift.records import Reading
from support.functions import number_in
from support.scoring import compared, study_of
from support.tables import read_jsonl, replies_file, sums_study, write_jsonl

READER = f"py:{__name__}:read"


def read(reply):
    return Reading(reply.rstrip("?"), unsure=reply.endswith("?"))


def verdict_of(old, new, rows=None, **declared):
    rows = rows or [{}] * len(old)
    study = study_of([{"reference": "a", **row} for row in rows], reader=READER, **declared)
    return compared(study, old, new)


def replies(size, *parts):
    """`parts` are counts and replies. The rest are right."""
    given = [
        reply for count, reply in zip(parts[::2], parts[1::2], strict=True) for _ in range(count)
    ]
    return given + ["a"] * (size - len(given))


@pytest.mark.parametrize(
    ("old", "new"),
    [
        pytest.param(replies(100), replies(100, 60, "b?"), id="wordier, and misread"),
        pytest.param(replies(6), replies(6, 6, "b?"), id="too few for the sign test"),
        pytest.param(replies(300), replies(300, 60, "a?"), id="hedges that read as right"),
        pytest.param(replies(100, 60, "b?"), replies(100), id="the baseline is the wordy one"),
        pytest.param(replies(100, 30, "a?"), replies(100, 30, "b?"), id="as many, read otherwise"),
    ],
)
def test_a_verdict_that_unsure_replies_could_overturn_is_invalid(old, new):
    result = verdict_of(old, new)
    assert (result.verdict, result.reason.code) == ("invalid", "unsure_lean")


@pytest.mark.parametrize(
    ("old", "new", "verdict"),
    [
        (replies(200), replies(200, 12, "b?", 60, "b"), "regressed"),
        (replies(200, 12, "b?", 60, "b"), replies(200), "improved"),
        (replies(2000), replies(2000, 12, "b?"), "equivalent"),
        (replies(300, 90, "b?"), replies(300, 90, "b?"), "equivalent"),
    ],
)
def test_a_verdict_that_holds_however_they_fall_stands(old, new, verdict):
    assert verdict_of(old, new).verdict == verdict


@pytest.mark.parametrize(("accuracy", "usual"), [(0.8, "inconclusive"), (0.6, "regressed")])
def test_evenly_spread_unsure_replies_leave_ordinary_comparisons_alone(accuracy, usual):
    rng = random.Random(0)

    def side(right):
        return ["ba"[rng.random() < right] + "?" * (rng.random() < 0.2) for _ in range(200)]

    verdicts = [verdict_of(side(0.8), side(accuracy)).verdict for _ in range(60)]
    assert verdicts.count("invalid") <= 3
    assert verdicts.count(usual) >= 54


@pytest.mark.parametrize(("reply", "verdict"), [("b?", "invalid"), ("b", "regressed")])
def test_a_slice_falls_only_by_sure_replies(reply, verdict):
    rows = [{"topic": "small" if n < 20 else "large"} for n in range(2000)]
    new = replies(2000, 20, reply, 20, "a?")
    assert verdict_of(replies(2000), new, rows, slices=["topic"]).verdict == verdict


def test_a_few_in_each_of_many_studies_are_no_pooled_regression(cli, tmp_path):
    studies = []
    for at in range(6):
        rows = ({"id": f"{at}-{n}", "prompt": f"Q {at}-{n}", "reference": "a"} for n in range(150))
        studies += "--study", write_jsonl(tmp_path / f"s{at}.jsonl", rows)
    for name, first in (("old", "a"), ("new", "b?")):
        ids = ((f"{at}-{n}", n) for at in range(6) for n in range(150))
        rows = ({"id": key, "reply": first if n < 5 else "a"} for key, n in ids)
        write_jsonl(tmp_path / f"{name}.jsonl", rows)
    sides = (f"file:{tmp_path / name}.jsonl" for name in ("old", "new"))
    done = cli("compare", *sides, *studies, "--reader", READER, "--fail-on", "regression", "--json")
    assert (done.json["overall"]["verdict"], bool(done.status)) == ("invalid", True)


def terse(prompt):
    return str(number_in(prompt) + 1)


def wordy(prompt):
    return terse(prompt) if number_in(prompt) % 2 else f"{terse(prompt)} since 1974?"


def judge(prompt):
    judge.asked.append(prompt)
    return "Verdict: INCORRECT" if "What is 0 + 1" in prompt else "Verdict: CORRECT"


@pytest.fixture
def command(cli, tmp_path):
    judge.asked = []
    sides = f"py:{__name__}:terse", f"py:{__name__}:wordy"
    flags = "--study", sums_study(tmp_path, 60), "--reader", READER
    return lambda *more: cli("compare", *sides, *flags, *more)


@pytest.mark.parametrize("flags", [(), ("--early-stop",), ("--fail-on", "broken")])
def test_they_fail_a_gate_as_invalid_and_break_no_prompt(command, tmp_path, flags):
    done = command("--fail-on", "regression", "--json", "--items", tmp_path / "i.jsonl", *flags)
    result = done.json["studies"][0]
    assert (result["verdict"], result["gate"]["failures"]) == ("invalid", ["invalid"])
    assert result["unsure"] == {"baseline": 0, "candidate": 30}
    assert not (result["confirmed"] or {}).get("broken")
    assert {row["id"] for row in read_jsonl(tmp_path / "i.jsonl") if row["unsure"]} == {
        f"q{n}" for n in range(0, 60, 2)
    }


def test_a_few_unsure_replies_confirm_no_prompt_as_broken(tmp_path):
    def hedging(prompt):
        return wordy(prompt) if number_in(prompt) < 4 else terse(prompt)

    study = str(sums_study(tmp_path, 200))
    result = llmdrift.compare(terse, hedging, study, reader=READER, fail_on="broken").to_dict()
    confirmed = result["studies"][0]["confirmed"]
    assert (confirmed["broken"], sorted(confirmed["unconfirmed"])) == ([], ["q0", "q2"])


def test_some_are_shown_even_where_they_read_as_right(cli, tmp_path):
    old = replies_file(tmp_path / "old.jsonl", [f"{n + 1}" for n in range(40)])
    new = replies_file(tmp_path / "new.jsonl", [f"{n + 1}?" for n in range(40)])
    done = cli("compare", old, new, "--study", sums_study(tmp_path), "--reader", READER)
    assert "What is 0 + 1?" in done.out


def test_a_judge_settles_those_and_no_others(command):
    flags = "--judge", f"py:{__name__}:judge", "--json"
    assert command(*flags, "--dry-run").json["judge_requests"] == 120  # any reply may be unsure
    done = command(*flags).json
    result = done["studies"][0]
    assert (result["verdict"], result["regressed"]) == ("inconclusive", 1)
    assert (len(judge.asked), done["spent"]["requests"]) == (30, 150)
    assert all("since 1974" in prompt for prompt in judge.asked)


def test_the_judge_is_counted_exactly_for_stored_replies_and_is_capped(command, cli):
    runs = [f"run:{run}" for run in command("--json").json["runs"].values()]
    judged = "compare", *runs, "--judge", f"py:{__name__}:judge"
    assert cli(*judged, "--dry-run", "--json").json["judge_requests"] == 30
    assert cli(*judged, "--max-requests", 10).status == 3
    assert len(judge.asked) <= 10


def test_a_judge_that_fails_leaves_them_unsure(tmp_path):
    study, mute = str(sums_study(tmp_path, 60)), lambda prompt: "Hard to say."
    result = llmdrift.compare(terse, wordy, study, reader=READER, judge=mute).studies[0]
    assert (result.verdict, result.errors) == ("invalid", 0)
    assert "unsure_not_judged" in [warning.code for warning in result.warnings]
