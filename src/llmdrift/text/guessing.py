"""Guesses which of two replies is the candidate's, from the earlier items alone.

Every guess is therefore held out (progressive validation). If nothing changed, each is as likely
to be right as wrong, whatever came before, so the guesses can be counted or bet on.
"""

import math
from collections.abc import Sequence
from statistics import NormalDist

import numpy as np

from llmdrift.text.arrays import Floats, Ints, chain, ratio, run_numbers, run_starts, run_sums, sums
from llmdrift.text.contrasts import Contrasts

_SLOTS = 1 << 19


class Guesser:
    """A nearest-mean classifier for each view, and a vote among them by their record so far."""

    def __init__(self) -> None:
        self._totals = np.zeros(_SLOTS)
        self._squares = np.zeros(_SLOTS)
        self._record: Floats | float = 0.0

    def guess(self, views: Sequence[Contrasts], groups: Ints) -> Floats:
        """Takes pairs in order, a group at a time, and learns from each after guessing it.

        Gives a row for each pair: the vote, then each view's guess. Positive is right.
        """
        guesses = np.stack([self._by(view, at, groups) for at, view in enumerate(views)], axis=1)
        # Every view starts with some credit, so that the first votes are by equal weights.
        earned = np.cumsum(np.tanh(guesses), axis=0)
        first = run_starts(groups)[groups]
        record = self._record + earned[first] - np.tanh(guesses[first])
        self._record = self._record + earned[-1]
        weights = np.maximum(record + 1, 0.1) ** 2
        vote = (weights * guesses).sum(axis=1) / weights.sum(axis=1)
        return np.column_stack([vote, guesses]).round(9)

    def _by(self, view: Contrasts, salt: int, groups: Ints) -> Floats:
        size = len(groups)
        value = view.value / np.sqrt(sums(view.pair, view.value**2, size))[view.pair]
        starts = run_starts(view.key)
        feature = run_numbers(starts, len(value))
        slot = (chain(view.key[starts], salt) % np.uint64(_SLOTS)).astype(np.int64)
        turns = run_starts(view.key, groups[view.pair])
        turn = turns[run_numbers(turns, len(value))]

        def before(values: Floats, table: Floats) -> Floats:
            """For each entry, its feature's sum over all earlier groups."""
            running = np.cumsum(values) - values
            earlier: Floats = (table[slot] - running[starts])[feature] + running[turn]
            np.add.at(table, slot, run_sums(values, starts))
            return np.where(np.abs(earlier) > 1e-7, earlier, 0)  # what is less is rounding error

        totals, squares = before(value, self._totals), before(value**2, self._squares)
        lean = value * ratio(totals, np.sqrt(np.maximum(squares, 0)))
        noise = sums(view.pair, value**2 * (squares > 0), size)
        return ratio(sums(view.pair, lean, size), np.sqrt(noise))


def clustered_interval(values: Floats, clusters: Ints | None, alpha: float) -> tuple[float, float]:
    """For the mean of values from -1 to 1: Wilson's interval, with a cluster-robust variance.

    Like Wilson's, it allows for a few clusters of a kind that the sample did not happen to hold.
    """
    n, mean, z = len(values), float(values.mean()), -NormalDist().inv_cdf(alpha / 2)
    members = np.arange(n) if clusters is None else np.unique(clusters, return_inverse=True)[1]
    residuals, sizes = sums(members, values - mean, 0), sums(members, None, 0)
    step = z * float(sizes @ sizes) / n / 2
    half = z * (step + math.sqrt(residuals @ residuals + step**2)) / n
    return max(-1.0, mean - half), min(1.0, mean + half)


def size_of(
    right: Floats, clusters: Ints | None, alpha: float
) -> tuple[float, tuple[float, float]]:
    """The mean of right (1) and wrong (-1) guesses, with its interval.

    No classifier truly does worse than chance, so bad luck must not lower the upper end.
    """
    size = max(0.0, float(right.mean()))
    low, high = clustered_interval(right - right.mean() + size, clusters, alpha)
    return size, (max(0.0, low), high)
