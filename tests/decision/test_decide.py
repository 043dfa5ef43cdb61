from itertools import product
from math import comb, prod

import pytest
from hypothesis import given
from hypothesis import strategies as st

from llmdrift.decision import (
    ANY_VERDICT,
    Caveat,
    Difference,
    Evidence,
    Gate,
    Measure,
    Policy,
    corrected,
    decide,
    holm,
)
from llmdrift.decision.correction import Hypothesis, tarone_holm
from llmdrift.decision.parts import clearest_parts, moved_part
from llmdrift.decision.policy import Share
from llmdrift.notes import Note
from llmdrift.stats.paired import mcnemar_p

DOUBT = Note("doubt", "Who knows.")
FIGURES = {
    "regressed": {"p_value": 0.001, "interval": (-0.2, -0.1), "direction": "regressed"},
    "improved": {"p_value": 0.001, "interval": (0.1, 0.2), "direction": "improved"},
    "changed": {"p_value": 0.001, "interval": (0.1, 0.2), "direction": "changed"},
    "equivalent": {"p_value": 0.9, "interval": (-0.01, 0.01), "direction": None},
    "inconclusive": {"p_value": 0.9, "interval": (-0.1, 0.1), "direction": None},
    "invalid": {"caveats": [Caveat(DOUBT, ANY_VERDICT)]},
    "a small fall": {"p_value": 0.001, "interval": (-0.02, -0.01), "direction": "regressed"},
}


def shown(figures, kind="score", name=None, gates=True, **changes):
    measure = Measure(name or kind, gates=gates)
    return Evidence(measure=measure, kind=kind, margin=0.03, **FIGURES[figures] | changes)


def failures(evidence, *rules):
    return [note.code for note in decide(evidence, Policy(gate=Gate(rules))).failures]


@pytest.mark.parametrize("verdict", sorted(ANY_VERDICT))
def test_one_test_gives_its_own_verdict(verdict):
    assert decide([shown(verdict)], Policy()).verdict == verdict


@pytest.mark.parametrize(
    ("score", "check", "verdict"),
    [
        ("improved", "regressed", "regressed"),
        ("invalid", "regressed", "regressed"),
        ("improved", "invalid", "invalid"),
        ("improved", "changed", "changed"),
        ("inconclusive", "improved", "improved"),
        ("equivalent", "inconclusive", "inconclusive"),
        ("a small fall", "equivalent", "equivalent"),
    ],
)
def test_the_worst_news_decides(score, check, verdict):
    decision = decide([shown(score), shown(check, "check")], Policy())
    assert decision.verdict == verdict
    assert (decision.reason and decision.reason.code) == (
        None if check == "equivalent" else "checks"
    )


@given(st.lists(st.sampled_from(sorted(FIGURES)), min_size=1, max_size=4), st.integers(0, 3))
def test_a_doubt_on_any_test_rules_out_equivalent_and_excuses_no_regression(figures, at):
    evidence = [shown(name, "check" if n else "score", str(n)) for n, name in enumerate(figures)]
    before = decide(evidence, Policy()).verdict
    evidence[at % len(evidence)] = evidence[at % len(evidence)].doubted(DOUBT)
    after = decide(evidence, Policy()).verdict
    assert after == ("inconclusive" if before == "equivalent" else before)


def test_a_measure_that_does_not_gate_decides_nothing_but_its_own_rule():
    evidence = [shown("equivalent"), shown("regressed", "usage", "cost", gates=False)]
    assert decide(evidence, Policy()).verdict == "equivalent"
    assert failures(evidence, "regression") == []
    assert failures(evidence, "cost", "seconds") == ["usage_rose", "usage_unknown"]


def test_a_gate_fails_on_what_could_not_be_measured_whatever_the_verdict():
    evidence = [shown("invalid"), shown("regressed", "check")]
    assert failures(evidence, "inconclusive") == ["invalid"]
    assert failures(evidence, "regression") == ["regressed"]
    assert failures(evidence) == []


