"""Comparisons as a table, and as a forest plot of the paired differences."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from llmdrift.comparison.result import Comparison
from llmdrift.figures import Cell, Chart, Dot, Number, Plot, Table

Row = Mapping[str, Any]


@dataclass(frozen=True)
class ComparisonFigures:
    """One comparison for each candidate, all against one baseline."""

    comparisons: Sequence[Comparison]

    def tables(self) -> list[Table]:
        rows: list[list[Cell]] = []
        for row in self._rows():
            form = _form(row["baseline"], row["candidate"])
            rows.append(
                [
                    *(row["model"], row["study"], row["name"], row["n"]),
                    *(Number(row[side], form=form) for side in ("baseline", "candidate")),
                    Number(row["delta"], row["ci"], f"+{form}"),
                    Number(row["p_adjusted"], form=".2g"),
                    row["verdict"],
                ]
            )
        header = ["model", "study", "measure", "items", "baseline", "candidate", "difference"]
        return [Table(self._title(), [*header, "adjusted p", "verdict"], rows, self._note())]

    def plot(self) -> Plot:
        """A panel for each measure, since each has its own unit."""
        panels: dict[str, list[Dot]] = {}
        for row in self._rows():
            if row["delta"] is not None and row["verdict"] != "invalid":
                dot = Dot(row["study"], row["model"], row["delta"], row["ci"])
                panels.setdefault(row["name"], []).append(dot)
        invalid = dict.fromkeys(r["study"] for r in self._rows() if r["verdict"] == "invalid")
        left_out = f" Invalid, and not drawn: {', '.join(invalid)}." if invalid else ""
        drawn = [Chart(name, dots, rules=[0]) for name, dots in panels.items()]
        return Plot(self._title(), drawn, self._note() + left_out)

    def _rows(self) -> Iterator[Row]:
        for comparison in self.comparisons:
            for study in comparison.to_dict()["studies"]:
                head = {"model": comparison.candidate, "study": study["study"], "n": study["n"]}
                further = [m for m in study.get("measures", ()) if m["name"] != study["measure"]]
                for measure in [{**study, "name": study["measure"]}, *further]:
                    yield {**head, **measure, "study": study["study"]}

    def _title(self) -> str:
        return f"Change from {self.comparisons[0].baseline}"

    def _note(self) -> str:
        level = 100 * (1 - self.comparisons[0].options.alpha)
        return f"Candidate minus baseline, paired by item, with {level:g}% intervals."


def _form(*values: float | None) -> str:
    largest = max((abs(each) for each in values if each is not None), default=0)
    return ".3g" if 0 < largest < 0.01 else ".3f" if largest < 100 else ".0f"
