"""Paired comparison of two models' scores on the same items."""

import math
from collections.abc import Callable, Sequence
from numbers import Real
from statistics import NormalDist
from typing import Any, Literal

import numpy as np
from numpy.typing import ArrayLike, NDArray

Floats = NDArray[np.float64]

POWER = 0.8
_ENUMERATE_UP_TO = 16
_RESAMPLES = 19_999
_RESAMPLE_UP_TO = 500
_normal_quantile = NormalDist().inv_cdf


def binomial_at_most(count: int, n: int, rate: float) -> float:
    """SciPy has this too, but importing it takes a fifth of a whole yes/no comparison."""
    if count >= n or rate <= 0:
        return 1.0
    if rate >= 1:
        return 0.0
    counts = np.arange(count + 1)
    log_ways = np.append(0.0, np.cumsum(np.log((n - counts[:-1]) / counts[1:])))
    log_chances = log_ways + counts * math.log(rate) + (n - counts) * math.log1p(-rate)
    return min(1.0, math.exp(np.logaddexp.reduce(log_chances)))


def mcnemar_p(down: int, up: int) -> float:
    """Exact and two-sided, from the counts of items that moved each way."""
    if down == up:
        return 1.0
    return min(1.0, 2 * binomial_at_most(min(down, up), down + up, 0.5))


def permutation_p(differences: ArrayLike, seed: int = 0) -> float:
    """Two-sided sign-flip test of a zero mean. For yes/no scores it is McNemar's."""
    moved = np.round(np.asarray(differences, dtype=float), 12)
    moved = moved[moved != 0]
    sizes, counts = np.unique(np.abs(moved), return_counts=True)
    if len(sizes) <= 1:
        return mcnemar_p(int((moved < 0).sum()), int((moved > 0).sum()))
    observed = abs(moved.sum()) - 1e-9 * sizes[-1]  # ties count as extreme
    if len(moved) <= _ENUMERATE_UP_TO:
        totals = np.zeros(1)
        for size in np.abs(moved):
            totals = np.concatenate([totals + size, totals - size])
        return float(np.mean(np.abs(totals) >= observed))
    if len(sizes) > _RESAMPLE_UP_TO:  # by then the permutation distribution is normal
        return min(1.0, math.erfc(observed / math.sqrt(2 * moved @ moved)))
    # Items that moved by the same amount are flipped together, so the cost does not grow with n.
    rng = np.random.default_rng(seed)
    totals = np.zeros(_RESAMPLES)
    for size, count in zip(sizes, counts, strict=True):
        totals += size * (2 * rng.binomial(count, 0.5, _RESAMPLES) - count)
    return (1 + int((np.abs(totals) >= observed).sum())) / (1 + _RESAMPLES)


def score_interval(down: int, up: int, n: int, alpha: float = 0.05) -> tuple[float, float]:
    """Tango's (1998) score interval for yes/no scores, with a continuity correction.

    Without the correction, coverage dips below its level at small n.
    """
    z = -_normal_quantile(alpha / 2)

    def upper(down: int, up: int) -> float:
        def plausible(delta: float) -> bool:
            linear = -down - up + (2 * n + down - up) * delta
            root = math.sqrt(max(0.0, linear**2 + 8 * n * down * delta * (1 - delta)))
            variance = n * (2 * (root - linear) / (4 * n) + delta * (1 - delta))
            return n * delta - (up - down) - 1 <= z * math.sqrt(max(0.0, variance))

        return _last_true(plausible, (up - down) / n, 1.0)

    return -upper(up, down), upper(down, up)


def _last_true(holds: Callable[[float], bool], low: float, high: float) -> float:
    if holds(high):
        return high
    for _ in range(50):
        middle = (low + high) / 2
        low, high = (middle, high) if holds(middle) else (low, middle)
    return low


def padded_t_interval(differences: Floats, span: float, alpha: float = 0.05) -> tuple[float, float]:
    """A t interval whose variance counts two more items, which moved by `span` each way.

    A plain t interval is far too narrow when few items move: the sample has not seen a large move
    yet. The padding is Bonett and Price's (2012) adjustment, carried over to graded scores.
    """
    from scipy import special

    padded = np.append(differences, [-span, span])
    quantile = float(special.stdtrit(len(padded) - 1, 1 - alpha / 2))
    half = quantile * float(padded.std(ddof=1)) / math.sqrt(len(differences))
    mean = float(differences.mean())
    return max(-span, mean - half), min(span, mean + half)


