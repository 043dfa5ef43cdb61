"""A plain table of `reply` with `id` or `prompt`, such as an `--items` file."""

from collections.abc import Iterator
from functools import lru_cache
from pathlib import Path
from typing import Any

from llmdrift.errors import UsageError
from llmdrift.logs.log import Entry, ImportOptions, Log, slice_columns
from llmdrift.studies import built_in_runner
from llmdrift.studies.tooling import Tooling
from llmdrift.tables import as_id, as_text, fold
from llmdrift.tables.replies import REPLY_TABLE_COLUMNS, ReplyRow, reply_rows
from llmdrift.terminal import note

_NOT_OF_THE_ITEM = {
    *REPLY_TABLE_COLUMNS,
    *("messages", "model", "repeat", "answer", "score", "outcome", "finishreason", "error"),
    *("detail", "toolcalls", "seconds", "prompttokens", "completiontokens", "reasoningtokens"),
}
_TOOLING = {fold(name): name for name in Tooling._fields}


def entries(path: Path, options: ImportOptions) -> Iterator[Entry]:
    logs: dict[tuple[str, str], Log] = {}
    nameless = 0
    for row in reply_rows(path, options.sheet):
        if row.role:
            raise UsageError(
                f"{path} has several prompts for an item. Import the run's .jsonl export, or use "
                f"file:{path} as a model."
            )
        if not (row.id or as_text(row.prompt).strip()):
            nameless += 1
            continue
        key = row.study, as_id(row.cells.get("model"))
        if key not in logs:
            declared = {"sensitive": True} if _is_sensitive(row.study) else {}
            logs[key] = Log(path, row.study or path.stem, key[1] or None, declared=declared)
        yield _entry(logs[key], row, options.score)
    if nameless:
        note(f"{path}: left out {nameless:,} row(s) with neither an id nor a prompt.")


def _is_sensitive(study: str) -> bool:
    """An `--items` file of a built-in study keeps its name, but not its declaration."""
    declared = built_in_runner(study)
    return declared is not None and declared.sensitive


def _entry(log: Log, row: ReplyRow, wanted: str | None) -> Entry:
    """`wanted` may name any column of numbers."""
    cells = row.cells
    entry = Entry(log, row.id, row.prompt, row.reply, as_id(cells.get("reference")), row.repeat)
    if scored := [name for name in (wanted, "score") if name and fold(name) in cells]:
        entry.scores = {scored[0]: _number(cells[fold(scored[0])])}
        entry.answer = as_text(cells.get("answer")) or None
    if others := _item_columns(tuple(row.record), wanted):
        tooling = {name: cells[key] for key, name in _TOOLING.items() if cells.get(key)}
        entry.columns = slice_columns({name: row.record[name] for name in others}) | tooling
    return entry


@lru_cache(64)
def _item_columns(columns: tuple[str, ...], score: str | None) -> list[str]:
    return [name for name in columns if fold(name) not in {*_NOT_OF_THE_ITEM, fold(score or "")}]


def _number(cell: Any) -> float | None:
    text = as_id(cell).lower().replace(",", ".")
    try:
        return float({"true": 1, "false": 0}.get(text, text))
    except ValueError:
        return None
