"""Tests one signal: has it left its baseline, moved again, or come back?"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from llmdrift.decision.units import amount
from llmdrift.monitor.baseline import Course, Finding, kept, since
from llmdrift.monitor.past import Past
from llmdrift.monitor.signals import Signal
from llmdrift.monitor.snapshot import Alarm, Snapshot, Standing
from llmdrift.stats.changepoint import (
    WINDOWS,
    Gap,
    Shift,
    Values,
    alpha_at,
    find_shift,
    gap_between,
)

_STILL_OFF = 0.025
"""The one-sided level at which a measure that alarmed still differs from its baseline."""


@dataclass(frozen=True)
class SignalTest:
    signal: Signal
    course: Course
    past: Past
    now: Snapshot
    alpha: float
    """This signal's share, over all looks."""

    def finding(self) -> Finding:
        if not self._baseline:
            return Finding(self._value, False, standing=self.course.standing)
        if self.course.standing:
            return self._while_unresolved(self.course.standing)
        alpha = alpha_at(len(self.course.baseline), self.alpha)
        if not (shift := find_shift(self._values, alpha, self._margin)):
            return Finding(self._value)
        alarm = self._alarm(shift, self._looks[shift.first_changed])
        before = [each.run for each in self._looks[: shift.first_changed]]
        return Finding(self._value, alarm=alarm, standing=Standing.after(alarm), against=before)

    def _while_unresolved(self, standing: Standing) -> Finding:
        level = [*self._departed, self.now]
        values = self._values[-len(level) :]
        was = self._gap(values[:-1])
        alpha = alpha_at(max(1, len(since(self.course.departed, standing.level_run))), self.alpha)
        if shift := find_shift(values, alpha, self._margin):
            values = values[shift.first_changed :]
            standing = replace(standing, level_run=level[shift.first_changed].run)
        if not (gap := self._gap(values)):
            return Finding(self._value, standing=standing)
        if back := self._recovery(values, was, alpha, shifted=shift is not None):
            return Finding(self._value, recovered=self._recovered(back))
        # Back within the noise, it keeps the alarm's verdict until the recovery is shown.
        verdict = self.signal.direction(gap.delta) if self._is_off(gap) else standing.verdict
        unit = self.signal.measure.unit
        updated = replace(standing, verdict=verdict, baseline=gap.before, now=gap.after, unit=unit)
        further = was and (abs(gap.delta) > abs(was.delta) or gap.delta * was.delta < 0)
        if not (shift and further and self._is_off(gap)):
            return Finding(self._value, standing=updated)
        alarm = self._alarm(shift, level[shift.first_changed])
        before = [each.run for each in level[: shift.first_changed]]
        return Finding(self._value, alarm=alarm, standing=updated, against=before)

    def _recovery(self, level: Values, was: Gap | None, alpha: float, shifted: bool) -> Gap | None:
        """The latest looks match the baseline, and are shown to be at least half the way back.

        A look that merely fails to differ from the baseline is no recovery.
        """
        size = abs(was.delta) if was else 0
        if size <= self._margin and self._lacks_items:
            return None  # the items that alarmed may be the missing ones
        bound, latest = max(self._margin, size / 2), self._gap(level[-1:])
        if not latest or self._is_off(latest):
            return None
        if shifted and (gap := self._gap(level)) and not self._is_off(gap):
            return gap if abs(gap.delta) <= bound else None
        windows = [window for window in WINDOWS if window < len(level)]
        for gap in filter(None, (self._gap(level[-window:]) for window in windows)):
            if gap.is_within(bound, alpha / len(windows)) and not self._is_off(gap):
                return gap
        return None

    def _is_off(self, gap: Gap) -> bool:
        return gap.exceeds(self._margin, _STILL_OFF)

    def _gap(self, later: Values) -> Gap | None:
        """Against the baseline, on the items that today's look scored."""
        scored = ~np.isnan(self._values[-1]).all(axis=1)
        return gap_between(self._values[: len(self._baseline), scored], later[:, scored])

    @property
    def _lacks_items(self) -> bool:
        def counted(snapshot: Snapshot) -> int:
            return sum(s["n"] for s in snapshot.studies if s["study"] == self.signal.study)

        return counted(self.now) < max(map(counted, self.course.departed), default=0)

    def _alarm(self, shift: Shift, began: Snapshot) -> Alarm:
        signal, measure = self.signal, self.signal.measure
        verdict = "changed" if shift.mixed else signal.direction(shift.after - shift.before)
        figures = shift.before, shift.after, shift.p_value
        when = began.run, began.created
        return Alarm(signal.study, measure.name, verdict, *figures, *when, measure.unit)

    def _recovered(self, gap: Gap) -> str:
        measure = self.signal.measure
        return (
            f"{self.signal.study} recovered: {measure.name} is {amount(gap.after, measure)}, "
            f"against {amount(gap.before, measure)} in the accepted baseline."
        )

    @cached_property
    def _baseline(self) -> list[Snapshot]:
        return self._scored(kept(self.course.baseline))

    @cached_property
    def _departed(self) -> list[Snapshot]:
        """The looks at the level that it has had since its last move."""
        standing = self.course.standing
        return (
            self._scored(kept(since(self.course.departed, standing.level_run))) if standing else []
        )

    def _scored(self, snapshots: Sequence[Snapshot]) -> list[Snapshot]:
        tables = self.past.tables(snapshots)
        return [each for each in snapshots if each.run in tables]

    @cached_property
    def _looks(self) -> list[Snapshot]:
        return [*self._baseline, *self._departed, self.now]

    @cached_property
    def _values(self) -> Values:
        earlier = self.past.tables(self._looks[:-1])
        return self.signal.values([*earlier.values(), self.past.table])

    @cached_property
    def _margin(self) -> float:
        return self.signal.margin(_mean(self._values[: len(self._baseline)]) or 0)

    @property
    def _value(self) -> float | None:
        return _mean(self._values[-1:])


def _mean(values: Values) -> float | None:
    """The item is the unit: its repeats are averaged first."""
    counts = (~np.isnan(values)).sum(axis=(0, 2))
    means = np.nansum(values, axis=(0, 2))[counts > 0] / counts[counts > 0]
    return float(means.mean()) if len(means) else None
