"""What a comparison could not see, counted at its worst."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from llmdrift.stats import paired
from llmdrift.stats.paired import Clusters, Floats


class Grid(NamedTuple):
    """One side's scores on one measure: a row for each item, and a column for each repeat."""

    values: Floats
    """NaN where there is no score."""
    lost: NDArray[np.bool_]
    """Where there should have been one."""

    def means(self, lost_as: float = np.nan) -> Floats:
        filled = np.where(self.lost, lost_as, self.values)
        with np.errstate(invalid="ignore"):
            means: Floats = np.nansum(filled, axis=1) / (~np.isnan(filled)).sum(axis=1)
        return means


class Unpaired(NamedTuple):
    """How many of the study's items each side's stored run does not hold."""

    baseline: int = 0
    candidate: int = 0


@dataclass(frozen=True)
class Losses:
    baseline: int
    """Items on which the baseline lost more than the candidate."""
    candidate: int
    p_value: float
    """That the losses lean to one side by chance."""
    lowest: float
    """The difference if each lost score had been as far against the candidate as can be."""
    highest: float


def losses_of(
    before: Grid,
    after: Grid,
    bounds: tuple[float, float] | None,
    unpaired: Unpaired,
    clusters: Clusters | None,
) -> Losses | None:
    """An item that both sides lost whole says nothing about either, and is simply left out."""
    seen = ~(before.lost.all(axis=1) & after.lost.all(axis=1))
    if not (before.lost[seen].any() or after.lost[seen].any() or any(unpaired)):
        return None
    known = np.concatenate([before.values.ravel(), after.values.ravel()])
    low, high = bounds or (float(np.nanmin(known)), float(np.nanmax(known)))

    def difference(before_as: float, after_as: float) -> float:
        moves = (after.means(after_as) - before.means(before_as))[seen]
        total = np.nansum(moves) + sum(unpaired) * (after_as - before_as)
        return float(total / ((~np.isnan(moves)).sum() + sum(unpaired)))

    lean = after.lost.mean(axis=1) - before.lost.mean(axis=1)
    absent = np.repeat([-1.0, 1.0], unpaired)
    return Losses(
        int((lean < 0).sum()) + unpaired.baseline,
        int((lean > 0).sum()) + unpaired.candidate,
        paired.permutation_p(np.append(paired.by_cluster(lean, clusters)[0], absent)),
        difference(high, low),
        difference(low, high),
    )
