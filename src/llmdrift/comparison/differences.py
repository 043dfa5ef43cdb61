"""Paired differences: overall, by slice, and in the answers themselves."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import ArrayLike, NDArray

from llmdrift.comparison.findings import Difference, Mismatch
from llmdrift.comparison.pairs import Pair
from llmdrift.records import Item
from llmdrift.scoring import Better, Measure, mean_of
from llmdrift.stats import paired
from llmdrift.stats.paired import Clusters, Floats
from llmdrift.studies.template import as_text

MOST_SLICES = 50
Positions = NDArray[np.intp]
Slices = dict[tuple[str, str], Positions]
"""The items of each slice, by its column and value."""


@dataclass(frozen=True)
class PairedTest:
    alpha: float
    better: Better
    seed: int
    clusters: Clusters | None = None
    """One for each score that is compared."""
    measure: Measure | None = None
    """Default: a rate."""

    def only(self, positions: ArrayLike) -> "PairedTest":
        """The test for a subset of the scores."""
        if self.clusters is None:
            return self
        return replace(self, clusters=self.clusters[np.asarray(positions)])

    def of_scores(self, name: str, before: ArrayLike, after: ArrayLike) -> Difference:
        measure = self.measure or Measure(name, self.better)
        found = paired.difference(
            np.asarray(before, dtype=float),
            np.asarray(after, dtype=float),
            measure.bounds,
            alpha=self.alpha,
            better=self.better,
            seed=self.seed,
            clusters=self.clusters,
            distance=measure.distance,
        )
        return Difference(name, p_adjusted=found["p_value"], measure=measure, **found)

    def by_slice(self, before: Floats, after: Floats, slices: Slices) -> list[Difference]:
        """Of each column, the slices that moved most. NaN marks an item that is not compared."""
        moves = np.round(after - before, 12)
        held = {key: kept for key, at in slices.items() if len(kept := at[~np.isnan(moves[at])])}
        sums = {
            key: paired.by_cluster(moves[at], self.only(at).clusters)[0] for key, at in held.items()
        }
        p_values = {
            k: paired.permutation_p(s, self.seed) if s.any() else 1 for k, s in sums.items()
        }
        adjusted = dict(zip(p_values, paired.holm(list(p_values.values())), strict=True))
        # Tarone (1990): a slice with too few moves to reach alpha needs no share of it.
        testable = [k for k in held if np.count_nonzero(sums[k]) >= paired.fewest_moves(self.alpha)]
        adjusted.update(zip(testable, paired.holm([p_values[k] for k in testable]), strict=True))
        found = []
        for column in dict.fromkeys(column for column, _ in held):
            keys = [key for key in held if key[0] == column]
            keys.sort(key=lambda key: (p_values[key], -abs(sums[key].sum()), -len(held[key])))
            for key in sorted(keys[:MOST_SLICES]):
                one = self.only(at := held[key]).of_scores(key[1], before[at], after[at])
                found.append(replace(one, column=column, p_adjusted=adjusted[key]))
        return found


def slices_of(items: Sequence[Item], columns: Sequence[str]) -> Slices:
    groups = defaultdict(list)
    for column in columns:
        for position, item in enumerate(items):
            groups[column, as_text(item.row.get(column))].append(position)
    return {key: np.array(positions) for key, positions in groups.items()}


def with_holm(differences: Sequence[Difference]) -> list[Difference]:
    adjusted = paired.holm([each.p_value for each in differences])
    return [replace(d, p_adjusted=p) for d, p in zip(differences, adjusted, strict=True)]


def mismatch_of(pairs: Sequence[Pair], seed: int) -> Mismatch:
    if all(len(pair.before) == len(pair.after) == 1 for pair in pairs):
        return Mismatch(sum(p.before[0].answer != p.after[0].answer for p in pairs) / len(pairs))
    from llmdrift.stats.mismatch import between, excess_p, within

    answers = [([s.answer for s in p.before], [s.answer for s in p.after]) for p in pairs]
    return Mismatch(
        rate=sum(between(first, second) for first, second in answers) / len(answers),
        baseline_noise=mean_of([within(first) for first, _ in answers]),
        candidate_noise=mean_of([within(second) for _, second in answers]),
        p_value=excess_p(answers, seed),
    )
