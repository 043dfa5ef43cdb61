import sys
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Annotated, Any

import typer

from llmdrift.cli.flags import with_option_groups
from llmdrift.errors import UsageError
from llmdrift.files.outputs import claim_output
from llmdrift.logs import export_records
from llmdrift.options import ScoringOptions
from llmdrift.runs import score_stored
from llmdrift.store import open_store
from llmdrift.tables import check_format, write_rows
from llmdrift.tables.write import json_line
from llmdrift.terminal import note

_TABLES = (".csv", ".tsv", ".xlsx", ".parquet")


@with_option_groups
def command(
    *,
    run: Annotated[str, typer.Argument(metavar="RUN")],
    file: Annotated[Path | None, typer.Argument(metavar="[FILE]", help="Default: stdout.")] = None,
    output: Annotated[
        Path | None, typer.Option("--output", "--out", "-o", metavar="FILE", help="The same.")
    ] = None,
    scoring: ScoringOptions,
) -> None:
    """Write a stored run to a file. RUN is an id, a label or `latest`.

    A .jsonl or .json file holds the whole run: `llmdrift import` restores it, and run:FILE uses
    it as a baseline. A .csv, .tsv, .xlsx or .parquet file has a scored row for each item.
    """
    if file and output:
        raise UsageError("Name one file to write, with or without --output.")
    if path := file or output:
        check_format(path)
        claim_output("export", path, [run.removeprefix("run:")])
    as_table = path is not None and path.suffix.lower() in _TABLES
    if not as_table and scoring != ScoringOptions():
        raise UsageError(f"A whole run has no scores. Scoring options need a {', '.join(_TABLES)}.")
    with open_store() as store:
        record = store.find_run(run)
        if path is None:
            _print(export_records(store, record))
        elif as_table:
            write_rows(path, score_stored(store, record, scoring).item_rows())
        else:
            write_rows(path, export_records(store, record))
    if path:
        note(f"Wrote {path}")


def _print(records: Iterable[Mapping[str, Any]]) -> None:
    """The same bytes as in a file, whatever the locale and the platform's line ends."""
    if hasattr(sys.stdout, "reconfigure"):
        sys.stdout.reconfigure(encoding="utf-8", newline="\n")
    for record in records:
        sys.stdout.write(json_line(record).decode() + "\n")
