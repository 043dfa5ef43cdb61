"""Writes a table for a spreadsheet, Markdown or LaTeX. A cell's text stays text."""

import re
import textwrap
from collections.abc import Iterator, Sequence
from typing import Any

from llmdrift.figures.table import Number, Table
from llmdrift.terminal import printable

_WIDTH = 100
_MARKDOWN = re.compile(r"[\\`*_|~$<>&]|\](?=[(\[:])")
_LATEX = {
    **{sign: f"\\{sign}" for sign in "&%$#_{}"},
    "\\": r"\textbackslash{}",
    "~": r"\textasciitilde{}",
    "^": r"\textasciicircum{}",
    "<": r"\textless{}",
    ">": r"\textgreater{}",
    "|": r"\textbar{}",
    # At the start of a row, these would be read as arguments of the `\\` before it.
    "[": "{[}",
    "*": "{*}",
    # pdfLaTeX stops at these, which the commands' own wording uses.
    "τ": r"$\tau$",
    "→": r"$\rightarrow$",
    "−": "$-$",
    "≤": r"$\le$",
    "≥": r"$\ge$",
}


def _one_line(text: str) -> str:
    return printable(" ".join(text.split()))


def wrapped(text: str, indent: str = "") -> str:
    return textwrap.fill(
        printable(text),
        _WIDTH,
        initial_indent=indent,
        subsequent_indent=indent,
        break_on_hyphens=False,
        break_long_words=False,
    )


def as_markdown(table: Table) -> str:
    def escaped(text: str) -> str:
        return _MARKDOWN.sub(r"\\\g<0>", _one_line(text))

    header, *rows = (list(map(escaped, row)) for row in table.lines())
    rule = ["--:" if right else ":--" for right in table.numeric()]
    grid = "\n".join(f"| {' | '.join(row)} |" for row in (header, rule, *rows))
    title = table.title and f"**{escaped(table.title)}**"
    return "\n\n".join(filter(None, [title, grid, escaped(table.note)]))


def as_latex(table: Table) -> str:
    """A `table` environment that needs no package."""

    def escaped(text: str) -> str:
        return "".join(_LATEX.get(sign, sign) for sign in _one_line(text))

    header, *rows = (" & ".join(map(escaped, row)) + r" \\" for row in table.lines())
    columns = "".join("r" if right else "l" for right in table.numeric())
    caption = escaped(". ".join(filter(None, [table.title, table.note])))
    return "\n".join(
        [
            *(r"\begin{table}", r"\centering", rf"\caption{{{caption}}}"),
            *(rf"\begin{{tabular}}{{{columns}}}", r"\hline", header, r"\hline", *rows, r"\hline"),
            *(r"\end{tabular}", r"\end{table}"),
        ]
    )


def as_records(tables: Sequence[Table]) -> Iterator[dict[str, Any]]:
    """Unrounded. The ends of an interval are the columns `NAME low` and `NAME high`."""
    for table in tables:
        for row in table.rows:
            record: dict[str, Any] = {"table": table.title} if len(tables) > 1 else {}
            for name, cell in zip(table.header, row, strict=True):
                record[name] = cell.value if isinstance(cell, Number) else cell
                if isinstance(cell, Number) and cell.interval:
                    record[f"{name} low"], record[f"{name} high"] = cell.interval
            yield record
