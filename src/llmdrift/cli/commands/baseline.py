from pathlib import Path
from typing import Annotated

import typer

from llmdrift.cli.flags import AsJson, print_json, with_option_groups
from llmdrift.cli.outputs import DryRun, Studies, print_result, show_estimate
from llmdrift.options.plan import RUN_GROUPS, PlanOptions
from llmdrift.terminal import note, prints_to_stderr


@with_option_groups
def command(
    *,
    model: Annotated[str, typer.Argument(metavar="MODEL")],
    study: Studies = None,
    out: Annotated[
        Path, typer.Option("--out", "--output", "-o", metavar="FILE", help="A .jsonl file.")
    ],
    options: Annotated[PlanOptions, RUN_GROUPS],
    dry_run: DryRun = False,
    as_json: AsJson = False,
) -> None:
    """Record MODEL's replies in a file to commit, and to compare with as run:FILE.

    Each item is asked 8 times, so that a later break can be confirmed. If FILE exists, only new
    and edited items are asked, and removed ones are dropped. After a change of model, system
    prompt or settings, all are asked.
    """
    from llmdrift.logs.baseline import baseline_plan, record_baseline
    from llmdrift.privacy import Privacy
    from llmdrift.runs import run_json

    planned = baseline_plan(model, study or (), out, options)
    if dry_run:
        show_estimate(planned, as_json)
        return
    with prints_to_stderr(), planned as plan:
        result = record_baseline(plan, out)
    note(f"Wrote {out}")
    if as_json:
        print_json(run_json(result, Privacy()))
    else:
        print_result(result)
