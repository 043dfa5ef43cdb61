"""Finds the header in rows of cells, as in a CSV file or a worksheet, and reads the rows under it.

The header is the first row that holds a name that we know, unless that row is plainly a title or
plainly data. Where it could be either, reading stops. Each row that is left out is reported.
"""

import re
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Sequence
from typing import Any, NamedTuple

from llmdrift.errors import UsageError
from llmdrift.tables import columns, limits
from llmdrift.tables.cells import BadCell, Records, fold, most, report_rows
from llmdrift.tables.columns import Expected, Fit

HEADER_WITHIN = 50
"""A header is looked for in this many rows that are not empty."""

_RULE = re.compile(r"\s*[-=]{3,}\s*")
_FENCE = "```"
_SENTENCE = re.compile(r"[?？]|\S(?:\s+\S+){5}|\s\S+[.!]$|。")
_NUMBER = re.compile(r"-?\d[\d.,]*")


class Row(NamedTuple):
    """A row that is not empty."""

    number: int
    last_line: int
    """Beyond `number` where a cell of a CSV file holds line breaks."""
    cells: Sequence[Any]
    spaced: int = 0
    """How many of its separators a space follows, as in a sentence."""


class Header(NamedTuple):
    names: list[str]
    at: int
    """Its position among the top rows; -1 if the table has none, and its columns are numbered."""
    known: int = 0
    """How many of the names were expected."""
    doubtful: Row | None = None
    """A row that could be the header as well as data."""


def is_blank(cells: Sequence[Any]) -> bool:
    return not any(not isinstance(cell, str) or cell.strip() for cell in cells)


def find_header(top: Sequence[Row], expected: Expected) -> Header:
    """`top` holds the table's first rows, at least one."""
    texts = [_texts(row.cells) for row in top]
    fits = [expected.fit(row) for row in texts]
    known = [fit.known for fit in fits]
    if expected.by_position:  # the user says that there is no header, so only a clear one counts
        candidates = [0] if known[0] > 1 or any(map(columns.is_positional, texts[0])) else []
    else:
        candidates = [at for at, n in enumerate(known) if n and not _is_data(texts, at, expected)]
    if not candidates:
        return _unknown_header(texts, expected)
    at = candidates[0]
    for later in candidates[1:]:
        if _is_title(top, texts, fits, at, later):
            at = later
    rivals = [row for row in candidates if row > at and fits[row].named > fits[at].named]
    if _follows_data(top, at, known[at]) and not _is_set_apart(top, at):
        doubtful = [at]
    elif _extent(texts[at]) == 1:  # `Questions`, directly above `prompt`
        doubtful = [row for row in rivals if row == at + 1]
    else:  # a line of a form, such as `Instructions,Be brief`, above several named columns
        doubtful = [row for row in rivals if known[at] == 1 < fits[row].named]
    return Header(texts[at], at, known[at], top[doubtful[0]] if doubtful else None)


def _is_title(
    top: Sequence[Row], texts: list[list[str]], fits: list[Fit], at: int, later: int
) -> bool:
    """Whether row `at` is a title above row `later`. Both hold a name that we know."""
    if fits[later].known > fits[at].known:
        return _is_set_apart(top, later) or _widens(texts, later, [texts[at]], _filled)
    if _extent(texts[at]) == _extent(texts[later]) == 1:  # then only an empty row can tell
        is_header = _is_set_apart(top, later) and not _follows_data(top, later, 1)
        return is_header and fits[later] >= fits[at]
    return fits[later].known == fits[at].known and _widens(texts, later, texts[:later], _extent)


def _unknown_header(texts: list[list[str]], expected: Expected) -> Header:
    """The first row of the usual width, unless it and the first row hold sentences or numbers."""
    usual = Counter(map(_filled, texts)).most_common(1)[0][0]
    at = next(at for at, row in enumerate(texts) if _filled(row) >= usual)
    is_data = any(
        all(_is_sentence(text) or _NUMBER.fullmatch(text) for text in column)
        for column in zip(texts[at], texts[0], strict=False)
    )
    if expected.named and (is_data or expected.by_position):
        return Header(columns.positional(max(map(len, texts))), -1)
    return Header(texts[at], at)


def _is_data(texts: list[list[str]], at: int, expected: Expected) -> bool:
    """As `What do you type?,prompt` is: a sentence in a column of sentences, and then a word."""
    others = texts[:at] + texts[at + 1 :]

    def holds_sentences(column: int) -> bool:
        return most(_is_sentence(row[column]) for row in others if column < len(row))

    named = [column for column, text in enumerate(texts[at]) if expected.fit([text]).known]
    return not any(map(holds_sentences, named)) and any(
        _is_sentence(text) and holds_sentences(column)
        for column, text in enumerate(texts[at][: named[0]])
    )


