"""From rows of cells, as in a CSV file or a worksheet, to records under a header."""

import re
from collections import Counter
from collections.abc import Iterable, Sequence
from typing import Any

from llmdrift.errors import UsageError
from llmdrift.tables import limits
from llmdrift.tables.cells import BadCell, Records, fold
from llmdrift.tables.columns import Expected

HEADER_WITHIN = 50
"""A header is looked for in this many rows that are not empty."""

_RULE = re.compile(r"\s*(?:[-=_*`]{3,}\s*)?")
_NO_NAME = re.compile(r"[?？]|^-?\d[\d.,]*$|\S(?:\s+\S+){5}|\s\S+[.!]$|。")


def is_blank(cells: Sequence[Any]) -> bool:
    return not any(not isinstance(cell, str) or cell.strip() for cell in cells)


def names_in(cells: Sequence[Any]) -> list[str]:
    return [cell.strip().strip("\ufeff") if isinstance(cell, str) else "" for cell in cells]


def header_fit(cells: Sequence[Any], expected: Expected) -> float:
    return expected.fit(names_in(cells))


def lacks_header(rows: Sequence[Sequence[Any]], expected: Expected) -> bool:
    """Whether the first row is data: it is asked for by position, or reads like no header."""
    if not expected.named or any(header_fit(cells, expected) for cells in rows):
        return False
    if expected.by_position:
        return True
    likeliest = rows[find_header(rows, expected)]
    return any(
        all(_NO_NAME.search(name[:400]) for name in column)
        for column in zip(names_in(likeliest), names_in(rows[0]), strict=False)
    )


def find_header(rows: Sequence[Sequence[Any]], expected: Expected) -> int:
    """The first row that names most of what is expected; else the first of the usual width."""
    fits = [header_fit(cells, expected) for cells in rows]
    widths = [sum(map(bool, names_in(cells))) for cells in rows]
    usual = Counter(widths).most_common(1)[0][0]
    if not max(fits):
        return next(at for at, width in enumerate(widths) if width >= usual)
    least = int(max(fits)) or max(fits)
    best = [at for at, fit in enumerate(fits) if fit >= least]
    # A title that happens to be a column's name stands alone, above the real header.
    return next((at for at in best if widths[at] > 1), best[0])


def records_under(
    header: Sequence[Any], rows: Iterable[tuple[int, Sequence[Any]]], name: str
) -> Records:
    """Leaves out empty rows, ruled lines, code fences and the header where it comes again."""
    if len(header) > limits.COLUMNS:
        raise limits.exceeded(name, limits.COLUMNS, "columns", "Delete those that you don't use.")
    names = names_in(header)
    named = [(at, each) for at, each in enumerate(names) if each]
    uses = Counter(fold(each) for _, each in named)
    twice = {each: _ambiguous(each) for _, each in named if uses[fold(each)] > 1}
    for number, cells in rows:
        if is_blank(cells) or _is_rule(cells) or (len(named) > 1 and names_in(cells) == names):
            continue
        record = {each: cells[at] if at < len(cells) else None for at, each in named}
        yield number, record | twice if twice else record


def _is_rule(cells: Sequence[Any]) -> bool:
    return all(isinstance(cell, str) and _RULE.fullmatch(cell) for cell in cells)


def _ambiguous(column: str) -> BadCell:
    return BadCell(f"More than one column is named '{column}'. Rename or delete one.")


def no_rows(name: object) -> UsageError:
    return UsageError(f"{name} has no rows. It needs a header, and at least one row below it.")
