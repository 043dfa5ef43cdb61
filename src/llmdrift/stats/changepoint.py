"""Has a series of looks at the same items changed? Valid over any number of looks.

If nothing changed, an item's scores are exchangeable across looks, so the recent looks' share of
its scores above its mean is hypergeometric. That test is exact on any scale, and treats the
baseline as the noisy sample it is. Each look spends a part of alpha, and the parts sum to alpha, so
sharing a baseline is harmless.
"""

import math
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy import special

Counts = NDArray[np.int64]
Values = NDArray[np.float64]
"""By look, oldest first, then by item and by repeat. NaN where there is no score."""

WINDOWS = (1, 2, 3, 6, 12, 32)
"""How many recent looks are set against the earlier ones."""
_EARLY_SHARE = 0.75
_PATIENCE = 150
_SCREEN = 30
_PRECISION = 1e-14
_ROUNDING = 1e-9


@dataclass(frozen=True)
class Shift:
    first_changed: int
    """The row at which the change most likely began."""
    before: float
    after: float
    p_value: float
    mixed: bool = False
    """True if only the count of items shows it, and that points against the mean."""


class Gap(NamedTuple):
    """Two groups of looks, on the items that both have."""

    before: float
    after: float
    error: float
    """The standard error of the difference, if the looks were shuffled."""

    @property
    def delta(self) -> float:
        return self.after - self.before

    def exceeds(self, margin: float, alpha: float) -> bool:
        return abs(self.delta) - self._reach(alpha) > margin + self._rounding

    def is_within(self, margin: float, alpha: float) -> bool:
        return abs(self.delta) + self._reach(alpha) <= margin + self._rounding

    def _reach(self, alpha: float) -> float:
        return -float(special.ndtri(alpha)) * self.error

    @property
    def _rounding(self) -> float:
        return _ROUNDING * max(abs(self.before), abs(self.after))


def alpha_at(look: int, alpha: float) -> float:
    """The part for the `look`-th look after the baseline.

    Most goes to the first few, which have little history; the rest lasts for years.
    """
    early = 6 / (math.pi * look) ** 2
    late = _PATIENCE / ((look + _PATIENCE - 1) * (look + _PATIENCE))
    return alpha * (_EARLY_SHARE * early + (1 - _EARLY_SHARE) * late)


def find_shift(values: Values, alpha: float, margin: float = 0) -> Shift | None:
    """Tests the last look at level `alpha`, which comes from `alpha_at`.

    With a margin, the shift must also exceed that, at the same level.
    """
    windows = [window for window in WINDOWS if window < len(values)]
    scores, level = _Pooled(values), alpha / max(1, len(windows))
    split = scores if scores.is_binary else _Pooled(scores.above_the_mean())
    tests = 1 if scores.is_binary else 2
    found = []
    for window in windows:
        # The normal approximation only picks what is worth a test; it never raises an alarm.
        by_count = split.exact_p(window) if split.rough_p(window) <= _SCREEN * level else 1.0
        by_size = scores.chernoff_p(window) if tests > 1 and scores.rough_p(window) <= level else 1
        if (p_value := tests * min(by_count, by_size)) > level:
            continue
        if not margin or ((gap := scores.gap(window)) and gap.exceeds(margin, level)):
            against = scores.z[window - 1] * split.z[window - 1] <= 0
            found.append((p_value, bool(against and tests * by_size > level)))
    if not found:
        return None
    since = 1 + int((np.abs(scores.z) + np.abs(split.z)).argmax())
    gap, (p_value, mixed) = scores.gap(since), min(found)
    return gap and Shift(len(values) - since, gap.before, gap.after, p_value, mixed)


def gap_between(before: Values, after: Values) -> Gap | None:
    """None if they have no item in common."""
    if not (len(before) and len(after)):
        return None
    return _Pooled(np.concatenate([before, after])).gap(len(after))


