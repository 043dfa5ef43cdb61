"""Reads the verdict in a judge's reply. Prose is never searched for one."""

import json
import re
from collections.abc import Iterable, Sequence
from typing import NamedTuple

_NAMES = ("verdict", "score", "winner")
_STATED = re.compile(rf"(?:^|[.!。] *)(?:final )?({'|'.join(_NAMES)}) ?:\s*(.+)$", re.MULTILINE)
_MARKUP = re.compile(r"[*#]|\[\[|\]\]")
_FENCED = re.compile(r"```(?:json)?(.*)```", re.DOTALL)
_GRADE = re.compile(r"([0-9]+(?:\.[0-9]+)?)(?: ?/ ?([0-9]+))?")


class Ruling(NamedTuple):
    verdict: str
    reason: str
    """What the judge wrote, without any JSON around it."""


def read_ruling(said: str, verdicts: Sequence[str], shown: Iterable[str] = ()) -> Ruling | None:
    """The verdict of a reply that is one JSON object, or that ends with a line such as `Score: 4`.

    `shown` are the texts under judgment. A verdict that stands in one of them may be a quotation,
    so it counts only if the judge says nothing else. Two different verdicts are none.

    >>> read_ruling("It is clear.\\nVerdict: CORRECT", ["CORRECT", "INCORRECT"]).verdict
    'CORRECT'
    >>> read_ruling("Verdict: PARTIALLY CORRECT", ["CORRECT", "INCORRECT"]) is None
    True
    """
    said, material = said.strip(), _plain("\n".join(shown))
    if fields := _json_fields(said):
        is_own = _squeezed(_plain(_unfenced(said))) not in _squeezed(material)
        stated = [str(value) for name, value in fields if is_own and name.lower() in _NAMES]
        said = "\n".join(str(value) for name, value in fields if name.lower() not in _NAMES) or said
    else:
        stated = _in_lines(_plain(said), verdicts, material)
    meant = {_verdict(value, verdicts) for value in stated}
    return Ruling(verdict, said) if len(meant) == 1 and (verdict := meant.pop()) else None


def _in_lines(said: str, verdicts: Sequence[str], material: str) -> list[str]:
    """Each verdict that the judge states, provided that its reply ends with one."""
    if alone := _STATED.fullmatch(said):
        return [alone[2]]
    matches, quotable = list(_STATED.finditer(said)), _squeezed(material)
    own = [match for match in matches if _squeezed(f"{match[1]}:{match[2]}") not in quotable]
    stated = [match[2] for match in own]
    if matches and matches[-1].end() == len(said):
        return stated if matches[-1] in own else []
    before, _, last = said.rpartition("\n")
    # After "The worse one is:", a bare verdict has another meaning.
    if before and (before.rstrip().endswith(":") or _squeezed(last) in _lines(material)):
        return []
    return [*stated, last, *(line for line in _lines(before) if _verdict(line, verdicts))]


def _verdict(value: str, verdicts: Sequence[str]) -> str | None:
    """Where the verdicts are numbers, they are a scale, and `3.5` and `4/5` are on it."""
    value = value.strip().rstrip(".。").upper()
    if not verdicts[0].isdigit():
        return value if value in verdicts else None
    if not (grade := _GRADE.fullmatch(value)) or grade[2] not in (None, verdicts[-1]):
        return None
    number = float(grade[1])
    return f"{number:g}" if int(verdicts[0]) <= number <= int(verdicts[-1]) else None


def _json_fields(said: str) -> list[tuple[str, object]]:
    """As pairs, since a dict would hide a name that is given twice."""
    if not (text := _unfenced(said)).startswith("{"):
        return []
    try:
        return list(json.loads(text, object_pairs_hook=list, strict=False))
    except (ValueError, RecursionError):
        return []


def _unfenced(said: str) -> str:
    return fenced[1].strip() if (fenced := _FENCED.fullmatch(said)) else said


def _plain(text: str) -> str:
    """In lower case, and without Markdown's emphasis or the spaces around each line."""
    lines = _MARKUP.sub("", text).replace("：", ":").casefold().strip().splitlines()
    return "\n".join(map(str.strip, lines))


def _lines(text: str) -> list[str]:
    return [_squeezed(line) for line in text.splitlines()]


def _squeezed(text: str) -> str:
    return "".join(text.split()).rstrip(".。")
