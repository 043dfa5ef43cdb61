"""Keeps the chance of any false alarm in one command within alpha."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import replace

from llmdrift.decision.evidence import Evidence

Place = tuple[int, int]
"""The position of a study, and of a test in it. The score's is at 0."""


def holm(p_values: Sequence[float]) -> list[float]:
    """Holm's adjusted p-values, in the order given.

    >>> holm([0.01, 0.04])
    [0.02, 0.04]
    """
    adjusted, highest = [1.0] * len(p_values), 0.0
    for rank, index in enumerate(sorted(range(len(p_values)), key=p_values.__getitem__)):
        highest = max(highest, min(1.0, (len(p_values) - rank) * p_values[index]))
        adjusted[index] = highest
    return adjusted


def corrected(studies: Sequence[Sequence[Evidence]]) -> list[list[Evidence]]:
    """Sets `p_adjusted` on the evidence of all the studies and candidates of one command.

    Holm's correction runs within each family of tests, and then across the families. A study's
    score and the tests of its replies' behaviour are one family, and each check is one. A measure
    that decides nothing is corrected with all the others, and takes no alpha from them.
    """
    tests = {(s, at): test for s, study in enumerate(studies) for at, test in enumerate(study)}
    families: dict[Place, dict[Place, float]] = defaultdict(dict)
    slices: dict[Place, float] = {}
    for place, test in tests.items():
        if test.p_value is not None and test.alpha_share:
            family = (place[0], 0) if test.kind == "behaviour" else place
            members = slices if test.kind == "slice" else families[family]
            members[place] = test.p_value / test.alpha_share

    # A measure's slices are already corrected for each other.
    sliced = len({(place[0], tests[place].name) for place in slices})
    adjusted = {place: min(1.0, p_value * sliced) for place, p_value in slices.items()}
    within = {family: _holm_by_place(members) for family, members in families.items()}
    smallest = {family: min(members.values()) for family, members in within.items()}
    across = _holm_by_place(smallest)
    across |= _holm_by_place({f: p_value for f, p_value in smallest.items() if tests[f].decides})
    for family, members in within.items():
        for place, p_value in members.items():
            scaled = across[family] * (p_value / smallest[family]) if smallest[family] else p_value
            adjusted[place] = min(1.0, scaled)
    return [
        [replace(t, p_adjusted=adjusted.get((s, at), t.p_value)) for at, t in enumerate(study)]
        for s, study in enumerate(studies)
    ]


def _holm_by_place(p_values: Mapping[Place, float]) -> dict[Place, float]:
    return dict(zip(p_values, holm(list(p_values.values())), strict=True))
