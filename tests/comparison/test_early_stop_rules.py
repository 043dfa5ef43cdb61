"""`--early-stop` fails every gate that the full run fails, and still stops where it may."""

import pytest

import llmdrift
from llmdrift.records import Reply
from support.functions import adds_one, number_in
from support.tables import write_jsonl

ITEMS = 200
WIDE = {"margin": 0.2, "early_stop": True}


@pytest.fixture
def study(tmp_path):
    rows = (
        {"id": n, "prompt": f"What is {n} + 1?", "reference": n + 1, "topic": n < 12}
        for n in range(ITEMS)
    )
    return write_jsonl(tmp_path / "sums.jsonl", rows)


def wrong_below(count):
    return lambda prompt: "0" if number_in(prompt) < count else adds_one(prompt)


def using(tokens):
    return lambda prompt: Reply(adds_one(prompt), completion_tokens=tokens(number_in(prompt)))


@pytest.mark.parametrize("seed", range(2))
@pytest.mark.parametrize(
    ("candidate", "gate", "code"),
    [
        (wrong_below(12), {"fail_on": "slice", "slice": "topic"}, "slice_fell"),
        (wrong_below(12), {"fail_on": "regression", "slice": "topic"}, "regressed"),
        (wrong_below(3), {"min_score": 0.99}, "min_score"),
        (using(lambda n: 500 if n < 12 else 5), {"fail_on": "reply_tokens"}, "usage_rose"),
    ],
)
def test_a_rule_that_is_still_open_keeps_the_asking_going(study, candidate, gate, code, seed):
    [found] = llmdrift.compare(
        using(lambda _: 5), candidate, study, seed=seed, **WIDE, **gate
    ).studies
    assert [note.code for note in found.failures] == [code]


def test_time_is_settled_only_by_the_last_item(study):
    [found] = llmdrift.compare(adds_one, adds_one, study, fail_on="seconds", **WIDE).studies
    assert (found.stopped_early_of, found.difference.n) == (None, ITEMS)


def test_a_check_that_has_no_margin_is_settled_only_by_the_last_item(study):
    def rude(prompt):
        return adds_one(prompt) + ", you fool" * (number_in(prompt) < 6)

    yaml = study.with_suffix(".yaml")
    yaml.write_text("dataset: sums.jsonl\nchecks: {polite: {not_contains: fool}}")
    [found] = llmdrift.compare(adds_one, rude, yaml, fail_on="regression", **WIDE).studies
    assert (found.verdict, found.difference.n) == ("regressed", ITEMS)


@pytest.mark.parametrize(
    ("wrong", "gate", "fails"),
    [
        (0, {"fail_on": "regression"}, False),
        (0, {"fail_on": "regression", "min_score": 0.5}, False),
        (ITEMS, {"fail_on": ["regression", "slice", "seconds"], "slice": "topic"}, True),
        (ITEMS, {"min_score": 0.9}, True),
    ],
)
def test_it_stops_once_the_gate_has_failed_or_every_rule_holds(study, wrong, gate, fails):
    [found] = llmdrift.compare(adds_one, wrong_below(wrong), study, **WIDE, **gate).studies
    assert (found.stopped_early_of, bool(found.failures)) == (ITEMS, fails)
