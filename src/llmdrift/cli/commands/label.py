from pathlib import Path
from typing import Annotated

import typer

from llmdrift.cli.flags import AsJson, ShowSensitive, print_json, with_option_groups
from llmdrift.cli.outputs import DryRun, Studies, show_estimate
from llmdrift.options.plan import COMPARE_GROUPS, PlanOptions
from llmdrift.terminal import printable, prints_to_stderr


@with_option_groups
def command(
    *,
    baseline: Annotated[str, typer.Argument(metavar="BASELINE")],
    candidate: Annotated[str, typer.Argument(metavar="CANDIDATE")],
    study: Studies = None,
    out: Annotated[
        Path, typer.Option(metavar="FILE", help="The sheet: a page (.html), .xlsx or .csv.")
    ],
    sample: Annotated[int, typer.Option(metavar="N", help="How many pairs to draw.")] = 30,
    dry_run: DryRun = False,
    show_sensitive: ShowSensitive = False,
    as_json: AsJson = False,
    options: Annotated[PlanOptions, COMPARE_GROUPS],
) -> None:
    """Write a blind, random sample of the two models' replies for people to label.

    Name the models, the study and the scorer as for `compare`. Give the filled sheet to
    `compare --labels`, and the verdict is then about what the people would say.
    """
    from llmdrift.api import planned
    from llmdrift.reports.labelling import write_sheet

    opened = planned([baseline, candidate], study or (), options)
    if dry_run:
        show_estimate(opened, as_json)
        return
    with prints_to_stderr(), opened as plan:
        sheet = write_sheet(plan, out, sample, show_sensitive)
    if as_json:
        print_json(vars(sheet) | {"path": str(sheet.path)})
    else:
        print(*map(printable, str(sheet).splitlines()), sep="\n")
