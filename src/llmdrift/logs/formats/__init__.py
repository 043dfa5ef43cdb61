"""A module for each kind of log: `KEYS`, `recognises(first record)`, `entries(path, options)`."""

from collections.abc import Iterator
from pathlib import Path
from types import ModuleType

from llmdrift.codec import EXPORT_MARK
from llmdrift.logs.formats import drift_study, inspect, lm_eval, openai_batch, table
from llmdrift.logs.log import ImportOptions
from llmdrift.tables import stream_table
from llmdrift.tables.replies import REPLY_TABLE_COLUMNS

_FORMATS = (inspect, lm_eval, openai_batch, drift_study)


def format_of(path: Path, options: ImportOptions) -> ModuleType | None:
    """None for a run that llmdrift exported."""
    if inspect.is_log(path):
        return inspect
    expected = [*REPLY_TABLE_COLUMNS, *(key for each in _FORMATS for key in each.KEYS)]
    _, first = next(stream_table(path, expect=expected, sheet=options.sheet)[1])
    if EXPORT_MARK in first:
        return None
    return next((each for each in _FORMATS if each.recognises(first)), table)


def logs_in(folder: Path) -> Iterator[Path]:
    """What lm-eval and Inspect wrote, among files that are something else."""
    for path in sorted(filter(Path.is_file, folder.rglob("*"))):
        named = path.match("samples_*.jsonl") or path.suffix == ".eval"
        if named or (path.suffix == ".json" and inspect.is_json_log(path)):
            yield path
