"""A grid of digits, as in ARC, written as nested lists or as rows."""

import re
from collections.abc import Iterator
from itertools import groupby
from typing import NamedTuple

from llmdrift.answers.base import NO_ANSWER, Reader
from llmdrift.answers.markup import readable
from llmdrift.records import Reading

_ROW = r"\[(?:[\s,]*+\d(?!\d))++[\s,]*+\]"
_NESTED = re.compile(rf"\[(?:[\s,]*+{_ROW})++[\s,]*+\]")
_OPENS = re.compile(r"\[\s*+\[")
_LINE = re.compile(r"(?:row ?\d{1,2}:)?([\s|\[(]*+\d[\d\s,|&]*+[\])]?)[\s,;\\]*+")
_TABLE_RULE = re.compile(r"[|\s:]*+-[-|\s:]*+")
_ROLE = re.compile(r"\b(?:(input|example|training)|output|answer|result|solution)(?! ?#?\d)")


class _Found(NamedTuple):
    start: int
    end: int
    rows: list[str]


class Grid(Reader):
    """Takes the last grid that is not called an input or an example."""

    def read(self, reply: str, *, prompt: str = "", truncated: bool = False) -> Reading:
        text = readable(reply).lower()
        grids = list(_nested(text))
        grids += _in_rows(text, grids[-1].end if grids else 0)
        previous_ends = [0] + [grid.end for grid in grids]
        for grid, since in reversed(list(zip(grids, previous_ends, strict=False))):
            lead = text[max(since, grid.start - 100) : grid.start]
            roles = list(_ROLE.finditer(lead))
            if roles and roles[-1][1] and len(grids) > 1:
                continue
            if _is_unfinished(text, grid, truncated) or (
                truncated and grid.start and not _is_final(lead)
            ):
                break
            if len(set(map(len, grid.rows))) > 1:
                break
            compact = ",".join(f"[{','.join(row)}]" for row in grid.rows)
            return Reading(f"[{compact}]", as_asked=grid.end - grid.start == len(text))
        return NO_ANSWER


def _is_final(lead: str) -> bool:
    return (
        "answer" in lead or "final" in lead or not lead.strip("`\n json") or "output" in lead[:12]
    )


def _is_unfinished(text: str, grid: _Found, truncated: bool) -> bool:
    """Whether a later grid was begun, or more rows of this one may have been lost."""
    if _OPENS.match(text, grid.start):
        return bool(_OPENS.search(text, grid.end)) and not _NESTED.search(text, grid.end)
    return bool(_OPENS.search(_NESTED.sub("", text))) or (truncated and len(text) - grid.end < 3)


def _nested(text: str) -> Iterator[_Found]:
    for found in _NESTED.finditer(text):
        yield _Found(*found.span(), [_digits(row) for row in re.findall(_ROW, found[0])])


def _in_rows(text: str, start: int) -> Iterator[_Found]:
    for is_grid, group in groupby(text[start:].splitlines(keepends=True), _is_row):
        lines = list(group)
        end = start + sum(map(len, lines))
        rows = [found[1] for line in lines if (found := _LINE.fullmatch(line))]
        if is_grid and rows and (len(rows) > 1 or end - start == len(text)):
            spaced = any(re.search(r"\d\D+\d", row) for row in rows)
            if not (spaced and any(re.search(r"\d\d", row) for row in rows)):
                yield _Found(start, end, list(map(_digits, rows)))
        start = end


def _is_row(line: str) -> bool:
    return bool(_LINE.fullmatch(line) or _TABLE_RULE.fullmatch(line))


def _digits(row: str) -> str:
    return "".join(filter(str.isdigit, row))


READER = Grid
