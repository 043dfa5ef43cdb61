"""Keeps the chance of any false alarm in one command within alpha."""

from collections import defaultdict
from collections.abc import Hashable, Mapping, Sequence
from dataclasses import replace

from llmdrift.decision.evidence import Evidence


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

    Holm's correction runs across families. Each check is a family. A study's score and the tests of
    its replies' behaviour are one family, within which Bonferroni's correction applies. A measure
    that decides nothing is corrected with all the others, and takes no alpha from them.
    """
    families: dict[Hashable, list[float]] = defaultdict(list)
    deciding, sliced = set(), set()
    for study, evidence in enumerate(studies):
        for test in evidence:
            if test.kind == "slice":
                sliced.add((study, test.name))
            elif test.p_value is not None and test.alpha_share:
                families[_family(study, test)].append(test.p_value / test.alpha_share)
                deciding.update([_family(study, test)] * test.decides)
    smallest = {key: min(1.0, len(members) * min(members)) for key, members in families.items()}
    adjusted = _holm_by_key(smallest)
    adjusted |= _holm_by_key({key: p for key, p in smallest.items() if key in deciding})

    def p_adjusted(study: int, test: Evidence) -> float | None:
        if test.p_value is None or not test.alpha_share:
            return test.p_value
        if test.kind == "slice":  # already corrected within its measure
            return min(1.0, test.p_value * len(sliced))
        family = _family(study, test)
        own = len(families[family]) * (test.p_value / test.alpha_share)
        return min(1.0, adjusted[family] * (own / smallest[family]) if smallest[family] else own)

    return [
        [replace(test, p_adjusted=p_adjusted(study, test)) for test in evidence]
        for study, evidence in enumerate(studies)
    ]


def _family(study: int, test: Evidence) -> Hashable:
    return study, None if test.kind in ("score", "behaviour") else test.name


def _holm_by_key(p_values: Mapping[Hashable, float]) -> dict[Hashable, float]:
    return dict(zip(p_values, holm(list(p_values.values())), strict=True))
