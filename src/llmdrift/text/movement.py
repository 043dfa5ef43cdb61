"""How far each item's meaning moved, beyond how far it moves between the baseline's repeats."""

from collections.abc import Iterable, Sequence

import numpy as np

from llmdrift.text.arrays import Floats, ratio
from llmdrift.text.batch import Batch
from llmdrift.text.cases import Couple, baseline_repeats, batch_of, cases_of, in_batches, left_over
from llmdrift.text.records import Case

_MOVED, _DISTANCE, _APART, _FIGURES = _COLUMNS = range(4)
EXCESSES = 3


class Movement:
    """Add every swappable couple that differs, and then those that are left over."""

    def __init__(self, cases: Sequence[Case]) -> None:
        self._cases = cases
        self._couples = np.array([[len(case.candidate)] for case in cases])
        self._totals, own = np.zeros((2, len(cases), len(_COLUMNS)))
        repeats = np.array([len(case.baseline) - 1 for case in cases])
        self.repeated = repeats > 0
        self._add_all(own, baseline_repeats(cases))
        self._noise = ratio(own, repeats[:, None])

    def add(self, couples: Sequence[Couple], batch: Batch) -> None:
        _add(self._totals, couples, batch)

    def add_left_over(self) -> None:
        self._add_all(self._totals, left_over(self._cases))

    @property
    def moved(self) -> Floats:
        """For each case, the share of its couples that may say different things."""
        return ratio(self._totals, self._couples)[:, _MOVED]

    @property
    def noise(self) -> Floats:
        return self._noise[:, _MOVED]

    @property
    def distance(self) -> Floats:
        """Negative where the baseline is further from itself than from the candidate."""
        return self._beyond_noise()[:, _DISTANCE]

    @property
    def excesses(self) -> list[Floats]:
        """What must be small, on average, for the sides to be equivalent.

        Where nearly every repeat counts as moved, only the terms and the figures can show more.
        """
        excess = self._beyond_noise()
        return [excess[:, _MOVED], *(excess[:, at] * self.repeated for at in (_APART, _FIGURES))]

    def _beyond_noise(self) -> Floats:
        return ratio(self._totals, self._couples) - self._noise

    def _add_all(self, totals: Floats, couples: Iterable[Couple]) -> None:
        for some in in_batches(self._cases, (couple for couple in couples if couple.differs)):
            _add(totals, some, batch_of(self._cases, some))


def _add(totals: Floats, couples: Sequence[Couple], batch: Batch) -> None:
    columns = batch.moved, batch.distance, batch.apart, batch.other_figures
    np.add.at(totals, cases_of(couples), np.column_stack(columns))
