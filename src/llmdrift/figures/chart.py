"""A chart as plain data: dots with intervals, on an axis of values. `svg` draws every chart."""

import math
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import NamedTuple, Self

from llmdrift.decision import RATE

_ROUND_STEPS = (1, 2, 2.5, 5, 10)
_COLOURS = 8


@dataclass(frozen=True)
class Axis:
    """A linear axis that ends on round numbers."""

    ticks: tuple[float, ...]

    @classmethod
    def covering(cls, values: Iterable[float], finest: float = 0.005) -> Self:
        """The default of `finest`, the least step, suits rates."""
        finite = list(filter(math.isfinite, values))
        low, high = min(finite), max(finite)
        least = max((high - low) / 5, finest)
        power = 10.0 ** math.floor(math.log10(least))
        step = next(size * power for size in _ROUND_STEPS if size * power >= least * (1 - 1e-9))
        first, last = math.floor(low / step + 1e-9), math.ceil(high / step - 1e-9)
        if first == last:
            first, last = (first - 1, last) if first > 0 else (first, last + 1)
        return cls(tuple(round(index * step, 9) for index in range(first, last + 1)))

    def share(self, value: float) -> float:
        """0 at the first tick, and 1 at the last."""
        return (value - self.ticks[0]) / (self.ticks[-1] - self.ticks[0])


@dataclass(frozen=True)
class Dot:
    label: str
    """What the dot stands for, such as a study or a version."""
    series: str
    value: float
    interval: Sequence[float] | None = None
    position: float | None = None
    """From 0 for the first label to 1 for the last. By default, labels are evenly spaced."""
    tooltip: str = ""
    tone: str = ""
    """A CSS class that sets this dot apart."""

    @property
    def extent(self) -> list[float]:
        return list(filter(math.isfinite, (self.value, *(self.interval or ()))))


class Event(NamedTuple):
    """A line across the chart at one position, or a shaded stretch up to `end`."""

    start: float
    end: float | None = None
    tone: str = ""
    tooltip: str = ""


@dataclass(frozen=True)
class Chart:
    """By default a forest plot: a row for each label, with the values running to the right.

    >>> chart = Chart("accuracy", [Dot("v1", "gpt", 0.82), Dot("v2", "gpt", 0.6)], unit=RATE)
    >>> [chart.tick_text(tick) for tick in chart.value_axis.ticks]
    ['60%', '65%', '70%', '75%', '80%', '85%']
    """

    title: str
    dots: Sequence[Dot]
    rules: Sequence[float] = ()
    """Values to mark with a line, such as no change."""
    margin: float = 0.0
    """Shaded on both sides of 0."""
    events: Sequence[Event] = ()
    upright: bool = False
    """The values run upwards, and the labels to the right."""
    joined: bool = False
    """The labels are in sequence, so a line joins the dots of a series."""
    banded: bool = False
    """A series' intervals are one band, not a bar for each dot."""
    unit: str = ""
    signed: bool = False
    """The values are differences. Those of rates are in points."""
    axis: Axis | None = None
    """For charts that share an axis. By default, the axis covers the chart's own values."""
    labels: Sequence[tuple[float, str]] | None = None
    """The labels to print, with their positions. By default, every dot's."""
    slanted: bool = False
    """For long labels under an upright chart."""
    colours: Mapping[str, int] = field(default_factory=dict)
    """By series, so that a series has one colour in several charts."""

    @cached_property
    def series(self) -> list[str]:
        return list(dict.fromkeys(dot.series for dot in self.dots))

    @cached_property
    def label_positions(self) -> dict[str, float]:
        labels = dict.fromkeys(dot.label for dot in self.dots)
        last = len(labels) - 1
        return {label: index / last if last else 0.5 for index, label in enumerate(labels)}

    @cached_property
    def value_axis(self) -> Axis:
        return self.axis or shared_axis([self])

    def position(self, dot: Dot) -> float:
        return self.label_positions[dot.label] if dot.position is None else dot.position

    def tick_text(self, tick: float) -> str:
        number = 100 * tick if self.unit == RATE else tick
        if self.signed:
            return f"{number:+,g}" if tick else "0"
        return f"{number:,g}" + "%" * (self.unit == RATE)

    def style_of(self, series: str) -> str:
        """CSS classes. Once the colours have run out, a series is dashed, and then dotted."""
        lap, colour = divmod(self.colours.get(series, self.series.index(series)), _COLOURS)
        return f"colour-{colour}" + ("", " dashed", " dotted")[lap % 3]


def shared_axis(charts: Sequence[Chart]) -> Axis:
    """Covers the dots, rules and margins of charts that have one unit."""
    values = [value for chart in charts for dot in chart.dots for value in dot.extent]
    values += [end for chart in charts if chart.margin for end in (-chart.margin, chart.margin)]
    scale = 1 if charts[0].unit == RATE else max(map(abs, values), default=0) or 200
    rules = (rule for chart in charts for rule in chart.rules)
    return Axis.covering([*values, *rules], finest=max(scale / 200, 1e-8))


@dataclass(frozen=True)
class Plot:
    """A figure for a file: charts under one title and legend."""

    title: str
    charts: Sequence[Chart]
    note: str = ""
    shared_axis: bool = False
