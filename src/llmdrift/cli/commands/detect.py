from pathlib import Path
from typing import Annotated

import typer

from llmdrift.cli.flags import AsJson, print_json, with_option_groups
from llmdrift.detectors.options import DetectorOptions, Selection
from llmdrift.files import check_writable


@with_option_groups
def command(
    selection: Selection,
    options: DetectorOptions,
    detector: Annotated[
        list[str] | None,
        typer.Option(
            metavar="NAME",
            help="One from `llmdrift list`, hf:REPO for a classifier, or py:module:function. "
            "Default: fast-detectgpt.",
        ),
    ] = None,
    items: Annotated[
        Path | None,
        typer.Option(metavar="FILE", help="Write each text's score, as to items.jsonl."),
    ] = None,
    as_json: AsJson = False,
) -> None:
    """Score detectors of machine text across a model's versions: AUROC and EMG.

    --family, --version, --domain and --detector may each be given several times.
    """
    from llmdrift.detectors.api import run_detection
    from llmdrift.models.local.launch import is_first
    from llmdrift.tables import check_format, write_rows

    if items:
        check_writable(items)
        check_format(items)
    result = run_detection(selection, detector or (), options)
    if not is_first():
        return
    if items:
        write_rows(items, result.items())
    if as_json:
        print_json(result.to_dict())
    else:
        print(result)
