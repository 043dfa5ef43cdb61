"""Has a series of looks at the same items changed? Valid over any number of looks.

If nothing changed, an item's scores are exchangeable across looks, so the recent looks' share of
its scores above its mean is hypergeometric. That test is exact on any scale, and treats the
baseline as the noisy sample it is. Each look spends a part of alpha, and the parts sum to alpha, so
sharing a baseline is harmless.

A hosted model also wobbles: all its answers are a little better on one day, and worse on the next.
So a change must stand out from that wobble too, which a lasting one does more with each look.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from statistics import fmean
from typing import Any, NamedTuple, Self

import numpy as np
from numpy.typing import NDArray
from scipy import special

from llmdrift.decision import Evidence, Measure
from llmdrift.decision.measure import Aggregate
from llmdrift.stats.column import row_means

Counts = NDArray[np.int64]
Values = NDArray[np.float64]
"""By look, oldest first, then by item and by repeat. NaN where there is no score."""

WINDOWS = (1, 2, 3, 6, 12, 32)
"""How many recent looks are set against the earlier ones."""
WOBBLE = 0.02
"""The standard deviation between looks that is no change by default, as a share of the scale."""
_EARLY_SHARE = 0.75
_PATIENCE = 150
_SCREEN = 30
_PRECISION = 1e-14
_ROUNDING = 1e-9
_MOST_AGGREGATED = 500_000
"""Samples, over all the calls of an aggregate that find the samples' influence."""
_SMALLEST_POOL = 50
_HEAVIEST = 16


class Gap(NamedTuple):
    """A measure in two groups of looks, on the items that both have."""

    measure: Measure
    before: float
    after: float
    error: float
    """The standard error of the difference, from shuffling the looks and from their wobble."""

    @property
    def delta(self) -> float:
        return self.after - self.before

    def p_beyond(self, margin: float) -> float:
        """One-sided, for a gap that is wider than `margin`."""
        excess = abs(self.delta) - margin - self._rounding
        return float(special.ndtr(-excess / self.error) if self.error else excess <= 0)

    def beyond(self, margin: float) -> Evidence:
        """The test of a gap that is wider than `margin`."""
        p_value, direction = self.p_beyond(margin), self.measure.direction(self.delta)
        return Evidence(measure=self.measure, kind="score", p_value=p_value, direction=direction)

    def within(self, margin: float, alpha: float) -> Evidence:
        """The test of a gap that is narrower than `margin`, at the one-sided level `alpha`."""
        reach = -float(special.ndtri(alpha)) * self.error
        interval, margin = (self.delta - reach, self.delta + reach), margin + self._rounding
        return Evidence(measure=self.measure, kind="score", interval=interval, margin=margin)

    @property
    def _rounding(self) -> float:
        return _ROUNDING * max(abs(self.before), abs(self.after))


