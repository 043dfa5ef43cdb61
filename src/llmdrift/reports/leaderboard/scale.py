"""The figure that a column shows, on that measure's own scale."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import chain
from statistics import fmean
from typing import NamedTuple, Self

from llmdrift.comparison.texts import reply_text
from llmdrift.decision import RATE
from llmdrift.decision.units import amount
from llmdrift.reports.leaderboard.measurement import Measurement
from llmdrift.scoring import Measure
from llmdrift.stats import mean_interval

_WORDS = Measure("words a reply", "neither", "words", bounds=None)


class Estimate(NamedTuple):
    value: float
    ci: tuple[float, float]


@dataclass(frozen=True)
class Scale:
    measure: Measure

    @classmethod
    def of(cls, column: Sequence[Measurement]) -> Self:
        if column[0].is_free_text:
            return cls(_WORDS)
        values = chain.from_iterable(each.scores.item_values for each in column)
        return cls(column[0].scores.main.fitted_to(values))

    def estimate(self, each: Measurement) -> Estimate:
        values = _words(each) if each.is_free_text else each.scores.item_values
        return Estimate(fmean(values), mean_interval(values, bounds=self.measure.bounds))

    def text(self, value: float) -> str:
        return amount(value, self.measure)

    @property
    def unit(self) -> str:
        return "" if self.measure.unit == RATE else self.measure.unit

    def interval(self, ci: Sequence[float]) -> str:
        return " to ".join(self.text(end).removesuffix("%") for end in ci)

    def share(self, value: float) -> float | None:
        """Of the way from the lower bound to the upper, if there are bounds."""
        if (bounds := self.measure.bounds) is None:
            return None
        return min(1.0, max(0.0, (value - bounds[0]) / (bounds[1] - bounds[0])))


def _words(each: Measurement) -> list[float]:
    replied = ([s for s in item if s.outcome != "error"] for item in each.scores.by_item())
    return [fmean(len(reply_text(s.attempt).split()) for s in item) for item in replied if item]
