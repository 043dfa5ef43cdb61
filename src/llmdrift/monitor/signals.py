"""What is tested in a study: each signal is one measure, as a series over the looks."""

from collections.abc import Callable, Collection, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from llmdrift.decision.policy import Share
from llmdrift.monitor import probe
from llmdrift.monitor.score_table import ANSWER, LENGTH, SCORE, ScoreTable, column_of, stacked
from llmdrift.monitor.snapshot import Direction
from llmdrift.scoring import Measure, StudyScores
from llmdrift.stats.changepoint import Values

SAME_ANSWERS = Measure("answers equal to the first", "neither")
LONGER = Measure("replies longer than the first", "neither")

Tables = Sequence[ScoreTable]


@dataclass(frozen=True)
class Signal:
    study: str
    measure: Measure
    values: Callable[[Tables], Values]
    falling_regresses: bool = False
    """For the answer rate: no answer is better than another, but any is better than none."""
    given_margin: float | None = None
    """`--margin`, where it applies."""

    def margin(self, baseline: float) -> float:
        measure, given = self.measure, self.given_margin
        if isinstance(given, Share):
            bounds = measure.bounds
            return given * (bounds[1] - bounds[0] if bounds else abs(baseline))
        if given is not None:
            return given
        return (measure.margin or 0) * (abs(baseline) if measure.relative else 1)

    def direction(self, delta: float) -> Direction:
        if self.falling_regresses and delta < 0:
            return "regressed"
        return self.measure.direction(delta)


def signals_of(now: StudyScores, margin: float | None, usage: Collection[str]) -> Iterator[Signal]:
    """The score, the checks and any `usage`; without references, the answers and lengths too."""
    study = now.study
    if study.name == probe.NAME:
        yield Signal(study.name, probe.MEASURE, _distances)
        return
    main = now.main.fitted_to(each.value for each in now.scored if each.value is not None)

    def signal(measure: Measure, values: Callable[[Tables], Values]) -> Signal:
        applies = measure is main or margin_applies(margin, main, measure)
        return Signal(study.name, measure, values, given_margin=margin if applies else None)

    silence = study.open_ended and study.spec.better is None and main.better == "neither"
    score = signal(main, partial(stacked, column=SCORE))
    yield replace(score, falling_regresses=silence)
    for name, column in now.columns.items():
        if name != main.name and (name in usage or column.measure.gates):
            measure = column.fitted().measure
            yield signal(measure, partial(stacked, column=column_of(name)))
    if study.open_ended:
        yield signal(SAME_ANSWERS, partial(_against_first, ANSWER, np.equal))
        yield signal(LONGER, partial(_against_first, LENGTH, np.greater))


def margin_applies(margin: float | None, main: Measure, other: Measure) -> bool:
    """A share suits any measure. A number suits those on the scale of the study's score."""
    same_scale = other.bounds and (other.unit, other.bounds) == (main.unit, main.bounds)
    return isinstance(margin, Share) or bool(same_scale)


def _distances(tables: Tables) -> Values:
    return probe.distances(stacked(tables, probe.TOKENS), stacked(tables, probe.LOGPROBS))


def _against_first(column: str, holds: np.ufunc, tables: Tables) -> Values:
    """An item's very first reply is the yardstick, so it is no observation itself."""
    values = stacked(tables, column)
    looks, items, repeats = values.shape
    by_item = values.transpose(1, 0, 2).reshape(items, -1)
    first = np.arange(items), np.isnan(by_item).argmin(axis=1)
    found = np.where(np.isnan(by_item), np.nan, holds(by_item, by_item[first][:, None]))
    found[first] = np.nan
    return found.reshape(items, looks, repeats).transpose(1, 0, 2)
