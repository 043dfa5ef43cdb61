"""An interval for the mean of values from -1 to 1, most of which may be 0."""

import math
from statistics import NormalDist

import numpy as np

from llmdrift.text.arrays import Floats, Ints, sums


def mean_interval(values: Floats, clusters: Ints | None, alpha: float) -> tuple[float, float]:
    """Wilson's score interval with a cluster-robust variance.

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
    low, high = mean_interval(right - right.mean() + size, clusters, alpha)
    return size, (max(0.0, low), high)
