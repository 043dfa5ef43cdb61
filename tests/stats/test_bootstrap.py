"""The test of a score that is no mean, here macro-F1."""

from collections import Counter

import numpy as np
import pytest

from llmdrift.decision import Gate, Measure, Policy, decide
from llmdrift.stats import bootstrap, paired
from llmdrift.stats.bootstrap import BootstrapTest
from llmdrift.stats.column import Column
from llmdrift.stats.measures import compare_measure
from llmdrift.stats.tests import Design

SHARES = [0.6, 0.3, 0.1]


def macro_f1(samples):
    counts = Counter(samples)
    scores = []
    for label in {label for pair in counts for label in pair}:
        named = sum(count * pair.count(label) for pair, count in counts.items())
        scores.append(2 * counts[label, label] / named)
    return sum(scores) / len(scores)


def column(predictions, references, aggregate=macro_f1, repeats=1):
    samples = list(zip(map(int, predictions), map(int, references), strict=True))
    hits = [float(prediction == reference) for prediction, reference in samples]
    plain = Column.of(Measure("f1", unit="", aggregate=aggregate), "score", hits, repeats)
    return Column(**vars(plain) | {"samples": dict(enumerate(samples))})


def predicted(references, errors, rng):
    return np.where(
        rng.random(len(references)) < errors, rng.integers(3, size=len(references)), references
    )


@pytest.mark.parametrize(("errors", "copies"), [(0.2, 1), (0.35, 1), (0.2, 4)])
def test_false_alarms_and_coverage(errors, copies, monkeypatch):
    monkeypatch.setattr(bootstrap, "_RESAMPLES", 60)
    monkeypatch.setattr(bootstrap, "_SWAPS", 99)
    rng, trials, n = np.random.default_rng(0), 200, 60
    everyone = rng.choice(3, 200_000, p=SHARES)
    truths = [column(predicted(everyone, e, rng), everyone).score() for e in (0.2, errors)]
    covered = alarms = 0
    for seed in range(trials):
        references = rng.choice(3, n, p=SHARES)
        sides = (predicted(references, e, rng).repeat(copies) for e in (0.2, errors))
        design = Design(seed=seed, clusters=np.arange(n).repeat(copies))
        result = BootstrapTest(
            *(column(s, references.repeat(copies)) for s in sides), design
        ).estimate()
        covered += result.ci[0] <= truths[1] - truths[0] <= result.ci[1]
        alarms += result.p_value <= 0.05
        assert (result.p_value <= 0.05) != (result.ci[0] <= 0 <= result.ci[1])
    assert covered >= 0.93 * trials
    assert errors != 0.2 or alarms <= 0.06 * trials


@pytest.mark.parametrize(("down", "up"), [(5, 0), (6, 0), (8, 2), (12, 6), (40, 0)])
def test_for_a_mean_it_agrees_with_mcnemar(down, up):
    def accuracy(samples):
        return np.mean([prediction == reference for prediction, reference in samples])

    before, after = [1] * down + [0] * up + [1] * 50, [0] * down + [1] * up + [1] * 50
    sides = (column(side, [1] * len(side), accuracy) for side in (before, after))
    p_value, exact = BootstrapTest(*sides, Design()).estimate().p_value, paired.mcnemar_p(down, up)
    assert exact <= p_value < 1e-5 if exact < 1e-5 else p_value == pytest.approx(exact, rel=0.4)


def test_a_few_identical_replies_do_not_show_sameness():
    side = column([0, 1] * 10, [0, 1] * 10)
    low, high = BootstrapTest(side, side, Design()).estimate().ci
    assert (low < -0.1, high > 0.1) == (True, True)


def test_more_repeats_on_one_side_change_nothing():
    references, predictions = np.array([0, 1, 2] * 10), np.array([0, 1, 1] * 10)
    once = column(predictions, references)
    thrice = column(predictions.repeat(3), references.repeat(3), repeats=3)
    result = BootstrapTest(once, thrice, Design()).estimate()
    assert (result.delta, result.p_value) == (0, 1)


@pytest.mark.parametrize(("constant_side", "failures"), [(0, []), (1, ["invalid"])])
def test_a_slice_on_which_only_the_candidate_is_undefined_fails_its_gate(constant_side, failures):
    def unless_constant(samples):
        return macro_f1(samples) if len({said for said, _ in samples}) > 1 else np.nan

    references = [0, 1] * 200
    sides = [references, references]
    sides[constant_side] = [0] * 4 + references[4:]
    columns = (column(side, references, unless_constant) for side in sides)
    test = BootstrapTest(*columns, Design(slices={("topic", "a"): np.arange(4)}))
    score = compare_measure(test, Policy(), test.measure)
    decision = decide([score, *score.slice_evidence(0.05)], Policy(gate=Gate(["slice"])))
    assert decision.failures == failures
    assert decision.verdict == ("inconclusive" if failures else "equivalent")
