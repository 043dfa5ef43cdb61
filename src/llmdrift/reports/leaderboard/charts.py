"""A line chart with intervals, laid out for the template to draw."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING

from llmdrift.decision import RATE
from llmdrift.figures.chart import Axis
from llmdrift.reports.leaderboard.parts import Source

if TYPE_CHECKING:
    from llmdrift.reports.leaderboard.links import Link

_TOP, _BOTTOM = 10, 150
_LEFT, _RIGHT = 62, 322
_DODGE = 4


@dataclass(frozen=True)
class Point:
    position: float
    """From 0 at the left to 1 at the right."""
    label: str
    value: float
    ci: Sequence[float] | None
    n: str
    link: "Link | None" = None


@dataclass(frozen=True)
class Series:
    name: str
    colour: int
    points: Sequence[Point]


@dataclass(frozen=True)
class Chart:
    topic: str
    measure: str
    source: Source
    settings: str
    series: Sequence[Series]
    ticks: Sequence[tuple[float, str]]
    unit: str = RATE
    of_versions: bool = False
    """True for AUROC: its ticks are names, which are slanted."""

    @cached_property
    def axis(self) -> Axis:
        points = [point for series in self.series for point in series.points]
        ends = [end for point in points for end in point.ci or [point.value]]
        scale = 1 if self.unit == RATE else max(map(abs, ends)) or 1
        return Axis.covering(ends, finest=0.005 * scale)

    def x(self, position: float, series: int | None = None) -> float:
        """Series are set a little apart, so that their intervals do not hide each other."""
        count = len(self.series)
        shift = 0 if series is None else (series - (count - 1) / 2) * min(_DODGE, 22 / count)
        return round(_LEFT + position * (_RIGHT - _LEFT) + shift, 1)

    def y(self, value: float) -> float:
        return round(_BOTTOM - self.axis.share(value) * (_BOTTOM - _TOP), 1)

    def figure(self, value: float) -> str:
        if self.unit == RATE:
            return f"{round(100 * value, 1):g}%"
        return f"{value:,.0f}" if abs(value) >= 1000 else f"{value:.3g}"


def evenly(count: int) -> list[float]:
    return [index / (count - 1) for index in range(count)] if count > 1 else [0.5]
