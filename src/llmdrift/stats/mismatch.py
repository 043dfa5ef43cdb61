"""How often two models' answers differ, against how often each differs from itself."""

from collections import Counter
from collections.abc import Hashable, Sequence
from functools import cache
from math import comb

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.float64]
Answers = Sequence[Hashable]
"""One model's answers to one item, one for each repeat."""

_RESAMPLES = 9_999


def between(first: Answers, second: Answers) -> float:
    """The chance that an answer of each differs."""
    return 1 - _agreements(first, second) / (len(first) * len(second))


def within(answers: Answers) -> float | None:
    """The chance that two of one model's answers differ. None without repeats."""
    count = len(answers)
    if count < 2:
        return None
    return 1 - (_agreements(answers, answers) - count) / (count * (count - 1))


def excess_p(pairs: Sequence[tuple[Answers, Answers]], seed: int = 0) -> float:
    """One-sided permutation test: do the models differ more than their own noise explains?

    If nothing changed, it is arbitrary which of an item's answers came from which model.
    """
    observed = sum(1 - between(first, second) for first, second in pairs)
    patterns = Counter(
        (tuple(sorted(Counter([*first, *second]).values())), len(first)) for first, second in pairs
    )
    rng = np.random.default_rng(seed)
    totals = np.zeros(_RESAMPLES)
    for pattern, items in sorted(patterns.items()):
        agreements, chances = _relabelled(*pattern)
        if items < len(chances):
            totals += rng.choice(agreements, (items, _RESAMPLES), p=chances).sum(axis=0)
        else:
            totals += rng.multinomial(items, chances, _RESAMPLES) @ agreements
    return (1 + int((totals <= observed + 1e-9 * len(pairs)).sum())) / (1 + _RESAMPLES)


def _agreements(first: Answers, second: Answers) -> int:
    return sum(map(second.count, first))


def _fair_binomial(count: int) -> Floats:
    return np.array([comb(count, take) / 2**count for take in range(count + 1)])


@cache
def _relabelled(counts: tuple[int, ...], size: int) -> tuple[Floats, Floats]:
    """The exact distribution of agreement when `size` of these answers go to the first model."""
    # A state is how many answers were taken, and how many pairs of them agree across the models.
    states, weights = np.zeros(1, dtype=np.int64), np.ones(1)
    width = sum(counts) + 1
    for count in (times for times in counts if times > 1):
        take = np.arange(count + 1)
        extended = np.add.outer(states, take * (count - take) * width + take).ravel()
        states, index = np.unique(extended, return_inverse=True)
        weights = np.bincount(index, np.outer(weights, _fair_binomial(count)).ravel()).astype(float)
    # Answers that came only once agree with nothing: they just fill the first model's share.
    agreements, taken = np.divmod(states, width)
    once, wanted = counts.count(1), size - taken
    possible = (wanted >= 0) & (wanted <= once)
    weights = weights[possible] * _fair_binomial(once)[wanted[possible]]
    values, index = np.unique(agreements[possible], return_inverse=True)
    return values / (size * (width - 1 - size)), np.bincount(index, weights) / weights.sum()
