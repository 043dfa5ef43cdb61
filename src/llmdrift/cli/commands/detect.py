from typing import Annotated

import typer

from llmdrift.cli.flags import AsJson, print_json, with_option_groups
from llmdrift.cli.outputs import ItemsFile, check_items_file, write_items
from llmdrift.detectors.options import DetectorOptions, EmgOptions, Selection, TextOptions
from llmdrift.errors import UsageError
from llmdrift.figures import FigureFiles


@with_option_groups
def command(
    selection: Selection,
    options: DetectorOptions,
    constants: EmgOptions,
    judging: TextOptions,
    figures: FigureFiles,
    files: Annotated[
        list[str] | None,
        typer.Argument(metavar="[FILE]...", help="Text files, or tables with a `text` column."),
    ] = None,
    detector: Annotated[
        list[str] | None,
        typer.Option(
            metavar="NAME",
            help="One from `llmdrift list`, hf:REPO for a classifier, or py:module:function. "
            "Default: fast-detectgpt.",
        ),
    ] = None,
    items: ItemsFile = None,
    as_json: AsJson = False,
) -> None:
    """Judge whether texts are machine-written, or score detectors across a model's versions.

    With FILEs, each text is flagged or not, at the false-positive rate --fpr. With --family, each
    detector gets AUROC and EMG. --family, --version, --domain and --detector may be repeated.
    """
    from llmdrift.detectors.api import run_detection, run_on_files
    from llmdrift.models.local.launch import is_first

    read = [*(files or ()), *judging.calibration]
    check_items_file(items, read)
    figures.check([*read, items])
    if not files and judging != TextOptions():
        raise UsageError(
            "--fpr, --calibration and the columns are for your own texts. Name a FILE."
        )
    result = (
        run_on_files(files, selection, detector or (), options, judging)
        if files
        else run_detection(selection, detector or (), options, constants)
    )
    if not is_first():
        return
    write_items(items, result.items())
    figures.write(result)
    if as_json:
        print_json(result.to_dict())
    else:
        print(result)
