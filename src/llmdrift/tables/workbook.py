"""An xlsx worksheet, with each cell as the text that it stands for."""

import re
import warnings
import zipfile
from collections.abc import Iterator
from contextlib import closing
from datetime import date, datetime, time
from decimal import Decimal
from itertools import chain, islice
from pathlib import Path
from typing import Any

from openpyxl import load_workbook
from openpyxl.cell.read_only import ReadOnlyCell
from openpyxl.worksheet._reader import FORMULA_TAG, WorkSheetParser

from llmdrift.errors import LlmdriftError, UsageError, unknown
from llmdrift.tables import grid, limits
from llmdrift.tables.cells import BadCell, Records, fold
from llmdrift.tables.columns import Expected, Fit
from llmdrift.tables.text import opened
from llmdrift.terminal import note

_ESCAPED = re.compile(r"_x([0-9A-Fa-f]{4})_")


def read_workbook(path: Path, expected: Expected, sheet: str | None) -> Records:
    warnings.filterwarnings("ignore", module="openpyxl")  # about styles that it skips
    try:
        with opened(path) as stream, zipfile.ZipFile(stream) as archive:
            if sum(member.file_size for member in archive.infolist()) > limits.WHOLE_BYTES:
                raise limits.exceeded(path, limits.WHOLE_BYTES, "unpacked bytes", "Save it as CSV.")
        with (
            opened(path) as stream,  # given a path, openpyxl would go by its suffix
            closing(load_workbook(stream, read_only=True, keep_links=False)) as book,
        ):
            chosen = _named(path, book, sheet) if sheet else _likeliest(path, book, expected)
            yield from _records(path, chosen, expected)
    except LlmdriftError:
        raise
    except Exception as error:  # openpyxl passes on whatever its zip and XML parsers raise
        raise UsageError(
            f"{path} is damaged, or is no xlsx workbook ({error}). Save it again as xlsx or CSV."
        ) from error


def _records(path: Path, sheet: Any, expected: Expected) -> Records:
    rows = _rows(sheet)
    top = list(islice(rows, grid.HEADER_WITHIN))
    if not top:
        raise grid.no_rows(path)
    header = grid.find_header(top, expected)
    padded = (
        row._replace(cells=[*row.cells, *[""] * (len(header.names) - len(row.cells))])
        for row in chain(top[header.at + 1 :], rows)
    )
    return grid.records_under(header, top, padded, str(path), "row")


def _named(path: Path, book: Any, title: str) -> Any:
    titles: list[str] = [sheet.title for sheet in book.worksheets]
    alike = [other for other in titles if fold(other) == fold(title)]
    if not alike:
        raise unknown(f"sheet of {path}", title, titles)
    return book[title if title in alike else alike[0]]


def _likeliest(path: Path, book: Any, expected: Expected) -> Any:
    """The first visible sheet whose header fits best."""
    fits: dict[str, Fit] = {}
    visible = [sheet for sheet in book.worksheets if sheet.sheet_state == "visible"]
    for sheet in visible or book.worksheets:
        if top := list(islice(_rows(sheet), grid.HEADER_WITHIN)):
            fits[sheet.title] = expected.fit(grid.find_header(top, expected).names)
    if not fits:
        raise grid.no_rows(path)
    # Likely names, such as `question`, count only if no sheet has a named column.
    has_named = any(fit.named for fit in fits.values())
    counts = {title: fit.named if has_named else fit.known for title, fit in fits.items()}
    best = max(counts, key=counts.__getitem__)
    if others := [title for title, count in counts.items() if count and title != best]:
        note(f"{path}: reading sheet '{best}', not '{others[0]}'. Choose with --sheet.")
    return book[best]


class _Parser(WorkSheetParser):  # type: ignore[misc]
    """Marks a formula with no saved result, which openpyxl's own rows show as an empty cell."""

    def parse_cell(self, element: Any) -> dict[str, Any]:
        cell: dict[str, Any] = super().parse_cell(element)
        is_missing = cell["value"] is None and cell["data_type"] != "str"
        if is_missing and element.find(FORMULA_TAG) is not None:
            cell["data_type"] = "f"
        return cell


def _rows(sheet: Any) -> Iterator[grid.Row]:
    """What `sheet.iter_rows()` does, with our parser, and whatever size the sheet claims."""
    book = sheet.parent
    with sheet._get_source() as source:
        parser = _Parser(
            source,
            sheet._shared_strings,
            data_only=True,
            epoch=book.epoch,
            date_formats=book._date_formats,
            timedelta_formats=book._timedelta_formats,
        )
        for number, cells in parser.parse():
            values = {cell["column"]: _value(ReadOnlyCell(sheet, **cell)) for cell in cells}
            row = [values.get(column, "") for column in range(1, max(values, default=0) + 1)]
            if not grid.is_blank(row):
                yield grid.Row(number, number, row)


def _value(cell: Any) -> str | BadCell:
    if cell.data_type == "e":
        return BadCell(f"Cell {cell.coordinate} holds the error {cell.value}.")
    if cell.data_type == "f":
        return BadCell(
            f"Cell {cell.coordinate} holds a formula with no saved result. "
            "Save the file from a spreadsheet program, or format the cell as text."
        )
    return "" if cell.value is None else _shown(cell.value, cell)


def _shown(value: Any, cell: Any) -> str:
    if isinstance(value, str):
        return _ESCAPED.sub(lambda escape: chr(int(escape[1], 16)), value).replace("\r\n", "\n")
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
    """Keeps the format's leading zeros and percent sign, which someone typed, but not rounding."""
    exact = Decimal(value if isinstance(value, int) else f"{value:.15g}")
    if re.fullmatch(r"[0#,.]+ ?%", style):
        return f"{(exact * 100).normalize():f}%"
    return f"{exact:f}".zfill(len(style) if set(style) == {"0"} else 0)
