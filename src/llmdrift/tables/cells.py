"""What a cell holds, and when two names are the same."""

import json
import math
import re
import unicodedata
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import lru_cache
from typing import Any

from llmdrift.errors import UsageError
from llmdrift.terminal import excerpt, note

Records = Iterator[tuple[int, dict[str, Any]]]
"""Rows by column name, each with the line or row number that the user sees."""

_BLANKS = re.compile(r"[\s_\-\u200b\ufeff]+")
_TOTAL = re.compile(r"(?:grand )?(?:totals?|sum)(?:[_ ](?:true|correct|right|pass(?:ed)?))?:?")


@dataclass(frozen=True, slots=True)
class BadCell:
    """A cell with no usable value. It is an error only in a column that is used."""

    problem: str


@lru_cache(4096)
def fold(name: str) -> str:
    """A column's name without case, spaces, hyphens and underscores."""
    return _BLANKS.sub("", unicodedata.normalize("NFKC", name)).casefold()


def as_text(value: Any) -> str:
    """Text stays as it is, null is empty, and anything else is spelled as in JSON."""
    if isinstance(value, str):
        return value
    if isinstance(value, BadCell):
        raise UsageError(value.problem)
    if value is None or (isinstance(value, float) and math.isnan(value)):
        return ""
    if isinstance(value, float) and value.is_integer() and abs(value) < 2**53:
        return str(int(value))
    return json.dumps(value, ensure_ascii=False)


def trimmed(cell: Any) -> str:
    """The cell's text without outer spaces. A `BadCell` is empty, for a column that is unused."""
    return as_text(as_json(cell)).strip()


def as_id(value: Any) -> str:
    """Text to match on: the same whatever the line ends, padding and Unicode form."""
    if value is None:
        return ""
    return unicodedata.normalize("NFC", as_text(value).strip()).replace("\r\n", "\n")


def as_json(value: Any) -> Any:
    """The nearest value that strict JSON can hold."""
    if value is None or isinstance(value, str | int):
        return value
    if isinstance(value, float):
        return value if math.isfinite(value) else None if math.isnan(value) else str(value)
    if isinstance(value, Mapping):
        return {str(key): as_json(part) for key, part in value.items()}
    if isinstance(value, list | tuple):
        return [as_json(part) for part in value]
    if hasattr(value, "tolist"):  # NumPy's arrays and numbers
        return as_json(value.tolist())
    return None if isinstance(value, BadCell | bytes) else str(value)


def is_total(row: Mapping[str, Any]) -> bool:
    """Whether a row's only word is one such as `Total` or `TOTAL_TRUE`."""
    words = [cell for cell in map(trimmed, row.values()) if any(map(str.isalpha, cell))]
    return len(words) == 1 and bool(_TOTAL.fullmatch(words[0].lower()))


def most(conditions: Iterable[object]) -> bool:
    """Whether more than half hold."""
    outcomes = Counter(map(bool, conditions))
    return outcomes[True] > outcomes[False]


def some(values: Iterable[object], count: int = 5) -> str:
    """The first few, for a message."""
    every = list(values)
    shown = ", ".join(excerpt(str(value), 40) for value in every[:count])
    return shown if len(every) <= count else f"{shown} and {len(every) - count:,} more"


def counted(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 's'}"


def report_rows(table: str, unit: str, numbers_by_fate: Mapping[str, Sequence[int]]) -> None:
    """Prints notes such as `quiz.csv: 2 rows left out for an empty prompt: lines 4, 9.`"""
    for fate, numbers in numbers_by_fate.items():
        if numbers:
            units = f"{unit}s" if len(numbers) > 1 else unit
            note(f"{table}: {counted(len(numbers), 'row')} {fate}: {units} {some(numbers)}.")
