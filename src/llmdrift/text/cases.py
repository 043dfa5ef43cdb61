"""How items' replies are paired off and dealt into batches."""

from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

import numpy as np

from llmdrift.text.arrays import Ints, run_numbers, run_starts
from llmdrift.text.batch import Batch
from llmdrift.text.records import Case
from llmdrift.text.tokens import LONGEST_TEXT

_MOST_PAIRS = 4_000
_MOST_CHARACTERS = 4_000_000


class Couple(NamedTuple):
    """Two replies to be read side by side."""

    case: int
    before: str
    after: str

    @property
    def differs(self) -> bool:
        return self.before != self.after


def swappable(cases: Sequence[Case], order: Iterable[int]) -> Iterator[Couple]:
    """Each repeat with the other side's. A reply is used once, so couples are independent."""
    for at in order:
        for before, after in zip(cases[at].baseline, cases[at].candidate, strict=False):
            yield Couple(at, before, after)


def left_over(cases: Sequence[Case]) -> Iterator[Couple]:
    """The candidate's repeats beyond the baseline's, which must not go unread."""
    for at, case in enumerate(cases):
        for repeat in range(len(case.baseline), len(case.candidate)):
            yield Couple(at, case.baseline[repeat % len(case.baseline)], case.candidate[repeat])


def baseline_repeats(cases: Sequence[Case]) -> Iterator[Couple]:
    for at, case in enumerate(cases):
        for repeat in range(1, len(case.baseline)):
            yield Couple(at, case.baseline[repeat - 1], case.baseline[repeat])


def in_batches(cases: Sequence[Case], couples: Iterable[Couple]) -> Iterator[list[Couple]]:
    """As many at a time as bounds the memory."""
    taken: list[Couple] = []
    characters = 0
    for couple in couples:
        taken.append(couple)
        for text in (cases[couple.case].prompt, couple.before, couple.after):
            characters += min(len(text), LONGEST_TEXT)
        if len(taken) == _MOST_PAIRS or characters >= _MOST_CHARACTERS:
            yield taken
            taken, characters = [], 0
    if taken:
        yield taken


def batch_of(cases: Sequence[Case], couples: Sequence[Couple]) -> Batch:
    replies = [text for couple in couples for text in (couple.before, couple.after)]
    return Batch([cases[couple.case].prompt for couple in couples], replies)


def cases_of(couples: Sequence[Couple]) -> Ints:
    return np.array([couple.case for couple in couples], dtype=np.int64)


class Sample:
    """Differing couples, arranged to be tested. `clusters` gives each case's, if it has one."""

    def __init__(
        self, cases: Sequence[Case], couples: Sequence[Couple], clusters: Ints | None
    ) -> None:
        owners = cases_of(couples) if clusters is None else clusters[cases_of(couples)]
        _, first, member = np.unique(owners, return_index=True, return_inverse=True)
        order = np.argsort(first[member], kind="stable")
        self.couples = [couples[at] for at in order]
        self.batch = batch_of(cases, self.couples)
        self.cases = cases_of(self.couples)
        self.groups = run_numbers(run_starts(owners[order]), len(order))
        """For each couple, the number of its item, or of its cluster."""
        self.units: Ints = np.arange(len(order)) if clusters is None else self.groups
        """For each couple, the number of the set that is swapped together."""
