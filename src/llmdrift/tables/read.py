"""Reads any table. The content decides the format, since a file's suffix is often wrong."""

import re
from collections.abc import Collection, Iterable, Mapping
from dataclasses import dataclass
from itertools import chain
from pathlib import Path
from typing import Any, Self

from llmdrift.errors import UsageError, suggest
from llmdrift.tables import grid, limits
from llmdrift.tables.cells import Records, as_json, as_text, fold, report_rows, some
from llmdrift.tables.columns import Expected
from llmdrift.tables.delimited import read_delimited
from llmdrift.tables.hub import HUB_PREFIX, hub_files
from llmdrift.tables.json_text import read_json
from llmdrift.tables.parquet import read_parquet
from llmdrift.tables.paths import CellPath, parse_path
from llmdrift.tables.text import (
    JSON_SUFFIXES,
    TABLE_SUFFIXES,
    check_encoding,
    check_file,
    tables_in_zip,
    unpacked_name,
)
from llmdrift.terminal import excerpt

_JSON_START = re.compile(rb'[\xef\xbb\xbf\xff\xfe\s]*(?:\[\s*)?\{\s*"')


@dataclass(frozen=True)
class Table:
    name: str
    columns: list[str]
    rows: list[dict[str, Any]]
    """Cells of CSV and xlsx files are text. Those of JSON and parquet keep their type."""
    numbers: list[int]
    """Where each row stands in the file."""
    unit: str
    """What `numbers` count: `line`, `row` or `item`."""

    @classmethod
    def of(cls, name: str, unit: str, records: Records) -> Self:
        columns: dict[str, Any] = {}
        rows, numbers = [], []
        for number, row in records:
            columns |= row
            rows.append(row)
            numbers.append(number)
        return cls(name, list(columns), rows, numbers, unit)

    def add_column(self, name: str, cells: Iterable[Any]) -> str:
        for row, cell in zip(self.rows, list(cells), strict=True):
            row[name] = cell
        if name not in self.columns:
            self.columns.append(name)
        return name

    def cells(self, column: str) -> list[Any]:
        return [row.get(column) for row in self.rows]

    def find(self, name: str) -> str | None:
        """The column of this name, ignoring case and spaces."""
        return next((column for column in self.columns if fold(column) == fold(name)), None)

    def column(self, name: str, way_out: str = "") -> str:
        """A path into nested JSON, such as `answers.text`, becomes a column of that name."""
        path = self.path(name, way_out)
        return (
            self.add_column(name, map(path.get, self.cells(path.column)))
            if path.steps
            else path.column
        )

    def path(self, name: str, way_out: str = "") -> CellPath:
        if column := self.find(name):
            return CellPath(column)
        if path := parse_path(name, self.find):
            if all(path.get(cell) is None for cell in self.cells(path.column)):
                held = excerpt(as_text(as_json(self.rows[0].get(path.column))), 120)
                raise UsageError(f"No row of {self.name} has '{name}'. '{path.column}' is: {held}")
            return path
        hint = suggest(name, self.columns)
        if not hint.startswith("Did"):
            hint = f"Its columns are: {some(self.columns, 20)}."
        raise UsageError(f"{self.name} has no column '{name}'. {hint} {way_out}".strip())

    def place(self, position: int) -> str:
        """Where a row stands, such as `quiz.csv, line 4`."""
        return f"{self.name}, {self.unit} {self.numbers[position]}"

    def report(self, positions_by_fate: Mapping[str, Iterable[int]]) -> None:
        """Prints a note for each fate, such as "left out for an empty prompt", with its lines."""
        for fate, positions in positions_by_fate.items():
            report_rows(self.name, self.unit, {fate: [self.numbers[at] for at in positions]})


def is_table(location: str) -> bool:
    """Whether this names a table rather than a dataset or a study."""
    name = location.lower().removesuffix(".gz")
    return location.startswith(HUB_PREFIX) or name.endswith((*TABLE_SUFFIXES, ".zip"))


def read_table(
    location: str | Path,
    *,
    expect: Collection[str] = (),
    likely: Collection[str] = (),
    sheet: str | None = None,
    encoding: str | None = None,
) -> Table:
    """Reads the whole table. Its header and sheet are found by the names in `expect` and `likely`.

    For example, `read_table("quiz.xlsx", expect=["prompt"]).cells("prompt")`.
    """
    unit, records = stream_table(
        location, expect=expect, likely=likely, sheet=sheet, encoding=encoding
    )
    return Table.of(str(location), unit, records)


def stream_table(
    location: str | Path,
    *,
    expect: Collection[str] = (),
    likely: Collection[str] = (),
    sheet: str | None = None,
    encoding: str | None = None,
) -> tuple[str, Records]:
    """As `read_table`, a row at a time. Returns the `unit` of the rows' numbers, and the rows."""
    if encoding:
        check_encoding(encoding)
    on_hub = str(location).startswith(HUB_PREFIX)
    paths = hub_files(str(location)) if on_hub else [Path(location).expanduser()]
    expected = Expected.of(expect, likely)
    opened = [_open(path, expected, sheet, encoding) for path in paths]
    return opened[0][0], _bounded(chain.from_iterable(rows for _, rows in opened), location)


def _open(
    path: Path, expected: Expected, sheet: str | None, encoding: str | None
) -> tuple[str, Records]:
    start, suffix = check_file(path), unpacked_name(path).suffix.lower()
    if suffix == ".zip" and start.startswith(b"PK"):
        held = some(tables_in_zip(path)) or "no table, or is damaged"
        raise UsageError(f"{path} holds {held}. Unpack it, and name one table.")
    if start.startswith(b"PK\x03\x04"):
        from llmdrift.tables.workbook import read_workbook

        return "row", read_workbook(path, expected, sheet)
    if start.startswith(b"PAR1") or suffix == ".parquet":
        return "row", read_parquet(path)
    if suffix in JSON_SUFFIXES or _JSON_START.match(start.replace(b"\0", b"")):
        return read_json(path, expected, encoding)
    return "line", read_delimited(path, expected, encoding)


def _bounded(records: Records, location: str | Path) -> Records:
    count = 0
    for count, record in enumerate(records, 1):
        if count > limits.ROWS:
            raise limits.exceeded(location, limits.ROWS, "rows")
        yield record
    if not count:
        raise grid.no_rows(location)
