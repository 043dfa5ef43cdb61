"""A forest plot as SVG: panels of labelled rows, with a dot and an interval for each series."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from html import escape

from llmdrift.figures.axis import Axis
from llmdrift.figures.formats import wrapped
from llmdrift.terminal import excerpt

# Okabe and Ito's colours, which stay apart for colour-blind readers.
_COLOURS = ("#0072B2", "#E69F00", "#009E73", "#CC79A7", "#D55E00", "#56B4E9", "#000000")
_PANEL_WIDTH, _AXIS_START, _AXIS_WIDTH = 500, 250, 225
_LABEL_CHARACTERS = 38
_LINE, _DODGE = 18, 5


@dataclass(frozen=True)
class Dot:
    label: str
    """Its row."""
    series: str
    value: float
    interval: Sequence[float] | None = None

    @property
    def extent(self) -> list[float]:
        return [each for each in (self.value, *(self.interval or ())) if math.isfinite(each)]


@dataclass(frozen=True)
class Panel:
    title: str
    dots: Sequence[Dot]
    rules: Sequence[float] = ()
    """Values to mark with a line, such as no change."""


@dataclass(frozen=True)
class Plot:
    title: str
    panels: Sequence[Panel]
    note: str = ""
    joined: bool = False
    """The rows are in sequence, so a line joins the dots of a series."""
    shared_axis: bool = False


def as_svg(plot: Plot) -> str:
    panels = [panel for panel in plot.panels if any(dot.extent for dot in panel.dots)]
    series = list(dict.fromkeys(dot.series for panel in panels for dot in panel.dots))
    marks, top = _heading(plot, series)
    tops = [top, top]
    for panel in panels:
        scaled = panels if plot.shared_axis else [panel]
        values = [value for each in scaled for dot in each.dots for value in dot.extent]
        axis = Axis.covering([*values, *filter(math.isfinite, panel.rules)], finest=_finest(values))
        drawn, height = _panel(panel, axis, series, plot.joined)
        column = tops.index(min(tops))
        marks += [f'<g transform="translate({_PANEL_WIDTH * column} {tops[column]})">', *drawn]
        marks.append("</g>")
        tops[column] += height
    width = 2 * _PANEL_WIDTH if len(panels) > 1 else 1.4 * _PANEL_WIDTH
    size = f'viewBox="0 0 {width:.0f} {max(tops)}" font-family="sans-serif" font-size="12"'
    return "\n".join(
        [
            f'<svg xmlns="http://www.w3.org/2000/svg" {size} role="img">',
            f"<title>{_escaped(plot.title)}</title>",
            '<rect width="100%" height="100%" fill="white"/>',
            *marks,
            "</svg>\n",
        ]
    )


def _finest(values: Sequence[float]) -> float:
    return max(*map(abs, values), 1e-6) / 200


def _heading(plot: Plot, series: Sequence[str]) -> tuple[list[str], int]:
    """The title, the note and the legend, and the height that they take."""
    marks, y = [_text(10, 20, plot.title, 'font-size="15"')], 24
    for line in wrapped(plot.note).splitlines():
        y += 15
        marks.append(_text(10, y, line, 'fill="#555"'))
    for at, name in enumerate(series):
        x = 15 + 225 * (at % 3)
        y += 0 if at % 3 else _LINE
        marks += [_dot(x, y - 4, at), _text(x + 9, y, excerpt(name, 34))]
    return marks, y + 14


def _panel(panel: Panel, axis: Axis, series: Sequence[str], joined: bool) -> tuple[list[str], int]:
    labels = list(dict.fromkeys(dot.label for dot in panel.dots))
    present = [name for name in series if any(dot.series == name for dot in panel.dots)]
    step = _LINE + _DODGE * (len(present) - 1)
    middles = {label: 22 + step * (at + 0.5) for at, label in enumerate(labels)}
    bottom = 22 + step * len(labels)
    marks = [_text(10, 14, excerpt(panel.title, 70), 'font-weight="bold"')]
    for tick in axis.ticks:
        marks.append(f'<path d="M{_x(axis, tick)} 22V{bottom}" stroke="#ddd"/>')
        marks.append(_text(_x(axis, tick), bottom + 13, f"{tick:g}", 'text-anchor="middle"'))
    marks += [f'<path d="M{_x(axis, each)} 22V{bottom}" stroke="#666"/>' for each in panel.rules]
    marks += [_text(10, y + 4, excerpt(label, _LABEL_CHARACTERS)) for label, y in middles.items()]
    for at, name in enumerate(present):
        shift = _DODGE * (at - (len(present) - 1) / 2)
        dots = [dot for dot in panel.dots if dot.series == name and math.isfinite(dot.value)]
        placed = [(dot, middles[dot.label] + shift) for dot in dots]
        marks += _series(placed, axis, series.index(name), joined)
    return marks, bottom + 26


def _series(
    placed: Sequence[tuple[Dot, float]], axis: Axis, number: int, joined: bool
) -> Iterator[str]:
    stroke = f'stroke="{_COLOURS[number % len(_COLOURS)]}"'
    if joined and placed:
        points = " ".join(f"{_x(axis, dot.value)},{y:g}" for dot, y in placed)
        yield f'<polyline points="{points}" fill="none" {stroke} opacity="0.35"/>'
    for dot, y in placed:
        if dot.interval:
            low, high = (_x(axis, end) for end in dot.interval)
            yield f'<path d="M{low} {y:g}H{high}" {stroke}/>'
        yield _dot(_x(axis, dot.value), y, number)


def _x(axis: Axis, value: float) -> float:
    """An endless interval runs to the axis's end."""
    return round(_AXIS_START + _AXIS_WIDTH * min(max(axis.share(value), 0), 1), 1)


def _dot(x: float, y: float, series: int) -> str:
    """Hollow once the colours have run out."""
    colour = _COLOURS[series % len(_COLOURS)]
    fill = "white" if series // len(_COLOURS) % 2 else colour
    return f'<circle cx="{x:g}" cy="{y:g}" r="2.8" fill="{fill}" stroke="{colour}"/>'


def _text(x: float, y: float, words: str, more: str = "") -> str:
    return f'<text x="{x:.0f}" y="{y:.0f}" {more}>{_escaped(words)}</text>'


def _escaped(words: str) -> str:
    return escape(excerpt(words, 200).replace("\ufffe", "").replace("\uffff", ""))
