"""Draws a chart as SVG, inside a page or as a file of its own.

Marks are placed in percent, so a chart fills the box that it is given and its text keeps its size.
Labels lie outside that box. Colours come from CSS classes.
"""

import math
from collections.abc import Iterator, Sequence
from dataclasses import replace
from html import escape
from itertools import pairwise

from llmdrift.figures.chart import Chart, Dot, Plot, shared_axis
from llmdrift.figures.formats import wrapped
from llmdrift.terminal import excerpt, printable

_CROWDED = 30
"""Above this many positions, dots are small, and an upright chart scrolls on a narrow page."""
_PIXELS_PER_POSITION = 6
_DODGE = 5
"""Pixels between series, so that their intervals do not hide each other."""
_COLUMN, _LABELS, _MARKS, _ROW = 500, 240, 225, 18
"""In a file, in pixels: the width of a chart, of its labels and of its marks; a row's height."""
# Okabe and Ito's colours, which stay apart for colour-blind readers.
_PALETTE = ("#0072B2", "#E69F00", "#009E73", "#CC79A7", "#D55E00", "#56B4E9", "#000000", "#999999")
_FILE_STYLE = (
    ".grid{stroke:#ddd}.rule{stroke:#666}.step{opacity:.35}.dashed circle,.dotted circle{fill:#fff}"
    + "".join(f".colour-{n}{{fill:{colour};stroke:{colour}}}" for n, colour in enumerate(_PALETTE))
)


def as_html(chart: Chart) -> str:
    """A chart for a page. A forest plot is a table's row there, under `axis_as_html`."""
    layout = _Layout(chart)
    name = f'role="img" aria-label="{_escaped(chart.title)}"'
    marks = "".join(layout.marks())
    if not chart.upright:
        return f'<svg class="drawing" {name}>{marks}</svg>'
    look = "marks" + " slanted" * chart.slanted
    scrolls = f'<div class="{look} scrolls" tabindex="0">'
    width = _PIXELS_PER_POSITION * layout.positions
    return (
        f'<div class="drawing upright">{axis_as_html(chart)}'
        + (scrolls if layout.positions > _CROWDED else f'<div class="{look}">')
        + f'<svg width="{width}" {name}>{marks}{"".join(layout.labels())}</svg></div></div>'
    )


def axis_as_html(chart: Chart) -> str:
    return f'<svg class="axis" aria-hidden="true">{"".join(_Layout(chart).ticks())}</svg>'


class _Layout:
    """Places are shares of the box: `along` the labels, and `across` them, where the values run."""

    def __init__(self, chart: Chart) -> None:
        self._chart, self._axis = chart, chart.value_axis
        self.positions = len({chart.position(dot) for dot in chart.dots})
        self._inset = min(0.5 / max(1, self.positions), 0.09 if chart.upright else 0.5)

    def ticks(self) -> Iterator[str]:
        """Left of the box's right edge if the chart is upright, else above its lower edge."""
        beside, above = 'dx="-6" dy="4" text-anchor="end"', 'dy="-4" text-anchor="middle"'
        shift = beside if self._chart.upright else above
        for tick in self._axis.ticks:
            place = self._place(1, self._across(tick))
            yield _text(self._chart.tick_text(tick), f"{_xy(place)} {shift}")

    def labels(self) -> Iterator[str]:
        chart = self._chart
        own = ((position, label) for label, position in chart.label_positions.items())
        for position, label in own if chart.labels is None else chart.labels:
            along = self._along(position)
            if not chart.upright:
                yield _text(excerpt(label, 38), f'{_xy((0, along))} dx="-{_LABELS}" dy="4"')
            elif chart.slanted:
                turned = _text(label, 'transform="translate(14 13) rotate(-42)" text-anchor="end"')
                yield f'<svg {_xy((along, 1))} overflow="visible">{turned}</svg>'
            else:
                anchor = "start" if along < 0.05 else "end" if along > 0.95 else "middle"
                yield _text(label, f'{_xy((along, 1))} dy="18" text-anchor="{anchor}"')

    def marks(self) -> Iterator[str]:
        chart = self._chart
        if chart.margin:
            ends = self._across(-chart.margin), self._across(chart.margin)
            yield self._rectangle("margin", (0, 1), ends)
        for look, values in (("grid", self._axis.ticks), ("rule", chart.rules)):
            yield from (self._line(look, (0, 1), [self._across(value)] * 2) for value in values)
        for start, end, tone, tooltip in chart.events:
            alongs = self._along(start), self._along(start if end is None else end)
            shape = self._line if end is None else self._rectangle
            yield shape(f"event {tone}", alongs, (0, 1), tooltip)
        count = len(chart.series)
        dodge = min(_DODGE, 22 / count) if chart.upright and count else _DODGE
        for index, series in enumerate(chart.series):
            shift = dodge * (index - (count - 1) / 2)
            x, y = (shift, 0) if chart.upright else (0, shift)
            yield (
                f'<g class="series {chart.style_of(series)}" data-name="{escape(_legal(series))}" '
                f'transform="translate({x:.3g} {y:.3g})">'
            )
            dots = [dot for dot in chart.dots if dot.series == series]
            yield from self._series([dot for dot in dots if math.isfinite(dot.value)])
            yield "</g>"

    def _series(self, dots: Sequence[Dot]) -> Iterator[str]:
        chart = self._chart
        alongs = [self._along(chart.position(dot)) for dot in dots]
        acrosses = [self._across(dot.value) for dot in dots]
        intervals = [
            (along, [self._across(end) for end in dot.interval])
            for along, dot in zip(alongs, dots, strict=True)
            if dot.interval
        ]
        if chart.banded:
            outline = [self._place(along, low) for along, (low, _) in intervals]
            outline += [self._place(along, high) for along, (_, high) in reversed(intervals)]
            points = " ".join(f"{x:.4f},{y:.4f}" for x, y in outline)
            box = 'viewBox="0 0 1 1" preserveAspectRatio="none"'
            yield f'<svg {box}><polygon class="band" points="{points}"/></svg>'
        else:
            yield from (self._line("interval", (along, along), ends) for along, ends in intervals)
        if chart.joined:
            steps = zip(pairwise(alongs), pairwise(acrosses), strict=True)
            yield from (self._line("step", *step) for step in steps)
        radius = 2 if chart.upright and self.positions > _CROWDED else 3.2
        for dot, along, across in zip(dots, alongs, acrosses, strict=True):
            place = _xy(self._place(along, across), "cx", "cy")
            yield _shape("circle", dot.tone, f'{place} r="{radius}"', dot.tooltip)

    def _along(self, position: float) -> float:
        return _within_box(self._inset + position * (1 - 2 * self._inset))

    def _across(self, value: float) -> float:
        """An endless interval runs to the edge."""
        return _within_box(self._axis.share(value))

    def _place(self, along: float, across: float) -> tuple[float, float]:
        return (along, 1 - across) if self._chart.upright else (across, along)

    def _line(
        self, look: str, alongs: Sequence[float], acrosses: Sequence[float], tooltip: str = ""
    ) -> str:
        start, end = map(self._place, alongs, acrosses)
        return _shape("line", look, f"{_xy(start, 'x1', 'y1')} {_xy(end, 'x2', 'y2')}", tooltip)

    def _rectangle(
        self, look: str, alongs: Sequence[float], acrosses: Sequence[float], tooltip: str = ""
    ) -> str:
        xs, ys = zip(*map(self._place, alongs, acrosses), strict=True)
        size = _xy((max(xs) - min(xs), max(ys) - min(ys)), "width", "height")
        return _shape("rect", look, f"{_xy((min(xs), min(ys)))} {size}", tooltip)


