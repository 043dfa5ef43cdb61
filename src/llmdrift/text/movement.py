"""How far each item's meaning moved, beyond how far it moves between the baseline's repeats."""

from collections.abc import Sequence

import numpy as np

from llmdrift.text.arrays import Floats, ratio
from llmdrift.text.batch import Batch
from llmdrift.text.cases import Couple, baseline_repeats, batch_of, cases_of, in_batches, left_over
from llmdrift.text.records import Case


class Movement:
    """Add every swappable couple that differs, and then those that are left over."""

    def __init__(self, cases: Sequence[Case]) -> None:
        self._cases = cases
        self._couples = np.array([len(case.candidate) for case in cases])
        self._totals = np.zeros((len(cases), 2))
        noise = np.zeros_like(self._totals)
        for couples in in_batches(cases, (c for c in baseline_repeats(cases) if c.differs)):
            _add(noise, couples, batch_of(cases, couples))
        repeats = np.array([len(case.baseline) - 1 for case in cases])
        self.repeated = repeats > 0
        self.noise, self._own_distance = ratio(noise, repeats[:, None]).T

    def add(self, couples: Sequence[Couple], batch: Batch) -> None:
        _add(self._totals, couples, batch)

    def add_left_over(self) -> None:
        for couples in in_batches(self._cases, (c for c in left_over(self._cases) if c.differs)):
            self.add(couples, batch_of(self._cases, couples))

    @property
    def moved(self) -> Floats:
        """For each case, the share of its couples that may say different things."""
        return ratio(self._totals[:, 0], self._couples)

    @property
    def distance(self) -> Floats:
        """Negative where the baseline is further from itself than from the candidate."""
        excess: Floats = ratio(self._totals[:, 1], self._couples) - self._own_distance
        return excess

    @property
    def excesses(self) -> list[Floats]:
        """What must be small, on average, for the sides to be equivalent.

        Where nearly every repeat says something else, only the distance can still grow.
        """
        return [self.moved - self.noise, self.distance * self.repeated]


def _add(totals: Floats, couples: Sequence[Couple], batch: Batch) -> None:
    np.add.at(totals, cases_of(couples), np.column_stack([batch.moved, batch.distance]))
