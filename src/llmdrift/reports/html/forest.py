"""Forest plots: paired differences with their intervals, on an axis for each scale."""

import math
from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

from llmdrift.comparison import StudyComparison
from llmdrift.decision import RATE, Difference
from llmdrift.decision.units import unit_of_change
from llmdrift.figures.chart import Axis
from llmdrift.reports import sections
from llmdrift.reports.html.entry import Entry
from llmdrift.scoring import Measure
from llmdrift.stats.measures import MeasureComparison


@dataclass(frozen=True)
class Row:
    subject: Any
    """What the template names the row after."""
    found: Difference | None
    tone: str
    """The verdict whose colour it takes."""
    margin: float = 0.0


@dataclass(frozen=True)
class Forest:
    rows: Sequence[Row]

    @cached_property
    def measure(self) -> Measure | None:
        return next((row.found.measure for row in self.rows if row.found), None)

    @property
    def unit(self) -> str:
        return (self.measure and unit_of_change(self.measure)) or "change"

    @cached_property
    def axis(self) -> Axis:
        ends = [0.0]
        for row in self.rows:
            ends += [-row.margin, row.margin, *row.found.ci, row.found.delta] if row.found else []
        known = list(filter(math.isfinite, ends))
        return Axis.covering(known, finest=0.005 if self._of_rates else 1e-8 if any(known) else 1)

    def at(self, value: float) -> str:
        """An interval without an end runs to the edge."""
        return f"{min(max(self.axis.share(value), 0), 1):.2%}"

    def span(self, margin: float) -> str:
        return f"{self.axis.share(margin) - self.axis.share(-margin):.2%}"

    def label(self, tick: float) -> str:
        return f"{100 * tick if self._of_rates else tick:+,g}" if tick else "0"

    @property
    def _of_rates(self) -> bool:
        return self.measure is None or self.measure.unit == RATE


def of_verdicts(entries: Iterable[Entry]) -> list[Forest]:
    def row(entry: Entry) -> Row:
        study = entry.study
        found = None if sections.is_about_text(study) else study.difference
        return Row(entry, found, study.verdict, study.main.margin if study.main else 0)

    return _by_scale(map(row, entries))


def of_measures(measures: Iterable[MeasureComparison]) -> list[Forest]:
    return _by_scale(Row(each, each.difference, each.verdict, each.margin) for each in measures)


def of_parts(study: StudyComparison, parts: Iterable[Difference], graded: bool) -> list[Forest]:
    """Slices, fields or further measures. `graded` is whether a better direction is known."""
    margins = {each.name: each.margin for each in study.gating}

    def row(part: Difference) -> Row:
        moved = tone(part.delta, part.measure) if graded else "changed"
        clear = part.p_adjusted <= study.options.alpha
        margin = margins.get(part.measure.name, 0) if part.column else 0
        return Row(part, part, moved if clear else "inconclusive", margin)

    return _by_scale(map(row, parts))


def tone(delta: float, measure: Measure) -> str:
    return measure.direction(delta)


def _by_scale(rows: Iterable[Row]) -> list[Forest]:
    """Rates share an axis. Any other measure has its own."""
    groups = defaultdict(list)
    for row in rows:
        measure = row.found and row.found.measure
        groups[measure.name if measure and measure.unit != RATE else None].append(row)
    return list(map(Forest, groups.values()))
