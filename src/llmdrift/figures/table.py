"""A table that keeps its numbers, so that each format can write them in its own way."""

from collections.abc import Sequence
from dataclasses import dataclass

ABSENT = "-"


@dataclass(frozen=True)
class Number:
    """Rounded for a reader, and whole in CSV.

    >>> str(Number(0.8123, [0.78, 0.84], ".2f"))
    '0.81 [0.78, 0.84]'
    """

    value: float | None
    interval: Sequence[float] | None = None
    form: str = ".3f"

    def scaled(self, factor: float) -> "Number":
        if self.value is None:
            return self
        interval = self.interval and [factor * end for end in self.interval]
        return Number(factor * self.value, interval, self.form)

    def __str__(self) -> str:
        if self.value is None:
            return ABSENT
        ends = ", ".join(format(end, self.form) for end in self.interval or ())
        return f"{self.value:{self.form}}" + (f" [{ends}]" if ends else "")


Cell = str | int | Number | None


@dataclass(frozen=True)
class Table:
    title: str
    header: Sequence[str]
    rows: Sequence[Sequence[Cell]]
    note: str = ""

    def lines(self) -> list[list[str]]:
        """The header and the rows, as a reader sees them."""
        rows = [self.header, *self.rows]
        return [[ABSENT if cell is None else str(cell) for cell in row] for row in rows]

    def numeric(self) -> list[bool]:
        """For each column, whether it holds numbers, and so aligns right."""
        return [
            any(isinstance(row[at], int | Number) for row in self.rows)
            for at in range(len(self.header))
        ]