class _Pooled:
    """Each item's scores over all looks. Row `w - 1` of a running sum covers the last `w` looks."""

    def __init__(self, values: Values) -> None:
        self._known = ~np.isnan(values)
        self._values = np.where(self._known, values, 0)
        self._drawn = np.cumsum(self._known.sum(axis=2)[::-1], axis=0)
        self._sums = np.cumsum(self._values.sum(axis=2)[::-1], axis=0)
        self._trials = self._drawn[-1]
        self._means = self._sums[-1] / np.maximum(self._trials, 1)
        centred = self._values - self._means[:, None]
        self._centred = centred * (self._known & (abs(centred) > _ROUNDING * abs(self._values)))
        self._variances = (self._centred**2).sum(axis=(0, 2)) / np.maximum(self._trials, 1)

    @cached_property
    def is_binary(self) -> bool:
        return bool(((self._values == 0) | (self._values == 1)).all())

    def above_the_mean(self) -> Values:
        return np.where(self._known, self._centred > 0, np.nan)

    @cached_property
    def _excess(self) -> Values:
        return np.cumsum(self._centred.sum(axis=(1, 2))[:0:-1])

    @cached_property
    def z(self) -> Values:
        variance = _sampling_factor(self._drawn[:-1], self._trials) @ self._variances
        return np.where(variance > 0, self._excess / np.sqrt(np.maximum(variance, 1e-300)), 0)

    def rough_p(self, window: int) -> float:
        return float(2 * special.ndtr(-abs(self.z[window - 1])))

    def exact_p(self, window: int) -> float:
        found, successes = self._sums[[window - 1, -1]].astype(np.int64)
        return exact_p(found, self._drawn[window - 1], successes, self._trials)

    def chernoff_p(self, window: int) -> float:
        """A bound on the permutation p-value of the sum, which sees a few items fall far.

        Sampling without replacement is at least as concentrated as with it (Hoeffding's theorem).
        """
        drawn, excess = self._drawn[window - 1], abs(self._excess[window - 1])
        fewer = np.minimum(drawn, self._trials - drawn)
        used = fewer > 0
        # The sum of the drawn scores is minus that of the rest, so the smaller group stands in.
        centred = (self._centred * np.where(fewer == drawn, 1, -1)[:, None])[:, used]
        weights = self._known[:, used] / self._trials[used, None]

        def log_bound(tilt: float) -> float:
            log_mgf = special.logsumexp(tilt * centred, axis=(0, 2), b=weights)
            return float(fewer[used] @ log_mgf - abs(tilt) * excess)

        tilts = excess / (fewer @ self._variances) * 2.0 ** np.arange(-5, 3)
        tails = (math.exp(min(0, *map(log_bound, sign * tilts))) for sign in (1, -1))
        return min(1.0, max(_PRECISION, sum(tails)))

    def gap(self, window: int) -> Gap | None:
        drawn, recent = self._drawn[window - 1], self._sums[window - 1]
        if not (both := (drawn > 0) & (drawn < self._trials)).any():
            return None
        drawn, trials, recent = drawn[both], self._trials[both], recent[both]
        before, after = (self._sums[-1, both] - recent) / (trials - drawn), recent / drawn
        variances = self._variances[both] * trials**2 / (drawn * (trials - drawn) * (trials - 1))
        error = math.sqrt(variances.sum()) / len(trials)
        return Gap(float(before.mean()), float(after.mean()), error)


def _sampling_factor(drawn: Counts, trials: Counts) -> Values:
    """The variance of a sum drawn without replacement, over that of one score."""
    return drawn * (trials - drawn) / np.maximum(trials - 1, 1)


def exact_p(found: Counts, drawn: Counts, successes: Counts, trials: Counts) -> float:
    """Two-sided, for `found` successes in `drawn` of each item's `trials`."""
    rate = successes / np.maximum(trials, 1)
    mean = float(drawn @ rate)
    variance = float(_sampling_factor(drawn, trials) @ (rate * (1 - rate)))
    distance = abs(int(found.sum()) - mean)
    # The sum's distribution, wrapped on a circle that is far wider than its spread.
    size = 1 << math.ceil(math.log2(40 * math.sqrt(variance) + 4 * distance + 64))
    spectrum = np.ones(size // 2 + 1, dtype=complex)
    kinds, counts = np.unique(np.stack([drawn, successes, trials], 1), axis=0, return_counts=True)
    for (n, good, total), count in zip(kinds, counts, strict=True):
        k = np.arange(max(0, n + good - total), min(n, good) + 1)
        chances = np.exp(
            _log_choose(good, k) + _log_choose(total - good, n - k) - _log_choose(total, n)
        )
        spectrum *= np.fft.rfft(np.bincount(k % size, chances / chances.sum(), size)) ** count
    offsets = (np.arange(size) - mean + size / 2) % size - size / 2
    tail = np.fft.irfft(spectrum, size)[np.abs(offsets) >= distance - 1e-7].sum()
    return min(1.0, max(_PRECISION, float(tail)))


def _log_choose(n: int | Counts, k: int | Counts) -> NDArray[np.float64]:
    ways: NDArray[np.float64] = -np.log(n + 1) - special.betaln(n - k + 1, k + 1)
    return ways
