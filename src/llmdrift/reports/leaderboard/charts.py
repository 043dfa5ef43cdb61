"""A line chart of rates with intervals, laid out for the template to draw."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING

from llmdrift.figures.axis import Axis
from llmdrift.reports.leaderboard.parts import Source

if TYPE_CHECKING:
    from llmdrift.reports.leaderboard.comparisons import Link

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
    of_versions: bool = False
    """True for AUROC: its ticks are names, which are slanted, and it is no percentage."""

    @cached_property
    def axis(self) -> Axis:
        points = [point for series in self.series for point in series.points]
        return Axis.covering((end for p in points for end in p.ci or [p.value]), most_steps=4)

    def x(self, position: float, series: int | None = None) -> float:
        """Series are set a little apart, so that their intervals do not hide each other."""
        count = len(self.series)
        shift = 0 if series is None else (series - (count - 1) / 2) * min(_DODGE, 22 / count)
        return round(_LEFT + position * (_RIGHT - _LEFT) + shift, 1)

    def y(self, value: float) -> float:
        return round(_BOTTOM - self.axis.share(value) * (_BOTTOM - _TOP), 1)

    def figure(self, value: float) -> str:
        return f"{round(value, 3):g}" if self.of_versions else f"{round(100 * value, 1):g}%"


def evenly(count: int) -> list[float]:
    return [index / (count - 1) for index in range(count)] if count > 1 else [0.5]
