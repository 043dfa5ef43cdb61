"""Reads a user's table of human and machine texts."""

import json
import re
from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

from llmdrift.detectors.data import own
from llmdrift.detectors.data.cleaning import well_formed
from llmdrift.detectors.data.families import (
    check_new_version,
    checked_name,
    family_name,
    repeated_version,
)
from llmdrift.detectors.data.pairs import Pair, SourceKey
from llmdrift.errors import UsageError
from llmdrift.tables import Table, as_text, read_table
from llmdrift.tables.cells import counted
from llmdrift.terminal import note

_OWN_DOMAIN = "own"
# The layout of HC3 (Guo et al., 2023): a question, and a list of answers from each side.
_ANSWER_LISTS = ("human_answers", "chatgpt_answers")


@dataclass
class _Imported:
    pairs: dict[SourceKey, Pair] = field(default_factory=dict)
    prompts: dict[SourceKey, str] = field(default_factory=dict)


def import_texts(
    location: str,
    family: str,
    version: str | None = None,
    domain: str | None = None,
    limit: int | None = None,
    repeat_of: str | None = None,
) -> dict[str, int]:
    """Stores a table of `human` and `machine` texts. Returns the number of pairs by version."""
    family = family_name(family)
    repeat_of = repeated_version(family, repeat_of)
    table = read_table(location, expect=("human", "machine", "original", "sampled"))
    if all(map(table.find, _ANSWER_LISTS)):
        table = _first_answers(table, limit)
    by_version = _versions(table, version, domain, limit)
    for name in by_version:
        check_new_version(name)
    for name, imported in by_version.items():
        origin = f"{own.IMPORTED}{location}"
        own.add_pairs(family, name, origin, imported.pairs.values(), imported.prompts, repeat_of)
    return {name: len(texts.pairs) for name, texts in by_version.items()}


def _first_answers(table: Table, limit: int | None) -> Table:
    columns = dict(zip(("human", "machine"), map(table.column, _ANSWER_LISTS), strict=True))
    question = table.column("question")
    rows = {
        number: {"prompt": row.get(question)}
        | {name: _first_text(row.get(column)) for name, column in columns.items()}
        for number, row in zip(table.numbers[:limit], table.rows, strict=False)
    }
    whole = {number: row for number, row in rows.items() if row["human"] and row["machine"]}
    if not whole:
        raise UsageError(
            f"No row of {table.name} has an answer in both {' and '.join(_ANSWER_LISTS)}."
        )
    if lacking := len(rows) - len(whole):
        note(f"{table.name}: left out {counted(lacking, 'row')} with no answer on one side.")
    return Table(table.name, ["prompt", *columns], list(whole.values()), list(whole), table.unit)


def _first_text(cell: Any) -> str:
    try:
        answers = json.loads(cell) if isinstance(cell, str) else cell
    except ValueError:
        answers = cell
    texts = map(as_text, answers if isinstance(answers, list) else [cell])
    return next(filter(str.strip, texts), "")


def _versions(
    table: Table, version: str | None, domain: str | None, limit: int | None
) -> Mapping[str, _Imported]:
    human = table.find("original") or table.column("human")
    machine = table.find("sampled") or table.column("machine")
    versions = "" if version else table.column("version", "Add one, or pass --version.")
    domains, indices, prompts = map(table.find, ("domain", "index", "prompt"))
    by_version: dict[str, _Imported] = {}
    seen: Counter[tuple[str, str]] = Counter()
    for at, row in enumerate(table.rows):
        place = table.place(at)
        name = version or _cell(row.get(versions), "version", place).strip()
        area = domain or (
            _cell(row.get(domains), "domain", place).strip() if domains else _OWN_DOMAIN
        )
        if seen[name, area] == limit:
            continue
        index = _index(row.get(indices), place) if indices else seen[name, area]
        seen[name, area] += 1
        imported = by_version.setdefault(name, _Imported())
        if (area, index) in imported.pairs:
            raise UsageError(f"{place}: {name} already has a pair {index} in {area}.")
        texts = (_cell(row.get(column), column, place) for column in (human, machine))
        imported.pairs[area, index] = Pair(checked_name("domain", area), index, *texts)
        if prompts and (prompt := as_text(row.get(prompts))).strip():
            imported.prompts[area, index] = well_formed(prompt)
    return by_version


def _cell(value: Any, column: str, place: str) -> str:
    text = as_text(value)
    if not text.strip():
        raise UsageError(f"{place}: '{column}' is empty. Fill it in, or delete the row.")
    return well_formed(text)


def _index(value: Any, place: str) -> int:
    if not re.fullmatch(r"[0-9]{1,15}", as_text(value).strip()):
        raise UsageError(f"{place}: 'index' must be a whole number from 0, not {value!r}.")
    return int(as_text(value))
