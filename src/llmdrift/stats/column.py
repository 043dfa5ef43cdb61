"""One measure's scores on one side: a row for each item, and a cell for each repeat."""

import math
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from itertools import chain
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from llmdrift.decision import Kind, Measure
from llmdrift.stats.paired import Floats

Positions = NDArray[np.intp]


@dataclass(frozen=True, eq=False)
class Column:
    measure: Measure
    kind: Kind
    values: Floats
    """NaN where there is no score."""
    lost: NDArray[np.bool_]
    """Where a score is missing through a failure, and not by design."""
    details: Mapping[int, str] = field(default_factory=dict)
    """By cell, counted row by row: why a check failed, or a judge's reasons."""
    errors: Mapping[int, str] = field(default_factory=dict)
    """By cell: why the reply could not be scored."""
    samples: Mapping[int, Any] = field(default_factory=dict)
    """By cell: what the measure's `aggregate` takes, if it has one."""
    doubts: Mapping[int, bool] = field(default_factory=dict)
    """The cells whose score rests on a reading that the reader was unsure of."""

    @classmethod
    def of(
        cls, measure: Measure, kind: Kind, values: Iterable[float | None], repeats: int = 1
    ) -> Self:
        """An item's repeats are adjacent in `values`. Each None is a lost score."""
        cells = np.fromiter((math.nan if value is None else value for value in values), float)
        return cls(measure, kind, cells.reshape(-1, repeats), np.isnan(cells).reshape(-1, repeats))

    @classmethod
    def joined(cls, parts: Sequence[Self]) -> Self:
        """The items of each part, one after another."""
        starts = np.cumsum([0, *(part.values.size for part in parts)]).tolist()

        def by_cell(name: str) -> dict[int, Any]:
            moved = zip(starts, (getattr(part, name) for part in parts), strict=False)
            return {start + cell: held for start, cells in moved for cell, held in cells.items()}

        values, lost = np.vstack([p.values for p in parts]), np.vstack([p.lost for p in parts])
        return cls(parts[0].measure, parts[0].kind, values, lost, *map(by_cell, _BY_CELL))

    def take(self, cells: Positions) -> Self:
        """These cells, in the shape of `cells`."""

        def by_cell(name: str) -> dict[int, Any]:
            held = getattr(self, name)
            old_cells = enumerate(cells.ravel().tolist() if held else ())
            return {new: held[old] for new, old in old_cells if old in held}

        values, lost = self.values.ravel()[cells], self.lost.ravel()[cells]
        return type(self)(self.measure, self.kind, values, lost, *map(by_cell, _BY_CELL))

    def emptied(self, shape: tuple[int, ...]) -> Self:
        """The same measure where every score is lost."""
        return type(self)(self.measure, self.kind, np.full(shape, np.nan), np.ones(shape, bool))

    def fitted(self, *others: Self) -> Self:
        """With the scale that its values show, and those of `others`."""
        values = chain.from_iterable(column.values.flat for column in [self, *others])
        return replace(self, measure=self.measure.fitted_to(values))

    def value(self, cell: int) -> float | None:
        return None if math.isnan(value := self.values.item(cell)) else value

    @property
    def unsure(self) -> NDArray[np.bool_]:
        """`doubts`, in the shape of `values`."""
        unsure = np.zeros(self.values.shape, bool)
        unsure.flat[list(self.doubts)] = True
        return unsure

    def known(self) -> Floats:
        return self.values[~np.isnan(self.values)]

    def means(self) -> Floats:
        """Of each item's repeats. NaN for an item with no score."""
        return row_means(self.values)

    def samples_by_item(self) -> list[list[Any]]:
        repeats = self.values.shape[1]
        rows = (range(start, start + repeats) for start in range(0, self.values.size, repeats))
        return [[self.samples[cell] for cell in row if cell in self.samples] for row in rows]

    def score(self) -> float | None:
        """The measure's aggregate, or else the mean over items. None if there is no score."""
        means = self.means()
        if not len(means := means[~np.isnan(means)]):
            return None
        if aggregate := self.measure.aggregate:
            return None if math.isnan(score := aggregate([*self.samples.values()])) else score
        return float(means.mean())

    def summary(self) -> dict[str, Any]:
        """`n`, `mean`, `median`, `p95` and `total` of its cells. An aggregate is the `mean`."""
        known = self.known()
        if not len(known) or self.measure.aggregate:
            unknown = dict.fromkeys(("median", "p95", "total"))
            return {"n": len(known), "mean": self.score(), **unknown}
        median, p95 = np.quantile(known, [0.5, 0.95])
        figures = {"mean": known.mean(), "median": median, "p95": p95, "total": known.sum()}
        return {"n": len(known), **{name: float(value) for name, value in figures.items()}}


_BY_CELL = ("details", "errors", "samples", "doubts")


def row_means(values: Floats) -> Floats:
    with np.errstate(invalid="ignore"):
        means: Floats = np.nansum(values, axis=1) / (~np.isnan(values)).sum(axis=1)
    return means
