from collections import Counter
from typing import Annotated

import typer

from llmdrift.cli.flags import AsJson, print_json, with_option_groups
from llmdrift.decision.units import NOTHING
from llmdrift.document import Badge, Document, Paragraph, Row, Section, Table
from llmdrift.document.terminal import print_document
from llmdrift.errors import MeasurementError
from llmdrift.figures import FigureFiles
from llmdrift.reproduce import Check, Reproduction, ReproductionFigures, reproduce, reproducible

MISMATCH = 1
_TONES = {"match": "improved", "mismatch": "regressed", "not available": "changed"}


@with_option_groups
def command(
    figures: FigureFiles,
    name: Annotated[str | None, typer.Argument(metavar="[drift|becel|evobench]")] = None,
    as_json: AsJson = False,
) -> None:
    """Recompute a study's figures, beside the published ones. With no name, all studies.

    Exits with 1 on a mismatch. What cannot be fetched is "not available", and never a match.
    """
    figures.check()
    results = [reproduce(study) for study in ([name] if name else reproducible())]
    figures.write(ReproductionFigures(results))
    if as_json:
        print_json({"reproductions": [result.to_dict() for result in results]})
    else:
        for result in results:
            print_document(_document(result))
    if any(result.count("mismatch") for result in results):
        raise typer.Exit(MISMATCH)
    if unchecked := [result.name for result in results if not result.count("match")]:
        raise MeasurementError(
            f"No figure of {', '.join(unchecked)} could be recomputed. "
            "Connect to the internet, or set LLMDRIFT_MIRROR."
        )


def _document(result: Reproduction) -> Document:
    notes = dict.fromkeys(check.note for check in result.checks if check.note)
    marks = {note: f"[{number}]" for number, note in enumerate(notes, start=1)}
    rows = [_row(check, marks.get(check.note, "")) for check in result.checks]
    header = ("Study", "Measure", "Of", "Expected", "Recomputed", "Status")
    footnotes = [Paragraph(f"{mark} {note}", "aside") for note, mark in marks.items()]
    counts = Counter(check.status for check in result.checks)
    total = ", ".join(f"{n} {status}" for status, n in counts.items())
    checks = Section("", [Table(header, rows, [3, 4, 5]), *footnotes])
    extras = map(Section.of_table, result.tables)
    return Document(result.title, [checks, *extras, Section(f"{total}\n")])


def _row(check: Check, mark: str) -> Row:
    values = check.expected, check.recomputed
    figures = (NOTHING if value is None else f"{value:.{check.decimals}f}" for value in values)
    status = Badge(f"{check.status} {mark}".strip(), _TONES.get(check.status, ""))
    return Row([check.study, check.measure, check.subject, *figures, [status]])
