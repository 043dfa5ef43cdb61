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
from llmdrift.figures import Plot
from llmdrift.figures import Table as Table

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