@dataclass(frozen=True, eq=False)
class Series:
    """One measure over the looks."""

    measure: Measure
    values: Values
    """What is tested."""
    samples: NDArray[Any] | None = None
    """In the shape of `values`: what the measure's `aggregate` takes, if it has one."""
    wobble: float = 0
    """How far a whole look may stray by chance: a standard deviation, in the measure's unit."""

    @classmethod
    def of_samples(cls, measure: Measure, values: Values, samples: NDArray[Any]) -> Self:
        """For an aggregate such as F1, which can fall while as many replies are right as before.

        Each sample is tested by its influence on the aggregate. Where no sample has any, as on a
        median of many ties, the replies' own `values` are tested.
        """
        assert measure.aggregate
        known, tested = ~np.isnan(values), values.copy()
        if len(values) > 1 and known.any():
            influence = _influence(measure.aggregate, samples[known].tolist())
            tested[known] = influence if np.ptp(influence) > 0 else values[known]
        return cls(measure, tested, samples)

    def take(self, looks: Sequence[int], items: NDArray[Any] | slice = slice(None)) -> Self:
        samples = None if self.samples is None else self.samples[list(looks)][:, items]
        return replace(self, values=self.values[list(looks)][:, items], samples=samples)

    def score(self) -> float | None:
        """The mean of the looks' aggregates, or else the mean of the items' means."""
        if (aggregate := self.measure.aggregate) and self.samples is not None:
            looks = zip(self.samples, ~np.isnan(self.values), strict=True)
            scores = [aggregate(look[known].tolist()) for look, known in looks if known.any()]
        else:
            scores = row_means(np.hstack([*self.values])).tolist()
        scores = [score for score in scores if not math.isnan(score)]
        return fmean(scores) if scores else None

    def gap(self, window: int) -> Gap | None:
        """The last `window` looks against the others. None if they have no item in common."""
        looks = range(len(self.values))
        if not 0 < window < len(looks) or not (shared := self._pooled.shared(window)).any():
            return None
        before, after = (self.take(p, shared).score() for p in (looks[:-window], looks[-window:]))
        if before is None or after is None:
            return None
        wobble = self.wobble * math.sqrt(1 / window + 1 / (len(looks) - window))
        return Gap(self.measure, before, after, math.hypot(self._pooled.error(window), wobble))

    def change_point(self, alpha: float, margin: float = 0) -> "ChangePoint | None":
        """The best case that the last look shows a change. None if there is no case at all.

        `alpha` comes from `alpha_at`. The change must also exceed any margin at that level.
        """
        windows = [window for window in WINDOWS if window < len(self.values)]
        scores, level = self._pooled, alpha / max(1, len(windows))
        # An aggregate may weigh its items very unequally, as macro-F1 does those of a rare class.
        weighted = self.measure.aggregate is not None
        split = scores if scores.is_binary else scores.above_the_mean(weighted)
        tests = 1 if scores.is_binary else 2
        cases = []
        for window in windows:
            # The normal approximation only picks what is worth a test; it never raises an alarm.
            worth_a_count = split.rough_p(window) <= _SCREEN * level
            worth_a_bound = tests > 1 and scores.rough_p(window) <= level
            if not (worth_a_count or worth_a_bound) or not self._is_beyond(window, margin, level):
                continue
            by_count = split.exact_p(window) if worth_a_count else 1.0
            by_size = scores.chernoff_p(window) if worth_a_bound else 1.0
            if min(by_count, by_size) < 1:
                # If only the count shows the change, and points against the mean, neither leads.
                against = scores.z[window - 1] * split.z[window - 1] <= 0
                cases.append((tests * min(by_count, by_size), against and tests * by_size > level))
        if not cases:
            return None
        window = 1 + int((np.abs(scores.z) + np.abs(split.z)).argmax())
        if not (gap := self.gap(window)):
            return None
        p_value, mixed = min(cases)
        evidence = Evidence(
            measure=self.measure,
            kind="score",
            p_value=p_value,
            p_adjusted=min(1.0, p_value * len(windows)),
            direction="changed" if mixed else self.measure.direction(gap.delta),
        )
        return ChangePoint(len(self.values) - window, gap, evidence)

    def _is_beyond(self, window: int, margin: float, level: float) -> bool:
        """Influence only approximates an aggregate, so the aggregate itself must have moved too."""
        if not (margin or self.wobble or self.measure.aggregate):
            return True
        return (gap := self.gap(window)) is not None and gap.p_beyond(margin) < level

    @cached_property
    def _pooled(self) -> "_Pooled":
        return _Pooled(self.values)


class ChangePoint(NamedTuple):
    first_changed: int
    """The look at which the change most likely began."""
    gap: Gap
    evidence: Evidence
    """Its `p_adjusted` is corrected for the windows."""


def alpha_at(look: int, alpha: float) -> float:
    """The part for the `look`-th look after the baseline.

    Most goes to the first few, which have little history; the rest lasts for years.
    """
    early = 6 / (math.pi * look) ** 2
    late = _PATIENCE / ((look + _PATIENCE - 1) * (look + _PATIENCE))
    return alpha * (_EARLY_SHARE * early + (1 - _EARLY_SHARE) * late)