def smallest_detectable(
    n: int, variance: float, alpha: float = 0.05, span: float = 1
) -> float | None:
    """The change that `n` items show with 80% power, or None if they are too few to show any."""
    fewest_moves = math.ceil(math.log2(2 / alpha))  # all one way, they just reach significance
    if n < fewest_moves:
        return None
    floor = span * _last_true(
        lambda rate: binomial_at_most(fewest_moves - 1, n, rate) >= 1 - POWER, 0.0, 1.0
    )
    z = _normal_quantile(POWER) - _normal_quantile(alpha / 2)
    return min(span, max(floor, z * math.sqrt(variance / n) + span / n))


def holm(p_values: Sequence[float]) -> list[float]:
    adjusted, highest = [1.0] * len(p_values), 0.0
    for rank, index in enumerate(sorted(range(len(p_values)), key=p_values.__getitem__)):
        highest = max(highest, min(1.0, (len(p_values) - rank) * p_values[index]))
        adjusted[index] = highest
    return adjusted


def verdict(
    delta: float, ci: Sequence[float], p_value: float, margin: float, alpha: float, better: str
) -> str:
    if -margin < ci[0] and ci[1] < margin:
        return "equivalent"
    if p_value > alpha:
        return "inconclusive"
    return direction(delta, better)


def direction(delta: float, better: str) -> Literal["improved", "regressed", "changed"]:
    if better == "neither":
        return "changed"
    return "improved" if (delta > 0) == (better == "higher") else "regressed"


def compare(
    baseline: ArrayLike,
    candidate: ArrayLike,
    *,
    margin: float = 0.03,
    alpha: float = 0.05,
    better: str = "higher",
    seed: int = 0,
) -> dict[str, Any]:
    """`baseline[i]` and `candidate[i]` score the same item."""
    before, after = np.asarray(baseline, dtype=float), np.asarray(candidate, dtype=float)
    _check(before, after, margin, alpha, better)
    differences = np.round(after - before, 12)
    n, down, up = len(differences), int((differences < 0).sum()), int((differences > 0).sum())
    scores = np.concatenate([before, after])
    yes_no = bool(np.isin(scores, (0, 1)).all())
    span = float(max(scores.max(), 1) - min(scores.min(), 0))
    ci = (
        score_interval(down, up, n, alpha)
        if yes_no
        else padded_t_interval(differences, span, alpha)
    )
    delta, p_value = float(differences.mean()), permutation_p(differences, seed)
    return {
        "n": n,
        "baseline": float(before.mean()),
        "candidate": float(after.mean()),
        "delta": delta,
        "ci": list(ci),
        "p_value": p_value,
        "test": "exact McNemar" if yes_no else "paired permutation",
        "regressed": up if better == "lower" else down,
        "improved": down if better == "lower" else up,
        "detectable": smallest_detectable(n, float(differences.var()), alpha, span),
        "verdict": verdict(delta, ci, p_value, margin, alpha, better),
    }


def _check(before: Floats, after: Floats, margin: float, alpha: float, better: str) -> None:
    if before.ndim != 1 or before.shape != after.shape:
        raise ValueError("Give one baseline score and one candidate score for each item.")
    if not len(before):
        raise ValueError("There are no items to compare. Give at least one pair of scores.")
    if not (np.isfinite(before).all() and np.isfinite(after).all()):
        raise ValueError("Scores must be finite numbers. Leave out the pairs that failed.")
    if better not in ("higher", "lower", "neither"):
        raise ValueError(f"better must be 'higher', 'lower' or 'neither', not {better!r}.")
    if not _is_number(alpha) or not 0 < alpha < 1:
        raise ValueError(f"alpha must be a number between 0 and 1, not {alpha!r}.")
    if not _is_number(margin) or not margin >= 0:
        raise ValueError(f"margin must be a number from 0 up, not {margin!r}.")


def _is_number(value: object) -> bool:
    return isinstance(value, Real) and not isinstance(value, bool)
