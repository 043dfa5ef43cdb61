"""CSV and TSV. The separator is the one under which the header names the columns.

`csv.Sniffer` does not serve: it gives up at a title row, and punctuation in prompts misleads it.
"""

import csv
import re
from collections.abc import Iterator
from dataclasses import dataclass, replace
from itertools import islice
from pathlib import Path

from llmdrift.errors import UsageError
from llmdrift.tables import grid, limits
from llmdrift.tables.cells import Records, most
from llmdrift.tables.columns import Expected
from llmdrift.tables.text import lines_of, unpacked_name

_SEPARATORS = "\t,;|"
_ONE_COLUMN = "\uffff"
"""A separator that no text holds."""
_SEP_LINE = re.compile(r'"?sep=([^"\n])"?\s*', re.IGNORECASE)
_LINES_LOOKED_AT = 500


@dataclass(frozen=True)
class _Split:
    """The top of the file, as one separator splits it."""

    separator: str
    top: list[grid.Row]
    header: grid.Header

    @property
    def splits_most_rows(self) -> bool:
        below = self.top[self.header.at + 1 :]
        return most(len(row.cells) > 1 for row in below)

    @property
    def rank(self) -> tuple[int, ...]:
        """Best is a header of several columns, with rows to match, that comes early."""
        width, line = len(self.header.names), self.top[self.header.at].number
        return width > 1, self.splits_most_rows, -line, self.header.known, width


def read_delimited(path: Path, expected: Expected, encoding: str | None) -> Records:
    csv.field_size_limit(max(csv.field_size_limit(), limits.LINE_CHARACTERS))
    lines, separators = _top_lines(path, encoding)
    split = _best_split(path, lines, separators, expected)
    header, separator = split.header, split.separator
    row = split.top[max(header.at, 0)]
    rows = _Body(
        path,
        encoding,
        first_line=row.number if header.at < 0 else row.last_line + 1,
        width=len(header.names),
        separator=separator if len(header.names) > 1 else _ONE_COLUMN,
        padded=header.at >= 0 and row.spaced >= len(header.names) - 1 > 0,
    )
    if rows.quotes_are_text():
        rows = replace(rows, quoted=False)
    return grid.records_under(header, split.top, rows, str(path), "line")


def _top_lines(path: Path, encoding: str | None) -> tuple[list[str], str]:
    """The file's first lines, and the possible separators. Excel's `sep=` line names the one."""
    lines, rest = [], lines_of(path, encoding)
    for line in rest:
        if line.strip():
            declared = _SEP_LINE.fullmatch(line)
            lines += ["\n" if declared else line, *islice(rest, _LINES_LOOKED_AT)]
            return lines, declared[1] if declared else _SEPARATORS
        lines.append("\n")
    raise grid.no_rows(path)


def _best_split(path: Path, lines: list[str], separators: str, expected: Expected) -> _Split:
    def split_by(separator: str) -> _Split:
        top = list(islice(_loosely_read(lines, separator), grid.HEADER_WITHIN))
        if not top:
            raise grid.no_rows(path)
        return _Split(separator, top, grid.find_header(top, expected))

    splits = list(map(split_by, separators))
    if named := [split for split in splits if _names_columns(split)]:
        return max(named, key=lambda split: split.rank)
    # In a .txt file of prompts, commas that happen to line up are still part of the text.
    is_plain_text = unpacked_name(path).suffix.lower() == ".txt"
    even = _even_split(path, splits[:1] if is_plain_text else splits)
    even = even or split_by(_ONE_COLUMN)
    headed = [split for split in splits if split.header.at >= 0 and not split.header.known]
    return even if even.header.at < 0 else max(headed, key=lambda split: split.rank, default=even)


def _names_columns(split: _Split) -> bool:
    """One line of a list of prompts, such as `Explain the word, question`, is no header."""
    header = split.header
    is_one_line = header.at > 0 and len(header.names) > 1 and not split.splits_most_rows
    return header.known > is_one_line


def _even_split(path: Path, splits: list[_Split]) -> _Split | None:
    """Without a known header, a separator must give every row as many cells."""

    def is_even(split: _Split) -> bool:
        widths = {len(row.cells) for row in split.top}
        is_punctuation = split.separator != "\t" and all(row.spaced for row in split.top)
        return len(widths) == 1 and widths != {1} and not is_punctuation

    def stray_quotes(split: _Split) -> int:
        return sum(cell.count('"') for row in split.top for cell in row.cells)

    fewest = min(map(stray_quotes, splits))
    even = [split for split in splits if is_even(split) and stray_quotes(split) == fewest]
    if len(even) > 1 and even[0].separator != "\t":
        first, second = (split.separator for split in even[:2])
        raise UsageError(
            f"{path} has no header that names its columns, and '{first}' or '{second}' could "
            f"separate them. Add a header, or a first line such as sep={second}"
        )
    return even[0] if even else None


def _loosely_read(lines: list[str], separator: str) -> Iterator[grid.Row]:
    reader, number = csv.reader(lines, delimiter=separator, skipinitialspace=separator != " "), 1
    for cells in reader:
        if not grid.is_blank(cells):
            unquoted = re.sub('"[^"]*"', '""', "".join(lines[number - 1 : reader.line_num]))
            yield grid.Row(number, reader.line_num, cells, unquoted.count(f"{separator} "))
        number = reader.line_num + 1


@dataclass(frozen=True)
class _Body:
    """The rows under the header, read strictly."""

    path: Path
    encoding: str | None
    first_line: int
    width: int
    separator: str
    padded: bool
    """A space follows each separator."""
    quoted: bool = True

    def quotes_are_text(self) -> bool:
        """Spreadsheets quote the cells of a TSV file. Scripts seldom do: then a line is a row."""
        if self.separator not in ("\t", _ONE_COLUMN):
            return False
        try:
            for _ in self:
                pass
        except UsageError:
            lines = filter(str.strip, self._lines())
            return all(line.count(self.separator) == self.width - 1 for line in lines)
        return False

    def _lines(self) -> Iterator[str]:
        return islice(lines_of(self.path, self.encoding), self.first_line - 1, None)

    def __iter__(self) -> Iterator[grid.Row]:
        reader = csv.reader(
            self._lines(),
            delimiter=self.separator,
            skipinitialspace=self.padded,
            quoting=csv.QUOTE_MINIMAL if self.quoted else csv.QUOTE_NONE,
            strict=True,
        )
        path, width, line = self.path, self.width, self.first_line
        try:
            for cells in reader:
                if len(cells) > width and not grid.is_blank(cells[width:]):
                    raise UsageError(
                        f"{path}, line {line}: {len(cells)} cells under a header of {width}. Put "
                        f"double quotes around a cell that holds {self.separator!r}."
                    )
                next_line = self.first_line + reader.line_num
                if not grid.is_blank(cells):
                    yield grid.Row(line, next_line - 1, cells)
                line = next_line
        except csv.Error as error:
            if "field limit" in str(error):
                raise limits.exceeded(
                    f"{path}, line {line},", limits.LINE_CHARACTERS, "characters in a cell"
                ) from error
            raise UsageError(
                f"{path}, line {line}: a double quote is not closed, or text follows the closing "
                'one. Put quotes around the whole cell, and write a quote inside it as "".'
            ) from error