def as_svg(plot: Plot) -> str:
    """A file: the plot's forest plots in two columns, under its title, note and legend."""
    charts = [chart for chart in plot.charts if any(dot.extent for dot in chart.dots)]
    legend = Chart("", [dot for chart in charts for dot in chart.dots])
    colours = {series: index for index, series in enumerate(legend.series)}
    axis = shared_axis(charts) if plot.shared_axis and charts else None
    parts, top = _heading(plot, legend)
    tops = [top, top]
    for chart in charts:
        layout, column = _Layout(replace(chart, colours=colours, axis=axis)), tops.index(min(tops))
        height = layout.positions * (_ROW + _DODGE * (len(chart.series) - 1))
        box = f'x="{10 + _LABELS}" y="22" width="{_MARKS}" overflow="visible"'
        parts += [
            f'<g transform="translate({_COLUMN * column} {tops[column]})">',
            _text(excerpt(chart.title, 70), 'x="10" y="14" font-weight="bold"'),
            *(f'<svg {box} height="{height + 17}">', *layout.ticks(), "</svg>"),
            *(f'<svg {box} height="{height}">', *layout.marks(), *layout.labels(), "</svg>"),
            "</g>",
        ]
        tops[column] += height + 48
    width = 2 * _COLUMN if len(charts) > 1 else 1.4 * _COLUMN
    size = f'viewBox="0 0 {width:.0f} {max(tops)}" font-family="sans-serif" font-size="12"'
    return "\n".join(
        [
            f'<svg xmlns="http://www.w3.org/2000/svg" {size} role="img">',
            f"<title>{_escaped(plot.title)}</title>",
            f"<style>{_FILE_STYLE}</style>",
            '<rect width="100%" height="100%" fill="white"/>',
            *parts,
            "</svg>\n",
        ]
    )


def _heading(plot: Plot, legend: Chart) -> tuple[list[str], int]:
    """The title, the note and the legend, and the height that they take."""
    parts, y = [_text(plot.title, 'x="10" y="20" font-size="15"')], 24
    for line in wrapped(plot.note).splitlines():
        y += 15
        parts.append(_text(line, f'x="10" y="{y}" fill="#555"'))
    for index, series in enumerate(legend.series):
        x = 15 + 225 * (index % 3)
        y += 0 if index % 3 else _ROW
        dot = f'<g class="{legend.style_of(series)}"><circle cx="{x}" cy="{y - 4}" r="3.2"/></g>'
        parts += [dot, _text(excerpt(series, 34), f'x="{x + 9}" y="{y}"')]
    return parts, y + 14


def _within_box(share: float) -> float:
    return min(max(share, 0), 1)


def _xy(shares: tuple[float, float], x: str = "x", y: str = "y") -> str:
    return f'{x}="{100 * shares[0]:.5g}%" {y}="{100 * shares[1]:.5g}%"'


def _shape(tag: str, look: str, geometry: str, tooltip: str) -> str:
    start = f'<{tag} class="{look}" {geometry}' if look else f"<{tag} {geometry}"
    return f"{start}><title>{_escaped(tooltip)}</title></{tag}>" if tooltip else f"{start}/>"


def _text(words: str, attributes: str) -> str:
    return f"<text {attributes}>{_escaped(words)}</text>"


def _escaped(words: str) -> str:
    return escape(_legal(excerpt(words, 400)))


def _legal(words: str) -> str:
    return printable(words).replace("\ufffe", "").replace("\uffff", "")
