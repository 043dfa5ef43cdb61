"""Reproductions as tables and a plot."""

from collections.abc import Sequence
from dataclasses import dataclass

from llmdrift.figures import Cell, Dot, Number, Panel, Plot, Table
from llmdrift.reproduce import Check, Reproduction


@dataclass(frozen=True)
class ReproductionFigures:
    results: Sequence[Reproduction]

    def tables(self) -> list[Table]:
        return [table for each in self.results for table in (_checks(each), *each.tables)]

    def plot(self) -> Plot:
        if len(self.results) == 1 and self.results[0].figure:
            return self.results[0].figure
        panels: dict[str, list[Dot]] = {}
        for check in (check for each in self.results for check in each.checks):
            panels.setdefault(f"{check.study}: {check.measure}", []).extend(
                Dot(check.subject, series, value)
                for series, value in _values(check).items()
                if value is not None
            )
        title = "Expected and recomputed figures"
        return Plot(title, [Panel(name, dots) for name, dots in panels.items()])


def _values(check: Check) -> dict[str, float | None]:
    return {"expected": check.expected, "recomputed": check.recomputed}


def _checks(result: Reproduction) -> Table:
    rows: list[list[Cell]] = [
        [
            *(check.study, check.measure, check.subject),
            *(Number(value, form=f".{check.decimals}f") for value in _values(check).values()),
            *(check.status, check.note),
        ]
        for check in result.checks
    ]
    header = ["study", "measure", "of", "expected", "recomputed", "status", "note"]
    return Table(result.title, header, rows)
