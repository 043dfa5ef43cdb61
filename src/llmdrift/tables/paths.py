"""Paths into a cell's nested JSON, such as `answers.text[0]` or `messages[-1].content`."""

import re
from collections.abc import Callable
from typing import Any, NamedTuple

from llmdrift.tables.cells import fold
from llmdrift.tables.json_text import nested_or_text

_STEP = re.compile(r"""\.([^.\[\]]+)|\[\s*["']?([^\[\]"']+?)["']?\s*\]""")
_INDEX = re.compile(r"-?\d{1,9}")


class CellPath(NamedTuple):
    column: str
    steps: tuple[str, ...] = ()

    def __str__(self) -> str:
        spelled = (f"[{step}]" if _INDEX.fullmatch(step) else f".{step}" for step in self.steps)
        return self.column + "".join(spelled)

    def follow(self, cell: Any) -> Any:
        """Raises LookupError where the cell has no such part. A step over a list maps over it."""
        for step in self.steps:
            cell = _part(nested_or_text(cell), step)
        return cell

    def get(self, cell: Any) -> Any:
        try:
            return self.follow(cell)
        except LookupError:
            return None


def parse_path(name: str, find: Callable[[str], str | None]) -> CellPath | None:
    """`find` gives the column of a name. A column's name may itself hold dots: the longest wins."""
    ends = [at for at, character in enumerate(name[:400]) if character in ".["]
    for end in reversed(ends):
        steps = list(_STEP.finditer(name, end))
        if sum(len(step[0]) for step in steps) == len(name) - end and (column := find(name[:end])):
            return CellPath(column, tuple(step[1] or step[2] for step in steps))
    return None


def _part(value: Any, step: str) -> Any:
    if isinstance(value, dict):
        return value[step if step in value else _key_like(step, value)]
    if isinstance(value, list):
        return value[int(step)] if _INDEX.fullmatch(step) else [_part(part, step) for part in value]
    raise LookupError(step)


def _key_like(step: str, mapping: dict[str, Any]) -> str:
    return next((key for key in mapping if fold(key) == fold(step)), step)
