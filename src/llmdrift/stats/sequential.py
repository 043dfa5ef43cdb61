"""The paired test for a sample that ends once the result is clear."""

from dataclasses import replace

import numpy as np

from llmdrift.decision import Difference, Evidence
from llmdrift.stats import paired
from llmdrift.stats.anytime import AnytimeTest
from llmdrift.stats.column import Column
from llmdrift.stats.tests import Design, PairedTest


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
