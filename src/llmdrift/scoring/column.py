"""One measure's scores, for every attempt of a study."""

import math
from array import array
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Literal, Self

from llmdrift.scoring.measure import Measure
from llmdrift.scoring.metric import Score

Kind = Literal["check", "also", "usage"]
"""A check of the study, a further measure of its metric, or time, tokens and cost."""


@dataclass(frozen=True)
class Column:
    measure: Measure
    kind: Kind
    values: "array[float]"
    """In the order of `StudyScores.scored`. NaN where there is no score."""
    details: Mapping[int, str] = field(default_factory=dict)
    """By position: why a check failed, or a judge's reasons."""
    errors: Mapping[int, str] = field(default_factory=dict)
    """By position: why the check could not score a reply."""
    conditional: bool = False
    """True if it skips some items by design, as a check does those whose cell is empty."""

    @classmethod
    def of_values(cls, measure: Measure, kind: Kind, values: Iterable[float | None]) -> Self:
        return cls(measure, kind, array("d", (math.nan if v is None else v for v in values)))

    @classmethod
    def of_scores(cls, measure: Measure, kind: Kind, scores: Iterable[Score | None]) -> Self:
        """None stands for a request that failed."""
        values, details, errors = array("d"), {}, {}
        for at, score in enumerate(scores):
            if score and score.outcome == "error":
                errors[at] = score.detail or "unknown"
            if score and (said := score.reason or (at not in errors and score.detail)):
                details[at] = said
            measured = score.value if score and at not in errors else None
            values.append(math.nan if measured is None else measured)
        return cls(measure, kind, values, details, errors)

    @classmethod
    def joined(cls, parts: Sequence["Column | int"]) -> Self:
        """The parts one after another. A number stands for that many attempts without a score."""
        first = next(part for part in parts if isinstance(part, Column))
        values, details, errors = array("d"), dict[int, str](), dict[int, str]()
        for part in parts:
            if isinstance(part, Column):
                details |= {len(values) + at: text for at, text in part.details.items()}
                errors |= {len(values) + at: text for at, text in part.errors.items()}
            values.extend(part.values if isinstance(part, Column) else [math.nan] * part)
        return cls(first.measure, first.kind, values, details, errors, first.conditional)

    def value(self, position: int) -> float | None:
        return None if math.isnan(value := self.values[position]) else value

    def known(self) -> list[float]:
        return [value for value in self.values if not math.isnan(value)]
