"""An xlsx worksheet, with each cell as the text that it stands for."""

import re
import warnings
import zipfile
from collections.abc import Iterator
from contextlib import ExitStack, closing
from datetime import date, datetime, time
from decimal import Decimal
from itertools import chain, islice
from pathlib import Path
from typing import Any

from llmdrift.errors import LlmdriftError, UsageError, unknown
from llmdrift.tables import grid, limits
from llmdrift.tables.cells import BadCell, Records, fold
from llmdrift.tables.columns import Expected, positional
from llmdrift.terminal import note

_ESCAPED = re.compile(r"_x([0-9A-Fa-f]{4})_")
_LAST_ROW = 2**20

Rows = Iterator[tuple[int, list[Any]]]


def read_workbook(path: Path, expected: Expected, sheet: str | None) -> Records:
    warnings.filterwarnings("ignore", module="openpyxl")  # about styles that it skips
    try:
        with zipfile.ZipFile(path) as archive:
            if sum(each.file_size for each in archive.infolist()) > limits.WHOLE_BYTES:
                raise limits.exceeded(path, limits.WHOLE_BYTES, "unpacked bytes", "Save it as CSV.")
        with ExitStack() as stack:
            yield from _Workbook(path, stack).records(expected, sheet)
    except LlmdriftError:
        raise
    except Exception as error:  # openpyxl passes on whatever its zip and XML parsers raise
        raise UsageError(
            f"{path} is damaged, or is no xlsx workbook ({error}). Save it again as xlsx or CSV."
        ) from error


class _Workbook:
    def __init__(self, path: Path, stack: ExitStack) -> None:
        self.path = path
        self.stack = stack
        self.book = self._open(results=False)

    def _open(self, *, results: bool) -> Any:
        from openpyxl import load_workbook

        stream = self.stack.enter_context(self.path.open("rb"))
        book = load_workbook(stream, read_only=True, data_only=results, keep_links=False)
        return self.stack.enter_context(closing(book))

    def records(self, expected: Expected, sheet: str | None) -> Records:
        title = self._named(sheet) if sheet else self._likeliest(expected)
        rows = self._rows(title)
        top = list(islice(rows, grid.HEADER_WITHIN))
        if not top:
            raise grid.no_rows(self.path)
        top_cells = [cells for _, cells in top]
        if grid.lacks_header(top_cells, expected):
            at, header = -1, positional(max(map(len, top_cells)))
        else:
            at = grid.find_header(top_cells, expected)
            header = top_cells[at]
        below = chain(top[at + 1 :], rows)
        padded = ((number, cells + [""] * (len(header) - len(cells))) for number, cells in below)
        return grid.records_under(header, padded, str(self.path))

    def _named(self, sheet: str) -> str:
        titles: list[str] = [each.title for each in self.book.worksheets]
        alike = [title for title in titles if fold(title) == fold(sheet)]
        if not alike:
            raise unknown(f"sheet of {self.path}", sheet, titles)
        return sheet if sheet in alike else alike[0]

    def _likeliest(self, expected: Expected) -> str:
        fits: dict[str, float] = {}
        sheets = self.book.worksheets
        for sheet in [each for each in sheets if each.sheet_state == "visible"] or sheets:
            top = islice(self._rows(sheet.title), grid.HEADER_WITHIN)
            fits[sheet.title] = max((grid.header_fit(row, expected) for _, row in top), default=-1)
        if max(fits.values()) >= 1:
            fits = {title: int(fit) for title, fit in fits.items()}
        best = max(fits, key=fits.__getitem__)
        if others := [title for title, fit in fits.items() if fit > 0 and title != best]:
            note(f"{self.path}: reading sheet '{best}', not '{others[0]}'. Choose with --sheet.")
        return best

    def _rows(self, title: str) -> Rows:
        """The rows that hold something. Formulas' results take a second reading of the file."""
        results: Iterator[Any] | None = None
        for number, row in enumerate(_cells(self.book[title]), 1):
            if number > _LAST_ROW:
                raise limits.exceeded(self.path, _LAST_ROW, "rows in a worksheet")
            if results is None and any(cell.data_type == "f" for cell in row):
                results = islice(_cells(self._open(results=True)[title]), number - 1, None)
            worked_out = row if results is None else next(results)
            cells = [_value(*pair) for pair in zip(row, worked_out, strict=True)]
            if not grid.is_blank(cells):
                yield number, cells


def _value(written: Any, cell: Any) -> str | BadCell:
    if cell.data_type == "e":
        return BadCell(f"Cell {cell.coordinate} holds the error {cell.value}.")
    if written.data_type == "f" and cell.value is None and cell.data_type != "str":
        return BadCell(
            f"Cell {written.coordinate} holds a formula with no saved result. "
            "Save the file from a spreadsheet program, or format the cell as text."
        )
    return "" if cell.value is None else _shown(cell.value, cell)


def _cells(sheet: Any) -> Iterator[Any]:
    sheet.reset_dimensions()  # some programs state a wrong size, which would drop rows
    rows: Iterator[Any] = sheet.iter_rows()
    return rows


def _shown(value: Any, cell: Any) -> str:
    if isinstance(value, str):
        return _ESCAPED.sub(lambda found: chr(int(found[1], 16)), value).replace("\r\n", "\n")
    if isinstance(value, bool):
        return str(value).upper()
    if isinstance(value, int | float):
        return _number(value, cell.number_format or "")
    if isinstance(value, datetime) and value.time() == time():
        return value.date().isoformat()
    if isinstance(value, time) and not (value.second or value.microsecond):
        return value.isoformat("minutes")
    return value.isoformat() if isinstance(value, date | time) else str(value)


def _number(value: float, style: str) -> str:
    """Leading zeros and a percent sign were typed by someone. Rounding is only for show."""
    exact = Decimal(value if isinstance(value, int) else f"{value:.15g}")
    if re.fullmatch(r"[0#,.]+ ?%", style):
        return f"{(exact * 100).normalize():f}%"
    return f"{exact:f}".zfill(len(style) if set(style) == {"0"} else 0)
