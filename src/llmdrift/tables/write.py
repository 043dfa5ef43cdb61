"""Writes rows in the format that the file's name asks for. No cell ever becomes a formula."""

import csv
import io
import json
import re
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from functools import partial
from itertools import islice
from pathlib import Path
from typing import Any, BinaryIO

from llmdrift.errors import UsageError
from llmdrift.files import atomic_file
from llmdrift.tables.cells import as_json, as_text, counted
from llmdrift.tables.spool import Spool
from llmdrift.terminal import note

Rows = Iterable[Mapping[str, Any]]
Columns = dict[str, set[type]]

# Matches after leading apostrophes too, so that `unguard` can undo `guard` exactly.
_FORMULA = re.compile(r"'*(?:[\t\r\n]|[\s\0]*[=+\-@＝＋－＠])")
_NUMBER = re.compile(r"-\d+(?:\.\d+)?")
_NOT_XML = re.compile("[\x00-\x08\x0b-\x1f\ud800-\udfff\ufffe\uffff]|_(?=x[0-9A-Fa-f]{4}_)")
_XLSX_CELL = 32_767
_XLSX_ROWS = 2**20 - 1
_ROW_GROUP = 32_768


def write_rows(path: Path, rows: Rows, wrapped: bool = False) -> None:
    """Streams the rows to a file that appears whole or not at all.

    `wrapped` lays out a workbook for people who must read each cell whole.
    """
    check_format(path)
    write = _WRITERS[path.suffix.lower()]
    with atomic_file(path) as stream:
        (partial(_write_workbook, wrapped=wrapped) if write is _write_workbook else write)(
            stream, rows
        )


def check_format(path: Path) -> None:
    """Refuses a name that `write_rows` cannot serve, before any request is paid for."""
    if path.suffix.lower() not in _WRITERS:
        known = ", ".join(suffix for suffix in _WRITERS if suffix)
        raise UsageError(f"Cannot tell what format {path} should have. End its name in: {known}.")


def guard(text: str) -> str:
    """Puts an apostrophe before text that a spreadsheet would run."""
    return f"'{text}" if _FORMULA.match(text) and not _NUMBER.fullmatch(text) else text


def unguard(text: str) -> str:
    return text[1:] if text.startswith("'") and guard(text[1:]) == text else text


def json_line(row: Mapping[str, Any]) -> bytes:
    """One line for any reader: a lone surrogate or a Unicode line break is escaped."""
    try:
        text = json.dumps(row, ensure_ascii=False, allow_nan=False)
    except (TypeError, ValueError):
        text = json.dumps(as_json(dict(row)), ensure_ascii=False)
    if not text.isascii():
        text = re.sub("[\x80-\x9f\u2028\u2029]", lambda char: f"\\u{ord(char[0]):04x}", text)
    return text.encode("utf-8", "backslashreplace")


def _write_json_lines(stream: BinaryIO, rows: Rows) -> None:
    stream.writelines(json_line(row) + b"\n" for row in rows)


def _write_json(stream: BinaryIO, rows: Rows) -> None:
    stream.write(b"[")
    stream.writelines((b",\n" if at else b"\n") + json_line(row) for at, row in enumerate(rows))
    stream.write(b"\n]\n")


def _columns_and_cells(rows: Rows) -> tuple[Columns, Iterator[list[Any]]]:
    """Goes through all the rows first, since the header must name the columns of each."""
    columns: Columns = defaultdict(set)
    waiting = Spool[dict[str, Any]]()
    for row in rows:
        plain = as_json(dict(row))
        for name, value in plain.items():
            columns[name].add(type(value))
        waiting.append(plain)
    return columns, ([row.get(name) for name in columns] for row in waiting)


