from collections import Counter
from typing import Annotated

import typer

from llmdrift.cli.flags import AsJson, print_json, with_option_groups
from llmdrift.decision.units import NOTHING
from llmdrift.document.terminal import console, table, text
from llmdrift.errors import MeasurementError
from llmdrift.figures import FigureFiles
from llmdrift.reproduce import Check, Reproduction, ReproductionFigures, reproduce, reproducible

MISMATCH = 1
_STYLES = {"match": "green", "mismatch": "bold red", "not available": "yellow"}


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
            _print(result)
    if any(result.count("mismatch") for result in results):
        raise typer.Exit(MISMATCH)
    if unchecked := [result.name for result in results if not result.count("match")]:
        raise MeasurementError(
            f"No figure of {', '.join(unchecked)} could be recomputed. "
            "Connect to the internet, or set LLMDRIFT_MIRROR."
        )


def _print(result: Reproduction) -> None:
    out = console()
    out.print(text(f"{result.title}\n", "bold"))
    notes = list(dict.fromkeys(check.note for check in result.checks if check.note))
    rows = (
        (
            *(check.study, check.measure, check.subject),
            *(_figure(check, value) for value in (check.expected, check.recomputed)),
            text(check.status, _STYLES.get(check.status, ""))
            + text(f" [{notes.index(check.note) + 1}]" if check.note else "", "dim"),
        )
        for check in result.checks
    )
    header = ("Study", "Measure", "Of", "Expected", "Recomputed", "Status")
    out.print(table(header, rows, right=[3, 4, 5]))
    for number, note in enumerate(notes, 1):
        out.print(text(f"[{number}] {note}", "dim"), soft_wrap=True)
    for extra in result.tables:
        out.print(text(f"\n{extra.title}", "bold"))
        out.print(table(extra.header, extra.rows))
        if extra.note:
            out.print(text(extra.note, "dim"), soft_wrap=True)
    counts = Counter(check.status for check in result.checks)
    out.print(
        text("\n" + ", ".join(f"{n} {status}" for status, n in counts.items()) + "\n", "bold")
    )


def _figure(check: Check, value: float | None) -> str:
    return NOTHING if value is None else f"{value:.{check.decimals}f}"
