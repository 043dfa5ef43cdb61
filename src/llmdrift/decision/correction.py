"""Keeps the chance of any false alarm in one command within alpha."""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import replace
from fractions import Fraction

from llmdrift.decision.evidence import Evidence

Place = tuple[int, int]
"""The position of a study, and of a test in it. The score's is at 0."""


def holm(p_values: Sequence[float], weights: Sequence[Fraction | int] = ()) -> list[float]:
    """Holm's adjusted p-values, in the order given. Alpha is shared by `weights`, or equally.

    >>> holm([0.01, 0.04])
    [0.02, 0.04]
    >>> holm([0.01, 0.04], weights=[1, 3])
    [0.04, 0.04]
    """
    weights = weights or [1] * len(p_values)
    adjusted, highest, remaining = [1.0] * len(p_values), 0.0, sum(weights)
    for at in sorted(range(len(p_values)), key=lambda at: p_values[at] / weights[at]):
        highest = max(highest, min(1.0, p_values[at] * float(remaining / weights[at])))
        adjusted[at] = highest
        remaining -= weights[at]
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
    adjusted = _weighted_holm({place: t for place, t in tests.items() if place not in slices})
    adjusted |= _weighted_holm({place: test for place, test in tests.items() if test.decides})
    # A measure's slices are already corrected for each other.
    sliced = len({(s, test.name) for (s, _), test in slices.items()})
    adjusted |= {place: min(1.0, _p_value(test) * sliced) for place, test in slices.items()}
    return [
        [replace(t, p_adjusted=adjusted.get((s, at), t.p_value)) for at, t in enumerate(study)]
        for s, study in enumerate(studies)
    ]


def _weighted_holm(tests: Mapping[Place, Evidence]) -> dict[Place, float]:
    """A study's score and the tests of its replies' behaviour split the weight of one test."""
    owners = [(s, 0 if test.kind == "behaviour" else at) for (s, at), test in tests.items()]
    sharing = Counter(owners)
    weights = [Fraction(1, sharing[owner]) for owner in owners]
    return dict(zip(tests, holm(list(map(_p_value, tests.values())), weights), strict=True))


def _p_value(test: Evidence) -> float:
    assert test.p_value is not None
    return test.p_value / test.alpha_share
