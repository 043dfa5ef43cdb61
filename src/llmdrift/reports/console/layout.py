"""Building blocks that keep text as text."""

import sys
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from itertools import zip_longest
from typing import TextIO

from rich import box
from rich.console import Console, ConsoleOptions, RenderableType, RenderResult
from rich.measure import Measurement
from rich.padding import Padding
from rich.table import Table
from rich.text import Text

from llmdrift.terminal import printable

_PIPED_WIDTH = 120
_LEAST_WRAPPED = 12


class _Console(Console):
    def on_broken_pipe(self) -> None:
        """Rich would exit with status 1, which reads as a tripped gate."""
        raise BrokenPipeError


def console(file: TextIO | None = None) -> Console:
    """By default, it writes to stdout."""
    plain = _Console(markup=False, emoji=False, highlight=False)
    if file:
        plain = _Console(
            file=file, color_system=None, force_jupyter=False, markup=False, emoji=False
        )
    if file or not sys.stdout.isatty():
        plain.width = max(plain.width, _PIPED_WIDTH)
    return plain


def text(content: str, style: str = "") -> Text:
    return Text(printable(content), style)


def indented(content: RenderableType | str, style: str = "") -> Padding:
    inner = text(content, style) if isinstance(content, str) else content
    return Padding(inner, (0, 0, 0, 2), expand=False)


def table(
    header: Sequence[str] | None, rows: Iterable[Sequence[object]], right: Sequence[int] = ()
) -> RenderableType:
    """Columns numbered in `right` hold figures: they align right and never wrap."""
    cells = [[c if isinstance(c, Text) else text(str(c)) for c in row] for row in rows]
    return _Table(header, cells, right)


@dataclass(frozen=True)
class _Table:
    """Where columns cannot fit, Rich would cut figures short. Each row becomes a line instead."""

    header: Sequence[str] | None
    rows: Sequence[Sequence[Text]]
    right: Sequence[int]

    def __rich_console__(self, console: Console, options: ConsoleOptions) -> RenderResult:
        if self._least_width() <= options.max_width:
            yield self._in_columns()
            return
        labels = [text(name and f"{name}: ", "dim") for name in self._names()]
        for at, row in enumerate(self.rows):
            if at and self.header:
                yield ""
            cells = zip(labels, row, strict=False)
            yield Text("  ").join(Text.assemble(label, cell) for label, cell in cells if cell)

    def __rich_measure__(self, console: Console, options: ConsoleOptions) -> Measurement:
        return Measurement.get(console, options, self._in_columns())

    def _names(self) -> Sequence[str]:
        return self.header or [""] * max(map(len, self.rows), default=0)

    def _least_width(self) -> int:
        columns = zip_longest(map(text, self._names()), *self.rows, fillvalue=Text())
        widths = [max(cell.cell_len for cell in column) for column in columns]
        least = [w if at in self.right else min(w, _LEAST_WRAPPED) for at, w in enumerate(widths)]
        return sum(least) + (3 if self.header else 2) * (len(least) - 1)

    def _in_columns(self) -> Table:
        result = Table(
            box=box.SIMPLE_HEAD if self.header else None,
            show_header=self.header is not None,
            show_edge=False,
            pad_edge=False,
        )
        for index, name in enumerate(self._names()):
            figure = index in self.right
            result.add_column(
                text(name), justify="right" if figure else "left", no_wrap=figure, overflow="fold"
            )
        for row in self.rows:
            result.add_row(*row)
        return result
