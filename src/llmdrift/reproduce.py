"""Recomputes a study's published figures.

A module `datasets_scripts/_published/NAME.py` that defines `reproduce() -> Reproduction` is what
`llmdrift reproduce NAME` runs.
"""

import pkgutil
from collections.abc import Sequence
from dataclasses import asdict, dataclass
from typing import Any, Literal

from llmdrift.content import content_dir, import_content
from llmdrift.errors import unknown
from llmdrift.figures import Cell, Chart, Dot, Number, Plot, Table

Status = Literal["match", "mismatch", "not available", "known discrepancy", "for information"]


@dataclass(frozen=True)
class Check:
    """One figure, in the unit in which it was published."""

    study: str
    measure: str
    subject: str
    """The model, detector or file."""
    expected: float | None
    recomputed: float | None
    status: Status
    note: str = ""
    decimals: int = 1


@dataclass(frozen=True)
class Reproduction:
    name: str
    title: str
    checks: Sequence[Check]
    tables: Sequence[Table] = ()
    figure: Plot | None = None
    """One of the study's own plots, to draw in place of the checks."""

    def count(self, status: Status) -> int:
        return sum(check.status == status for check in self.checks)

    def to_dict(self) -> dict[str, Any]:
        return {key: value for key, value in asdict(self).items() if key != "figure"}


def status_of(expected: float, recomputed: float | None, tolerance: float) -> Status:
    if recomputed is None:
        return "not available"
    return "match" if abs(recomputed - expected) <= tolerance else "mismatch"


def reproducible() -> list[str]:
    folder = content_dir("datasets_scripts") / "_published"
    return [module.name for module in pkgutil.iter_modules([str(folder)])]


def reproduce(name: str) -> Reproduction:
    if name not in reproducible():
        raise unknown("study to reproduce", name, reproducible())
    result: Reproduction = import_content("datasets_scripts", f"_published.{name}").reproduce()
    return result


@dataclass(frozen=True)
class ReproductionFigures:
    """Reproductions as tables and a plot."""

    results: Sequence[Reproduction]

    def tables(self) -> list[Table]:
        return [table for result in self.results for table in (_checks(result), *result.tables)]

    def plot(self) -> Plot:
        if len(self.results) == 1 and self.results[0].figure:
            return self.results[0].figure
        panels: dict[str, list[Dot]] = {}
        for check in (check for result in self.results for check in result.checks):
            panels.setdefault(f"{check.study}: {check.measure}", []).extend(
                Dot(check.subject, series, value)
                for series, value in _values(check).items()
                if value is not None
            )
        title = "Expected and recomputed figures"
        return Plot(title, [Chart(name, dots) for name, dots in panels.items()])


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
