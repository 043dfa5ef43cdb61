from typing import Annotated

import typer

from llmdrift.cli.flags import AsJson, ShowSensitive, with_option_groups
from llmdrift.cli.outputs import (
    DryRun,
    ItemsFile,
    ReportOptions,
    Studies,
    check_items_file,
    show_estimate,
)
from llmdrift.figures import FigureFiles
from llmdrift.files.outputs import claim_output
from llmdrift.options.plan import COMPARE_GROUPS, PlanOptions
from llmdrift.terminal import prints_to_stderr


@with_option_groups
def command(
    *,
    baseline: Annotated[str, typer.Argument(metavar="BASELINE")],
    candidates: Annotated[list[str], typer.Argument(metavar="CANDIDATE...")],
    study: Studies = None,
    dry_run: DryRun = False,
    items: ItemsFile = None,
    show_sensitive: ShowSensitive = False,
    as_json: AsJson = False,
    report: ReportOptions,
    figures: FigureFiles,
    options: Annotated[PlanOptions, COMPARE_GROUPS],
) -> None:
    """Say whether each CANDIDATE differs from BASELINE, by how much, and why.

    Each is openai:NAME[@URL], anthropic:NAME, responses:NAME, gemini:NAME, hf:REPO, recorded:NAME,
    file:PATH, run:ID or py:module:function. Stored runs bring their own studies.

    The options of the model, --template and the prices apply to all sides. For one side, add a
    prefix. Repeat a candidate's option to give each candidate its own, or to try several:

    \b
      --baseline-base-url URL  --baseline-price-in 2.5  --candidate-system A --candidate-system B
    """
    from llmdrift.api import stored_spec
    from llmdrift.cli.comparison_output import report_comparisons
    from llmdrift.comparison import compare_plan
    from llmdrift.runs import open_plan

    check_items_file(items, [baseline, *candidates, *(study or ())])
    figures.check(study or ())
    for name in ("html", "markdown", "junit"):
        claim_output(f"--{name}", getattr(report, name), study or ())
    planned = open_plan([*map(stored_spec, [baseline, *candidates])], study or (), options)
    if dry_run:
        show_estimate(planned, as_json)
        return
    with prints_to_stderr(), planned as plan:
        comparisons = compare_plan(plan)
    report_comparisons(comparisons, report, figures, items, show_sensitive, as_json)
