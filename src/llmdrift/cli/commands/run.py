from typing import Annotated

import typer

from llmdrift.cli.flags import AsJson, print_json, with_option_groups
from llmdrift.cli.outputs import (
    DryRun,
    ItemsFile,
    Studies,
    check_items_file,
    print_result,
    show_estimate,
    write_items,
)
from llmdrift.options.plan import RUN_GROUPS, PlanOptions
from llmdrift.terminal import prints_to_stderr


@with_option_groups
def command(
    *,
    model: Annotated[str | None, typer.Argument(metavar="MODEL", show_default=False)] = None,
    study: Studies = None,
    options: Annotated[PlanOptions, RUN_GROUPS],
    dry_run: DryRun = False,
    items: ItemsFile = None,
    as_json: AsJson = False,
) -> None:
    """Ask MODEL a study's prompts, store each reply as it arrives, and score them.

    MODEL is openai:NAME[@URL], anthropic:NAME, responses:NAME, gemini:NAME, hf:REPO,
    recorded:NAME, file:PATH, run:ID or py:module:function.
    With --resume, MODEL and --study may be left out.
    """
    from llmdrift.privacy import Privacy
    from llmdrift.runs import open_plan, run_json, run_plan

    check_items_file(items, [model, *(study or ())])
    if model and model.startswith("run:"):  # other runs need not wait for this import
        from llmdrift.api import stored_spec

        model = stored_spec(model)
    planned = open_plan([model], study or (), options)
    if dry_run:
        show_estimate(planned, as_json)
        return
    with prints_to_stderr(), planned as plan:
        result = run_plan(plan)
    try:
        if as_json:
            print_json(run_json(result, Privacy()))
        else:
            print_result(result)
    finally:  # a closed pipe must not cost the file
        write_items(items, result.item_rows())
    result.check_measured(f"llmdrift run --resume {result.id}")
