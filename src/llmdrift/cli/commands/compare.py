from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Any

import typer

from llmdrift.api import stored_spec
from llmdrift.cli.flags import AsJson, Prefixed, ShowSensitive, print_json, with_option_groups
from llmdrift.cli.outputs import (
    GATE_TRIPPED,
    DryRun,
    ItemsFile,
    Studies,
    check_items_file,
    show_estimate,
    write_items,
)
from llmdrift.comparison import ComparePlan, Comparisons
from llmdrift.comparison.figures import ComparisonFigures
from llmdrift.errors import MeasurementError
from llmdrift.figures import FigureFiles
from llmdrift.files import write_text
from llmdrift.files.outputs import claim_output, write_output
from llmdrift.options import (
    BudgetOptions,
    GateOptions,
    ModelOptions,
    OptionGroup,
    RunOptions,
    ScoringOptions,
    SideOptions,
    StudyOptions,
    VerdictOptions,
    option,
)
from llmdrift.options.side import for_each_candidate
from llmdrift.privacy import Privacy, shown_all
from llmdrift.terminal import note, prints_to_stderr


@dataclass(frozen=True)
class ReportOptions(OptionGroup):
    topic = "Output"

    html: Path | None = option(None, "Write a self-contained report.", metavar="FILE")
    markdown: Path | None = option(None, "Write a pull-request comment.", metavar="FILE")
    junit: Path | None = option(None, "Write JUnit XML, a test for each study.", metavar="FILE")
    examples: int | None = option(None, "Changed items to print for each study.", at_least=0)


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
    gate: GateOptions,
    verdict: VerdictOptions,
    study_options: StudyOptions,
    scoring: ScoringOptions,
    both: ModelOptions,
    first: Annotated[SideOptions, Prefixed("baseline_")],
    others: Annotated[dict[str, list[Any]], Prefixed("candidate_", each_of=SideOptions)],
    run_options: RunOptions,
    budget: BudgetOptions,
) -> None:
    """Say whether each CANDIDATE differs from BASELINE, by how much, and why.

    Each is openai:NAME[@URL], anthropic:NAME, responses:NAME, gemini:NAME, hf:REPO, recorded:NAME,
    file:PATH, run:ID or py:module:function. Stored runs bring their own studies.

    The options of the model, --template and the prices apply to all sides. For one side, add a
    prefix. Repeat a candidate's option to give each candidate its own, or to try several:

    \b
      --baseline-base-url URL  --baseline-price-in 2.5  --candidate-system A --candidate-system B
    """
    check_items_file(items, [baseline, *candidates, *(study or ())])
    figures.check(study or ())
    for name in ("html", "markdown", "junit"):
        claim_output(f"--{name}", getattr(report, name), study or ())
    plan = ComparePlan(
        stored_spec(baseline),
        [stored_spec(each) for each in candidates],
        study or (),
        study_options,
        scoring,
        both,
        first,
        for_each_candidate(others, len(candidates)),
        run_options,
        budget,
        verdict,
        gate,
    )
    if dry_run:
        show_estimate(plan.estimate(), as_json)
        return
    with prints_to_stderr():
        found = plan.execute_all()
    for_owner = Comparisons(shown_all(found, Privacy("owner", show_sensitive)))
    try:
        _print(for_owner, report.examples, show_sensitive, as_json)
    finally:  # a closed pipe must not cost the files
        write_items(items, (found if len(found) > 1 else found[0]).item_rows())
        _write_reports(found, report, figures, show_sensitive)
    _apply_gate(for_owner)


def _print(found: Comparisons, examples: int | None, show_sensitive: bool, as_json: bool) -> None:
    if as_json:
        print_json((found if len(found) > 1 else found[0]).to_dict())
        for warning in dict.fromkeys(w for c in found for s in c.studies for w in s.warnings):
            note(f"Warning: {warning}")
        return
    from llmdrift.reports.console.comparison import print_comparison, print_comparisons

    if len(found) > 1:
        print_comparisons(found, examples or 0, show_sensitive)
    else:
        usual = 3 // len(found[0].studies)
        print_comparison(found[0], usual if examples is None else examples, show_sensitive)


def _write_reports(
    found: Comparisons, report: ReportOptions, figures: FigureFiles, show_sensitive: bool
) -> None:
    if report.html:
        from llmdrift.reports.html import render_html

        if write_output(report.html, lambda to: write_text(to, render_html(found, show_sensitive))):
            note(f"Report: {report.html}")
    if report.markdown:
        from llmdrift.reports.markdown import render_markdown

        write_output(
            report.markdown, lambda to: write_text(to, render_markdown(found, show_sensitive))
        )
    if report.junit:
        from llmdrift.reports.junit import render_junit

        write_output(report.junit, lambda to: write_text(to, render_junit(found)))
    if figures.table or figures.plot:
        figures.write(ComparisonFigures(shown_all(found, Privacy("team", show_sensitive))))


def _apply_gate(found: Comparisons) -> None:
    studies = [
        (f"{study.name} of {each.candidate}" if len(found) > 1 else study.name, each, study)
        for each in found
        for study in each.studies
    ]
    if invalid := [(name, study) for name, _, study in studies if study.verdict == "invalid"]:
        lines = [f"{name} is invalid. {study.reason}" for name, study in invalid]
        if found[0].resumable and any(study.errors for _, study in invalid):
            lines.append(f"To ask again, repeat the command with --resume {found[0].resumable}")
        raise MeasurementError("\n".join(lines))
    failures = []
    for name, _, study in studies:
        if failed := study.failures:
            failures.append(f"{name} {'; '.join(failed)}")
        elif blind_spot := study.blind_spot:
            note(f"{name}: {blind_spot}")
    if failures:
        note(f"Gate failed: {', '.join(failures)}.")
        raise typer.Exit(GATE_TRIPPED)