def _write_delimited(separator: str, stream: BinaryIO, rows: Rows) -> None:
    text = io.TextIOWrapper(stream, "utf-8", "backslashreplace", newline="")
    # All text is quoted, so that no other locale's separator can split off a formula.
    writer = csv.writer(text, delimiter=separator, quoting=csv.QUOTE_NONNUMERIC)
    columns, lists = _columns_and_cells(rows)
    writer.writerow(map(guard, columns))
    writer.writerows(map(_delimited_cell, cells) for cells in lists)
    text.detach()


def _delimited_cell(value: Any) -> Any:
    return value if type(value) in (int, float) else guard(as_text(value)).replace("\0", r"\x00")


def _write_workbook(stream: BinaryIO, rows: Rows, wrapped: bool = False) -> None:
    from openpyxl import Workbook
    from openpyxl.cell import WriteOnlyCell
    from openpyxl.styles import Alignment

    book = Workbook(write_only=True)
    sheet = book.create_sheet("items")
    cut = 0

    def cell(value: Any) -> Any:
        nonlocal cut
        if value is None or (isinstance(value, int | float) and abs(value) < 1e15):
            return value
        text = _NOT_XML.sub(lambda char: f"_x{ord(char[0]):04X}_", as_text(value))
        cut += len(text) > _XLSX_CELL
        made = WriteOnlyCell(sheet, text[:_XLSX_CELL])
        made.data_type = "s"
        if _FORMULA.match(text):
            made.quotePrefix = True  # stays text even after someone edits it
        if wrapped:
            made.alignment = Alignment(wrap_text=True, vertical="top")
        return made

    if wrapped:
        _fit_columns(sheet, rows := list(rows))
    columns, lists = _columns_and_cells(rows)
    sheet.append([cell(name) for name in columns])
    for cells in islice(lists, _XLSX_ROWS):
        sheet.append([cell(value) for value in cells])
    book.save(stream)
    if next(lists, None) is not None:
        raise UsageError(f"A worksheet holds {_XLSX_ROWS:,} rows. Write .csv or .jsonl.")
    if cut:
        note(f"Cut {counted(cut, 'cell')} to Excel's {_XLSX_CELL:,} characters. .jsonl keeps all.")


def _fit_columns(sheet: Any, rows: Sequence[Mapping[str, Any]]) -> None:
    from openpyxl.utils import get_column_letter

    sheet.freeze_panes = "A2"
    for number, name in enumerate(rows[0], start=1):
        words = max(len(as_text(row.get(name)).split()) for row in rows)
        sheet.column_dimensions[get_column_letter(number)].width = min(60, 14 + words)


def _write_parquet(stream: BinaryIO, rows: Rows) -> None:
    import pyarrow as pa
    import pyarrow.parquet as pq

    def arrow_type(seen: set[type]) -> Any:
        kinds = seen - {type(None)}
        if kinds in ({bool}, {int}):
            return pa.bool_() if bool in kinds else pa.int64()
        return pa.float64() if kinds and kinds <= {int, float} else pa.string()

    def array(values: Iterable[Any], kind: Any) -> Any:
        return pa.array([_utf8(cell) for cell in values] if kind == pa.string() else values, kind)

    columns, lists = _columns_and_cells(rows)
    schema = pa.schema([(name, arrow_type(seen)) for name, seen in columns.items()])
    with pq.ParquetWriter(stream, schema) as writer:
        while batch := list(islice(lists, _ROW_GROUP)):
            arrays = list(map(array, zip(*batch, strict=True), schema.types))
            writer.write_batch(pa.record_batch(arrays, schema=schema))


def _utf8(value: Any) -> bytes | None:
    return None if value is None else as_text(value).encode("utf-8", "backslashreplace")


_WRITERS: dict[str, Callable[[BinaryIO, Rows], None]] = {
    "": _write_json_lines,  # /dev/stdout
    ".jsonl": _write_json_lines,
    ".ndjson": _write_json_lines,
    ".json": _write_json,
    ".csv": partial(_write_delimited, ","),
    ".tsv": partial(_write_delimited, "\t"),
    ".xlsx": _write_workbook,
    ".parquet": _write_parquet,
}
