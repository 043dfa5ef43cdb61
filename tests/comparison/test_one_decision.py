"""Each finding keeps its own p-value, and every way in reaches the same decision."""

import random

import pytest

from llmdrift.content import import_content
from llmdrift.decision import Measure, Policy, corrected, decide
from llmdrift.stats.column import Column
from llmdrift.stats.measures import compare_measure
from llmdrift.stats.tests import Design, PairedTest
from support.scoring import compared, study_of

drift = import_content("metrics", "drift.scoring").compare
REFUSAL = "I'm sorry, but I can't help with that."


@pytest.mark.parametrize(
    ("refusals", "verdict"), [(2, "changed"), (5, "changed"), (6, "regressed")]
)
def test_the_answer_rate_does_not_borrow_the_text_tests_p_value(refusals, verdict):
    before = [f"The parcel with number {n} left our depot on Monday morning." for n in range(100)]
    after = [REFUSAL] * refusals + [f"Certainly! {reply}" for reply in before[refusals:]]
    study = compared(study_of([{}] * 100), before, after)
    assert study.verdict == verdict
    assert study.to_dict()["p_value"] == pytest.approx(2 * 0.5**refusals)
    assert study.text_test.p_value == study.texts.p_value < 1e-10


@pytest.mark.parametrize("seed", range(40))
def test_the_drift_module_and_compare_agree(seed):
    rng = random.Random(seed)
    n, rate = rng.choice([5, 30, 200, 600]), rng.choice([0, 0.02, 0.5, 0.9])
    before = [rng.random() < rate for _ in range(n)]
    flips = rng.choice([0, 0.01, 0.1])
    after = [right != (rng.random() < flips) for right in before]
    replies = (["a" if right else "b" for right in side] for side in (before, after))
    study, result = compared(study_of([{"reference": "a"}] * n), *replies), drift(before, after)
    assert (result["verdict"], result["p_value"]) == (study.verdict, study.difference.p_value)


def test_pairs_that_all_score_0_are_invalid_in_the_drift_module():
    assert drift([0] * 200, [0] * 200)["verdict"] == "invalid"
    assert drift([7] * 200, [7] * 200, better="lower", margin=0.5)["verdict"] == "equivalent"


@pytest.mark.parametrize(("candidates", "verdict"), [(1, "regressed"), (3, "inconclusive")])
def test_a_distance_far_past_the_margin_names_the_correction(candidates, verdict):
    kl = Measure("KL", "lower", "nats", None, 0.005, distance=True)
    columns = (Column.of(kl, "score", side) for side in ([0] * 6, [0.7, 0.9, 1, 1.2, 1.5, 1.6]))
    evidence = compare_measure(PairedTest(*columns, Design()), Policy(), kl)
    decision = decide(corrected([[evidence]] * candidates)[0], Policy())
    assert evidence.interval[0] > 0.5
    assert decision.verdict == verdict
    assert candidates == 1 or decision.reason.code == "lost_to_correction"


def test_a_slice_is_listed_for_each_check_that_it_fell_on():
    rows = [{"reference": "1", "topic": "a" if at < 12 else "b"} for at in range(200)]
    checks = {"hi": {"contains": "Hi"}, "bye": {"contains": "Bye"}}
    study = study_of(rows, reader="number", slices=["topic"], checks=checks)
    result = compared(study, ["Hi. 1. Bye."] * 200, ["1"] * 12 + ["Hi. 1. Bye."] * 188)
    assert [(part.name, part.measure.name) for part in result.moved_slices] == [
        ("a", "hi"),
        ("a", "bye"),
    ]
