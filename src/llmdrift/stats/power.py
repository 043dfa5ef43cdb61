"""The smallest change in a rate that the paired test shows, before anything is asked."""

import math
from bisect import bisect_left
from statistics import NormalDist

import numpy as np

from llmdrift.stats import paired
from llmdrift.stats.paired import POWER, Floats

_EXACT_UP_TO = 300
_STEPS = 1000


def detectable_change(sizes: Floats, churn: float, alpha: float, margin: float) -> float | None:
    """With 80% power. None if no change of any size could be shown.

    `sizes` are the clusters', whose items are taken to move together. A share `churn` of them moves
    either way, or as many as the change needs. A change must also get past `margin`.
    """
    if len(sizes) < (fewest := paired.fewest_moves(alpha)):
        return None
    n = max(fewest, round(sizes.sum() ** 2 / (sizes @ sizes)))  # Kish's effective size
    quantile, error = NormalDist().inv_cdf, math.sqrt(churn / n)
    not_equivalent = margin + (quantile(POWER) + quantile(0.025)) * error
    if n > _EXACT_UP_TO:
        significant = (quantile(POWER) - quantile(alpha / 2)) * error + 1 / n
    else:
        significant = _exact(n, churn, alpha)
    return min(1.0, max(significant, not_equivalent))


def _exact(n: int, churn: float, alpha: float) -> float:
    """Sums the chances of all the counts of falls and rises that McNemar's test rejects."""
    tails = (np.cumsum([math.comb(m, k) / 2**m for k in range(m + 1)]) for m in range(n + 1))
    rejected = [
        (moved - rose, rose, n - moved)
        for moved, tail in enumerate(tails)
        for rose in np.flatnonzero(2 * tail <= alpha).tolist()
    ]
    counts = np.array(rejected)
    log_factorials = np.append(0, np.cumsum(np.log(np.arange(1, n + 1))))
    log_ways = log_factorials[n] - log_factorials[counts].sum(axis=1)

    def has_power(step: int) -> bool:
        change = step / _STEPS
        moved = max(churn, change)
        chances = np.array([(moved + change) / 2, (moved - change) / 2, 1 - moved])
        return bool(np.exp(log_ways + counts @ np.log(chances + 1e-300)).sum() >= POWER)

    return bisect_left(range(_STEPS), True, key=has_power) / _STEPS
