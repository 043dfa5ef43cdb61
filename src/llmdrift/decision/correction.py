"""Keeps the chance of any false alarm in one command within alpha."""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import replace
from fractions import Fraction
from typing import NamedTuple

from llmdrift.decision.evidence import Evidence

Place = tuple[int, int]
"""The position of a study, and of a test in it. The score's is at 0."""


class Hypothesis(NamedTuple):
    """One of the tests that share alpha."""

    p_value: float
    least_p: float = 0.0
    """The smallest p-value that the test could have given."""
    weight: Fraction = Fraction(1)
    rank: int = 0
    """Of tests with equal p-values, the lowest rank goes first."""


def holm(p_values: Sequence[float]) -> list[float]:
    """Holm's adjusted p-values, in the order given.

    >>> holm([0.01, 0.04])
    [0.02, 0.04]
    """
    return tarone_holm(list(map(Hypothesis, p_values)))


def tarone_holm(tests: Sequence[Hypothesis]) -> list[float]:
    """Holm's correction, in which a p-value pays only for the tests that could have reached it.

    That is Tarone's (1990) idea. A check that no item moved on can only give p = 1, so it is free:

    >>> tarone_holm([Hypothesis(0.02), Hypothesis(1, least_p=1), Hypothesis(0.5, least_p=0.01)])
    [0.04, 1.0, 0.5]
    """

    def level(p_value: float, test: Hypothesis) -> tuple[float, int]:
        return float(f"{p_value / float(test.weight):.9e}"), test.rank  # rounding must break no tie

    # Sweep up the levels. A test competes from its least p-value until its own has been adjusted.
    enters = [(level(min(t.least_p, t.p_value), t), False, at) for at, t in enumerate(tests)]
    leaves = [(level(t.p_value, t), True, at) for at, t in enumerate(tests)]
    adjusted, highest, competing = [1.0] * len(tests), 0.0, Fraction(0)
    for _, is_leaving, at in sorted(enters + leaves):
        test = tests[at]
        if is_leaving:
            highest = max(highest, min(1.0, test.p_value * float(competing / test.weight)))
            adjusted[at] = highest
        competing += -test.weight if is_leaving else test.weight
    return adjusted


def corrected(studies: Sequence[Sequence[Evidence]]) -> list[list[Evidence]]:
    """Sets `p_adjusted` on the evidence of all the studies and candidates of one command.

    A measure that decides nothing is corrected with all the others, and takes no alpha from them.
    """
    tests = {
        (s, at): test
        for s, study in enumerate(studies)
        for at, test in enumerate(study)
        if test.p_value is not None and test.alpha_share
    }
    slices = {place: test for place, test in tests.items() if test.kind == "slice"}
    adjusted = _adjusted({place: test for place, test in tests.items() if place not in slices})
    adjusted |= _adjusted({place: test for place, test in tests.items() if test.decides})
    # A measure's slices are already corrected for each other.
    sliced = len({(s, test.name) for (s, _), test in slices.items()})
    adjusted |= {place: min(1.0, _p_value(test) * sliced) for place, test in slices.items()}
    return [
        [replace(t, p_adjusted=adjusted.get((s, at), t.p_value)) for at, t in enumerate(study)]
        for s, study in enumerate(studies)
    ]


def _adjusted(tests: Mapping[Place, Evidence]) -> dict[Place, float]:
    """A study's score and the tests of its replies' behaviour split the weight of one test."""
    owners = {(s, at): (s, 0 if t.kind == "behaviour" else at) for (s, at), t in tests.items()}
    sharing = Counter(owners.values())
    hypotheses = [
        Hypothesis(_p_value(test), test.least_p, Fraction(test.weight) / sharing[owner], rank)
        for ((_, rank), test), owner in zip(tests.items(), owners.values(), strict=True)
    ]
    return dict(zip(tests, tarone_holm(hypotheses), strict=True))


def _p_value(test: Evidence) -> float:
    assert test.p_value is not None
    return test.p_value / test.alpha_share
