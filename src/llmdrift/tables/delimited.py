"""CSV and TSV, with whichever separator they were saved."""

import csv
import re
from collections.abc import Iterator
from dataclasses import dataclass, replace
from itertools import dropwhile, islice
from pathlib import Path
from typing import NamedTuple

from llmdrift.errors import UsageError
from llmdrift.tables import grid, limits
from llmdrift.tables.cells import Records
from llmdrift.tables.columns import Expected, positional
from llmdrift.tables.text import lines_of, unpacked_name

_SEPARATORS = ",;\t|"
_NO_SEPARATOR = "\uffff"
_SEP_LINE = re.compile(r'"?sep=([^"\n])"?\s*', re.IGNORECASE)
_QUOTED_CELL = re.compile(r'(?:(?<![^,;\t|\n])|(?<=[,;|] ))"(?:[^"]++|"")*+(?:"(?![^,;\t|\n])|\Z)')
_LINES_LOOKED_AT = 500


class _TopRow(NamedTuple):
    first_line: int
    text: str
    masked: str
    """The text with its quoted cells blanked out, since what they hold is no separator."""

    def cells(self, separator: str) -> list[str]:
        cells, start = [], 0
        for piece in self.masked.split(separator):
            cell = self.text[start : start + len(piece)].lstrip(" ")
            quoted = len(cell) > 1 and cell[0] == cell[-1] == '"'
            cells.append(cell[1:-1].replace('""', '"') if quoted else cell)
            start += len(piece) + 1
        return cells


@dataclass(frozen=True)
class _Layout:
    separator: str
    header: list[str]
    header_line: int
    padded: bool
    """A space follows each separator."""
    quoted: bool = True
    encoding: str | None = None


def read_delimited(path: Path, expected: Expected, encoding: str | None) -> Records:
    csv.field_size_limit(max(csv.field_size_limit(), limits.LINE_CHARACTERS))
    layout = replace(_find_layout(path, expected, encoding), encoding=encoding)
    if layout.separator in ("\t", _NO_SEPARATOR) and _quotes_are_text(path, layout):
        layout = replace(layout, quoted=False)
    return grid.records_under(layout.header, _rows(path, layout), str(path))


def _find_layout(path: Path, expected: Expected, encoding: str | None) -> _Layout:
    top = _top_rows(path, encoding)
    suffix = unpacked_name(path).suffix.lower()
    if top and (declared := _SEP_LINE.fullmatch(top[0].text)):
        separators, top = declared[1], top[1:]
    else:
        separators = "\t" + _SEPARATORS if suffix == ".tsv" else _SEPARATORS
    if not top:
        raise grid.no_rows(path)
    layouts = [_layout_with(separator, top, expected) for separator in separators]
    best = max(layouts, key=lambda each: (grid.header_fit(each.header, expected), len(each.header)))
    if not grid.header_fit(best.header, expected):
        # In a .txt file of prompts, commas that happen to line up are still part of the text.
        regular = _regular_separator(top, "\t" if suffix == ".txt" else separators)
        if grid.lacks_header([row.cells(regular) for row in top], expected):
            header = positional(len(top[0].cells(regular)))
            return _Layout(regular, header, top[0].first_line - 1, padded=False)
    # In a list of one column, a comma is part of the text.
    return best if len(best.header) > 1 else replace(best, separator=_NO_SEPARATOR, padded=False)


def _top_rows(path: Path, encoding: str | None) -> list[_TopRow]:
    """The first rows that are not empty. A quoted cell may span lines."""
    lines = dropwhile(lambda each: not each[1].strip(), enumerate(lines_of(path, encoding), 1))
    numbered = list(islice(lines, _LINES_LOOKED_AT))
    text = "".join(line for _, line in numbered).replace("\0", " ")
    rows, start, line = [], 0, numbered[0][0] if numbered else 1
    masked = _QUOTED_CELL.sub(lambda found: "\0" * len(found[0]), text)
    for piece in masked.split("\n"):
        written = text[start : start + len(piece)]
        if piece.strip():
            rows.append(_TopRow(line, written, piece))
        start, line = start + len(piece) + 1, line + written.count("\n") + 1
    return rows[: grid.HEADER_WITHIN]


def _regular_separator(top: list[_TopRow], separators: str) -> str:
    """One that parts every row into as many cells, and is not the punctuation of a sentence."""
    for separator in separators:
        counts = {row.masked.count(separator) for row in top}
        in_prose = separator != "\t" and all(f"{separator} " in row.masked for row in top)
        if len(counts) == 1 and counts != {0} and not in_prose:
            return separator
    return _NO_SEPARATOR


def _layout_with(separator: str, top: list[_TopRow], expected: Expected) -> _Layout:
    rows = [row.cells(separator) for row in top]
    at = grid.find_header(rows, expected)
    padded = top[at].masked.count(f"{separator} ") >= len(rows[at]) - 1
    return _Layout(separator, rows[at], top[at].first_line + top[at].text.count("\n"), padded)


def _quotes_are_text(path: Path, layout: _Layout) -> bool:
    """Spreadsheets quote the cells of a TSV file. Scripts seldom do: then each line is a row."""
    try:
        for _ in _rows(path, layout):
            pass
    except UsageError:
        lines = filter(str.strip, _below_header(path, layout))
        return all(line.count(layout.separator) == len(layout.header) - 1 for line in lines)
    return False


def _below_header(path: Path, layout: _Layout) -> Iterator[str]:
    return islice(lines_of(path, layout.encoding), layout.header_line, None)


def _rows(path: Path, layout: _Layout) -> Iterator[tuple[int, list[str]]]:
    reader = csv.reader(
        _below_header(path, layout),
        delimiter=layout.separator,
        skipinitialspace=layout.padded,
        quoting=csv.QUOTE_MINIMAL if layout.quoted else csv.QUOTE_NONE,
        strict=True,
    )
    width, line = len(layout.header), layout.header_line + 1
    try:
        for cells in reader:
            if len(cells) > width and not grid.is_blank(cells[width:]):
                raise UsageError(
                    f"{path}, line {line}: {len(cells)} cells under a header of {width}. Put "
                    f"double quotes around a cell that holds {layout.separator!r}."
                )
            yield line, cells
            line = layout.header_line + reader.line_num + 1
    except csv.Error as error:
        if "field limit" in str(error):
            raise limits.exceeded(
                f"{path}, line {line},", limits.LINE_CHARACTERS, "characters in a cell"
            ) from error
        raise UsageError(
            f"{path}, line {line}: a double quote is not closed, or text follows the closing one. "
            'Put quotes around the whole cell, and write a quote inside it as "".'
        ) from error
