"""Sparse paired differences: for each feature and pair, the candidate's value less the baseline's.

Texts `2i` and `2i + 1` are the baseline's and the candidate's reply in pair `i`. Swapping the two
only turns the pair's signs, which is what makes every test on them exact.
"""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from llmdrift.text.arrays import Floats, Ints, Keys, run_starts, run_sums, tally


class Contrasts(NamedTuple):
    """Sorted by key, then by pair. Ties are left out."""

    key: Keys
    pair: Ints
    value: Floats

    def by(self, groups: Ints) -> "Contrasts":
        """With each group of pairs, numbered in rising order, taken as one pair."""
        if groups[-1] == len(groups) - 1:
            return self
        return _net(self.key, groups[self.pair], self.value)


class Profile(NamedTuple):
    """Each text's features, sorted by key, then by text."""

    key: Keys
    text: Ints
    value: Floats

    @classmethod
    def of_counts(cls, keys: Keys, texts: Ints) -> "Profile":
        """From each occurrence's feature and text."""
        key, text, count = tally(keys, texts)
        return cls(key, text, count.astype(np.float64))

    @classmethod
    def of_columns(cls, columns: Sequence[NDArray[Any]]) -> "Profile":
        """From features that have a value for every text. The key is the feature's position."""
        values = np.array(columns, dtype=np.float64)
        key, text = np.nonzero(values)
        return cls(key.astype(np.uint64), text, values[key, text])

    def presence(self) -> "Profile":
        return self._replace(value=np.ones(len(self.key)))

    def rates(self, sizes: Floats, power: float = 1) -> "Profile":
        return self._replace(value=(self.value / np.maximum(sizes, 1)[self.text]) ** power)

    def contrasts(self) -> Contrasts:
        return _net(self.key, self.text >> 1, (2 * (self.text & 1) - 1) * self.value)


def _net(key: Keys, pair: Ints, values: Floats) -> Contrasts:
    starts = run_starts(key, pair)
    net = run_sums(values, starts)
    moved = np.flatnonzero(np.abs(net) > 1e-9)
    return Contrasts(key[starts[moved]], pair[starts[moved]], net[moved])