@pytest.mark.parametrize(
    ("score", "delta", "p_value", "verdict"),
    [
        ("improved", -0.5, 0.001, "regressed"),
        ("improved", -0.5, 0.04, "regressed"),
        ("improved", 0.5, 0.001, "improved"),
        ("equivalent", -0.02, 0.001, "equivalent"),
        ("equivalent", -0.5, 0.06, "equivalent"),
        ("equivalent", -0.5, 0.04, "inconclusive"),
        ("inconclusive", -0.5, 0.009, "regressed"),
        ("inconclusive", 0.5, 0.009, "changed"),
    ],
)
def test_a_part_that_moved(score, delta, p_value, verdict):
    ci = sorted([delta / 2, delta * 2])
    part = Difference("a", 20, 0.5, 0.5 + delta, delta, ci, p_value, p_value, "", 0, 0, None)
    whole = shown(score)
    parts = clearest_parts("slices", [moved_part(part, 0.03)], 0.05, whole.direction != "improved")
    assert decide(corrected([[whole, *parts]])[0], Policy()).verdict == verdict


@pytest.mark.parametrize("moves", [(6, 6, 6), (7, 7, 7, 7), (0, 3, 6, 6), (6, 7, 8, 9)])
def test_tarones_correction_keeps_alpha_over_every_outcome_of_equal_models(moves):
    alarms = 0.0
    for falls in product(*(range(count // 2 + 1) for count in moves)):
        counts = list(zip(falls, moves, strict=True))
        tests = [
            Hypothesis(mcnemar_p(fell, count - fell), mcnemar_p(0, count), rank=rank)
            for rank, (fell, count) in enumerate(counts)
        ]
        chance = prod(comb(n, k) * (1 if 2 * k == n else 2) / 2**n for k, n in counts)
        alarms += chance * (min(tarone_holm(tests)) <= 0.05)
    assert 0.025 < alarms <= 0.05


def test_the_reason_is_the_correction_where_that_decided():
    studies = corrected([[shown("regressed", p_value=0.03)]] * 3)
    decision = decide(studies[0], Policy())
    assert (decision.verdict, decision.reason.code) == ("inconclusive", "lost_to_correction")
    assert decision.reason.values["p_adjusted"] == pytest.approx(0.09)


def test_holm():
    assert holm([0.01, 0.04, 0.03, 0.005]) == pytest.approx([0.03, 0.06, 0.06, 0.02])


def test_each_test_keeps_its_p_value_and_usage_takes_no_alpha():
    evidence = [
        shown("regressed", p_value=0.02),
        shown("changed", "behaviour", p_value=0.001),
        shown("regressed", "check", p_value=0.01),
        shown("regressed", "usage", gates=False, p_value=0.04),
    ]
    [adjusted] = corrected([evidence])
    assert [test.p_value for test in adjusted] == [0.02, 0.001, 0.01, 0.04]
    assert [test.p_adjusted for test in adjusted] == pytest.approx([0.02, 0.004, 0.015, 0.06])


@pytest.mark.parametrize(
    ("margin", "expected"),
    [(None, [0.03, 0.12, 0.6]), (0.1, [0.1, 0.12, 0.6]), (Share(0.1), [0.1, 0.4, 2])],
)
def test_the_margin_on_each_scale(margin, expected):
    score = Measure("accuracy")
    measures = score, Measure("stars", unit="", bounds=(1, 5)), Measure("cost", bounds=None)
    margins = [Policy(margin=margin).margin_for(measure, score, 20) for measure in measures]
    assert margins == pytest.approx(expected)


def test_a_change_of_text_hands_on_only_its_own_part_of_alpha():
    """The answer rates are still in question, so the five must share alpha."""
    studies = [
        [shown("regressed", p_value=0.02), shown("changed", "behaviour", p_value=10.0**-power)]
        for power in range(5, 10)
    ]
    verdicts = [decide(study, Policy()).verdict for study in corrected(studies)]
    assert verdicts == ["changed"] * 5
