"""What the commands that score a model share on the way in and out."""

from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Annotated, Any

import typer

from llmdrift.cli.flags import print_json
from llmdrift.files.outputs import claim_output, write_output
from llmdrift.privacy import Audience, Privacy
from llmdrift.runs import Estimate

GATE_TRIPPED = 1

Studies = Annotated[
    list[str] | None,
    typer.Option(
        "--study", metavar="S", help="A study's name, a YAML file or a table. Repeatable."
    ),
]
ItemsFile = Annotated[
    Path | None,
    typer.Option(
        "--items",
        metavar="FILE",
        help="Write a row per item: .jsonl, .csv, .xlsx, ...",
        rich_help_panel="Output",
    ),
]
DryRun = Annotated[
    bool, typer.Option("--dry-run", help="Estimate requests, tokens and cost. Ask nothing.")
]


def check_items_file(path: Path | None, inputs: Iterable[str | None] = ()) -> None:
    """`inputs` are the command's models and studies, which may name files."""
    if path:
        from llmdrift.tables import check_format

        read = (spec.removeprefix("file:").removeprefix("run:") for spec in inputs if spec)
        claim_output("--items", path, read)
        check_format(path)


def write_items(path: Path | None, rows: Iterable[Mapping[str, Any]]) -> None:
    if path:
        from llmdrift.tables import write_rows

        write_output(path, lambda target: write_rows(target, rows))


def show_estimate(estimate: Estimate, as_json: bool) -> None:
    if as_json:
        print_json(estimate.to_dict())
    else:
        print_result(estimate)


def print_result(
    result: object, audience: Privacy | Audience = "owner", examples: int | None = None
) -> None:
    from llmdrift.document import Limits, document
    from llmdrift.document.terminal import print_document, terminal_width

    print_document(document(result, audience, Limits.of_terminal(terminal_width(), examples)))
