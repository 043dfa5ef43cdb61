"""A test and an interval that stay valid however often they are looked at.

For each candidate mean, a gambler bets against it, item by item. If the mean is the true one, the
gambler's wealth reaches 1/alpha with a chance of at most alpha, ever (Ville's inequality). This is
the betting approach of Waudby-Smith and Ramdas (2024), with a fixed mixture of stakes.
"""

from collections.abc import Iterable
from dataclasses import replace

import numpy as np

from llmdrift.decision import Difference, Evidence
from llmdrift.stats import paired
from llmdrift.stats.column import Column
from llmdrift.stats.tests import Design, PairedTest

_STAKES = np.array([0.02, 0.05, 0.1, 0.2, 0.3, 0.4, 0.5, 0.6, 0.7, 0.85, 0.97])
_HALF_GRID = np.linspace(0, 1, 401)[1:-1]
_MEANS = np.concatenate([-_HALF_GRID[::-1], [0], _HALF_GRID])
_STEP = float(_HALF_GRID[0])
# Scaled so that no bet can lose more than the gambler has.
_BETS = np.concatenate(
    [np.outer(1 / (1 + _MEANS), _STAKES), np.outer(-1 / (1 - _MEANS), _STAKES)], 1
)


class AnytimeTest:
    """Takes paired differences in [-1, 1], in random order."""

    def __init__(self) -> None:
        self._log_wealth = np.zeros_like(_BETS)
        self._best_against_zero = 0.0
        self._total = 0.0
        self.n = 0

    def add(self, differences: Iterable[float]) -> None:
        values, counts = np.unique(np.fromiter(differences, float), return_counts=True)
        for value, count in zip(values, counts, strict=True):
            self._log_wealth += count * np.log1p(_BETS * (value - _MEANS)[:, None])
            self._total += float(value * count)
            self.n += int(count)
        against_zero = float(self._evidence()[len(_HALF_GRID)])
        self._best_against_zero = max(self._best_against_zero, against_zero)

    @property
    def p_value(self) -> float:
        """For no change."""
        return float(np.exp(-self._best_against_zero))

    def interval(self, alpha: float) -> tuple[float, float]:
        mean = self._total / self.n if self.n else 0.0
        plausible = np.append(_MEANS[self._evidence() < -np.log(alpha)], mean)
        low, high = float(plausible.min()) - _STEP, float(plausible.max()) + _STEP
        return max(-1.0, round(low, 10)), min(1.0, round(high, 10))

    def _evidence(self) -> np.ndarray:
        mixed: np.ndarray = np.logaddexp.reduce(self._log_wealth, axis=1) - np.log(_BETS.shape[1])
        return mixed


class RunningDifference:
    """The difference in one mean with bounds, as clusters arrive in random order."""

    def __init__(self, span: float) -> None:
        self._span = span
        self._test = AnytimeTest()

    def add(self, step: PairedTest) -> None:
        sums, sizes = paired.by_cluster(step.moves[step.items], step.design.clusters_of(step.items))
        self._test.add(np.clip(sums / sizes / self._span, -1, 1))

    @property
    def p_value(self) -> float:
        return self._test.p_value

    def interval(self, alpha: float) -> tuple[float, float]:
        low, high = self._test.interval(alpha)
        return self._span * low, self._span * high

    def evidence(self, untested: Evidence, alpha: float) -> Evidence:
        """A change counts only beyond the margin. Short of that, more items could still undo it."""
        low, high = interval = self.interval(alpha)
        # That there is a change is a two-sided claim. That it is past the margin is one-sided.
        at_least, at_most = self.interval(2 * alpha)
        beyond = not low <= 0 <= high and max(at_least, -at_most) > untested.margin
        direction = untested.measure.direction(at_least) if beyond else None
        return replace(untested, p_value=self.p_value, interval=interval, direction=direction)


class AnytimePairedTest(PairedTest):
    """A test of fixed size would be too sure of itself after so many looks."""

    def __init__(
        self, before: Column, after: Column, design: Design, running: RunningDifference
    ) -> None:
        super().__init__(before, after, design)
        self._running = running

    def estimate(self) -> Difference | None:
        if (fixed := super().estimate()) is None:
            return None
        (low, high), p_value = self._running.interval(self.design.alpha), self._running.p_value
        return replace(
            fixed,
            ci=[min(low, fixed.delta), max(high, fixed.delta)],
            p_value=p_value,
            p_adjusted=p_value,
            test="anytime-valid betting",
            detectable=None,
        )