def _widens(
    texts: list[list[str]], at: int, above: list[list[str]], width: Callable[[list[str]], int]
) -> bool:
    """Whether row `at`, and most rows below it, are wider than all the rows in `above`."""
    widest = max(map(width, above))
    return width(texts[at]) > widest and most(width(row) > widest for row in texts[at + 1 :])


def _is_set_apart(top: Sequence[Row], at: int) -> bool:
    """Whether an empty row stands above this row, and none below it."""
    gap_above, gap_below = (
        0 < row < len(top) and top[row].number > top[row - 1].last_line + 1 for row in (at, at + 1)
    )
    return gap_above and not gap_below


def _follows_data(top: Sequence[Row], at: int, known: int) -> bool:
    """Whether a row above looks like data: it has this row's shape, and asks a question.

    Its shape alone is enough if this row has just one known name among several cells.
    """
    extent, filled = _extent(_texts(top[at].cells)), _filled(_texts(top[at].cells))
    above = (_texts(row.cells) for row in top[:at] if row.spaced <= top[at].spaced)
    alike = [row for row in above if _extent(row) == extent and _filled(row) >= filled]
    asks = any(text.endswith(("?", "？")) for row in alike for text in row)
    return asks or (bool(alike) and known == 1 < extent)


def _texts(cells: Sequence[Any]) -> list[str]:
    return [cell.strip().strip("\ufeff") if isinstance(cell, str) else "" for cell in cells]


def _is_sentence(text: str) -> bool:
    return bool(_SENTENCE.search(text[:400]))


def _filled(texts: list[str]) -> int:
    return sum(map(bool, texts))


def _extent(texts: list[str]) -> int:
    """The columns up to the last filled cell, since an index column has no name."""
    return max((column for column, text in enumerate(texts, 1) if text), default=0)


def records_under(
    header: Header, top: Sequence[Row], below: Iterable[Row], name: str, unit: str
) -> Records:
    """`below` are all the rows under the header. `unit` is what their numbers count."""
    _check(header, name, unit)
    named = [(at, column) for at, column in enumerate(header.names) if column]
    uses = Counter(fold(column) for _, column in named)
    named_twice = {
        column: BadCell(f"More than one column is named '{column}'. Rename or delete one.")
        for _, column in named
        if uses[fold(column)] > 1
    }
    titles = top[: max(header.at, 0)]
    is_fenced = any(_texts(row.cells)[0].startswith(_FENCE) for row in titles)
    left_out = defaultdict(list, {"left out above the header": [row.number for row in titles]})
    for number, _, cells, _ in below:
        record = {column: cells[at] if at < len(cells) else None for at, column in named}
        if len(named) > 1 and _repeats_names(record):
            left_out["left out for repeating the header"].append(number)
        elif (len(named) > 1 and _is_rule(record)) or (is_fenced and _texts(cells) == [_FENCE]):
            left_out["left out as a rule"].append(number)
        else:
            yield number, record | named_twice if named_twice else record
    report_rows(name, unit, left_out)


def _check(header: Header, name: str, unit: str) -> None:
    if len(header.names) > limits.COLUMNS:
        raise limits.exceeded(name, limits.COLUMNS, "columns", "Delete those that you don't use.")
    if header.doubtful:
        raise UsageError(
            f"{name}: cannot tell whether {unit} {header.doubtful.number} is the header or a row "
            "of data. If it is the header, put an empty row above it. If it is data, name the "
            "columns with --prompt-column and --reference-column. In a table with no header, they "
            "are column1, column2 and so on."
        )


def _repeats_names(record: dict[str, Any]) -> bool:
    for column, cell in record.items():  # a loop, which is quickest where the first cell differs
        if not isinstance(cell, str) or cell.strip().strip("\ufeff") != column:
            return False
    return True


def _is_rule(record: dict[str, Any]) -> bool:
    """Dashes in every cell. A prompt of `---` beside an empty reference is data."""
    for cell in record.values():
        if cell is not None and not (isinstance(cell, str) and _RULE.fullmatch(cell)):
            return False
    return any(record.values())


def no_rows(name: object) -> UsageError:
    return UsageError(f"{name} has no rows. It needs a header, and at least one row below it.")
