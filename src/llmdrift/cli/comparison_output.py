"""What `llmdrift compare` prints and writes, and its exit status."""

from dataclasses import dataclass
from pathlib import Path

import typer

from llmdrift.cli.flags import print_json
from llmdrift.cli.outputs import GATE_TRIPPED, write_items
from llmdrift.comparison import Comparisons
from llmdrift.comparison.figures import ComparisonFigures
from llmdrift.errors import MeasurementError
from llmdrift.figures import FigureFiles
from llmdrift.files import write_text
from llmdrift.files.outputs import write_output
from llmdrift.options import OptionGroup, option
from llmdrift.privacy import Privacy, shown_all
from llmdrift.terminal import note


@dataclass(frozen=True)
class ReportOptions(OptionGroup):
    topic = "Output"

    html: Path | None = option(None, "Write a self-contained report.", metavar="FILE")
    markdown: Path | None = option(None, "Write a pull-request comment.", metavar="FILE")
    junit: Path | None = option(None, "Write JUnit XML, a test for each study.", metavar="FILE")
    examples: int | None = option(None, "Changed items to print for each study.", at_least=0)


def report_comparisons(
    found: Comparisons,
    report: ReportOptions,
    figures: FigureFiles,
    items: Path | None,
    show_sensitive: bool,
    as_json: bool,
) -> None:
    """Print the result, write the files that were asked for, and exit as the gate says."""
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