def _influence(aggregate: Aggregate, samples: Sequence[Any]) -> NDArray[np.float64]:
    """How far each sample moves the aggregate of a pool of them, in the aggregate's unit.

    The pool does not depend on which look a sample is from, so the permutation test stays exact.
    """
    keys = [repr(sample) for sample in samples]
    distinct = dict(zip(keys, samples, strict=True))
    size = max(_SMALLEST_POOL, _MOST_AGGREGATED // len(distinct))
    drawn = np.random.default_rng(0).permutation(np.array(sorted(keys), object))[:size]
    pool = [distinct[key] for key in drawn]
    added = {key: aggregate([*pool, sample]) for key, sample in distinct.items()}
    level = aggregate(pool)
    return np.array([round((added[key] - level) * (len(pool) + 1), 9) for key in keys])


class _Pooled:
    """Each item's scores over all looks. Row `w - 1` of a running sum covers the last `w` looks."""

    def __init__(self, values: Values, weights: Counts | int = 1) -> None:
        """For the exact test, each of an item's `values` is 0 or the item's weight."""
        self._weights = weights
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

    def above_the_mean(self, weighted: bool) -> "_Pooled":
        """Counts the scores above their item's mean, if `weighted` by the item's range."""
        above = np.where(self._known, self._centred > 0, np.nan)
        ranges = np.ptp(self._centred, axis=(0, 2))
        if not (weighted and ranges.any()):
            return _Pooled(above)
        weights = np.rint(_HEAVIEST * ranges / ranges.max()).clip(1).astype(np.int64)
        return _Pooled(above * weights[:, None], weights)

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
        hits, successes = self._sums[[window - 1, -1]].astype(np.int64) // self._weights
        return exact_p(hits, self._drawn[window - 1], successes, self._trials, self._weights)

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

    def shared(self, window: int) -> NDArray[np.bool_]:
        """The items with a score both in the last `window` looks and before them."""
        drawn = self._drawn[window - 1]
        shared: NDArray[np.bool_] = (drawn > 0) & (drawn < self._trials)
        return shared

    def error(self, window: int) -> float:
        """Of the difference between the two groups' means over the shared items."""
        both = self.shared(window)
        drawn, trials = self._drawn[window - 1, both], self._trials[both]
        variances = self._variances[both] * trials**2 / (drawn * (trials - drawn) * (trials - 1))
        return math.sqrt(variances.sum()) / len(trials)


def _sampling_factor(drawn: Counts, trials: Counts) -> Values:
    """The variance of a sum drawn without replacement, over that of one score."""
    return drawn * (trials - drawn) / np.maximum(trials - 1, 1)


def exact_p(
    hits: Counts, drawn: Counts, successes: Counts, trials: Counts, weights: Counts | int = 1
) -> float:
    """Two-sided, for the weighted sum of `hits` successes in `drawn` of each item's `trials`."""
    rate = successes / np.maximum(trials, 1)
    mean = float(drawn @ (weights * rate))
    variance = float(_sampling_factor(drawn, trials) @ (weights**2 * rate * (1 - rate)))
    distance = abs(int((weights * hits).sum()) - mean)
    # The sum's distribution, wrapped on a circle that is far wider than its spread.
    size = 1 << math.ceil(math.log2(40 * math.sqrt(variance) + 4 * distance + 64 * np.max(weights)))
    spectrum = np.ones(size // 2 + 1, dtype=complex)
    items = np.stack(np.broadcast_arrays(drawn, successes, trials, weights), 1)
    kinds, counts = np.unique(items, axis=0, return_counts=True)
    for (n, good, total, weight), count in zip(kinds, counts, strict=True):
        k = np.arange(max(0, n + good - total), min(n, good) + 1)
        chances = np.exp(
            _log_choose(good, k) + _log_choose(total - good, n - k) - _log_choose(total, n)
        )
        one_item = np.bincount(k * weight % size, chances / chances.sum(), size)
        spectrum *= np.fft.rfft(one_item) ** count
    offsets = (np.arange(size) - mean + size / 2) % size - size / 2
    tail = np.fft.irfft(spectrum, size)[np.abs(offsets) >= distance - 1e-7].sum()
    return min(1.0, max(_PRECISION, float(tail)))


def _log_choose(n: int | Counts, k: int | Counts) -> NDArray[np.float64]:
    ways: NDArray[np.float64] = -np.log(n + 1) - special.betaln(n - k + 1, k + 1)
    return ways
