"""An interval for one model's score."""

import math
from collections.abc import Sequence
from statistics import NormalDist


def mean_interval(
    values: Sequence[float], alpha: float = 0.05, bounds: Sequence[float] | None = (0, 1)
) -> tuple[float, float]:
    """Wilson's interval. It is conservative for graded scores, which vary less than 0/1 ones.

    Without bounds, it is a t interval that allows for one more extreme value each way.
    """
    if bounds is None:
        import numpy as np

        from llmdrift.stats.paired import padded_t_interval

        mean = sum(values) / len(values)
        centred = np.array(values) - mean
        below, above = padded_t_interval(centred, float(np.abs(centred).max()), alpha)
        return max(mean + below, 0 if min(values) >= 0 else -math.inf), mean + above
    lowest = min(min(values), bounds[0])
    span = max(max(values), bounds[1]) - lowest
    n, z = len(values), NormalDist().inv_cdf(1 - alpha / 2)
    rate = (sum(values) / n - lowest) / span
    centre = (rate + z * z / (2 * n)) / (1 + z * z / n)
    half = z * math.sqrt(max(0.0, rate * (1 - rate)) / n + (z / (2 * n)) ** 2) / (1 + z * z / n)
    low, high = min(rate, max(0.0, centre - half)), max(rate, min(1.0, centre + half))
    return lowest + span * low, lowest + span * high
