"""Compares the two sides on each measure, whatever its scale."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import chain
from typing import Literal

import numpy as np
from numpy.typing import NDArray

from llmdrift.comparison.clusters import clusters_of
from llmdrift.comparison.differences import PairedTest, Positions, Slices, slices_of
from llmdrift.comparison.findings import MeasureComparison
from llmdrift.comparison.losses import Grid, Unpaired, losses_of
from llmdrift.errors import UsageError
from llmdrift.options.verdict import DEFAULT_MARGIN, Share, VerdictOptions
from llmdrift.scoring import Measure, PairMetric, StudyScores
from llmdrift.stats import paired
from llmdrift.stats.paired import Clusters, Floats
from llmdrift.stats.summary import summary_of

Kind = Literal["score", "check", "also", "usage"]
_NEAR_WORST = 0.1


@dataclass(frozen=True)
class Measured:
    measure: Measure
    kind: Kind
    before: Grid
    after: Grid


@dataclass(frozen=True)
class Measures:
    """Two sides' scores on the same items."""

    baseline: StudyScores
    candidate: StudyScores
    options: VerdictOptions
    seed: int = 0
    unpaired: Unpaired = Unpaired()

    @cached_property
    def clusters(self) -> Clusters | None:
        study, scored = self.baseline.study, self.baseline.scored
        firsts = scored[:: len(scored) // len(study.items)]
        return clusters_of(study, [each.attempt.exchanges[-1].prompt for each in firsts])

    @cached_property
    def main(self) -> Measured:
        before, after = _main_grid(self.baseline), _main_grid(self.candidate)
        return _fitted(self.baseline.main, "score", before, after)

    @cached_property
    def paired_positions(self) -> Positions:
        """Of the items that have the main score on both sides."""
        return np.flatnonzero(~np.isnan(self.main.after.means() - self.main.before.means()))

    def further(self) -> Iterator[Measured]:
        for name, column in {**self.candidate.columns, **self.baseline.columns}.items():
            grids = (_column_grid(side, name) for side in (self.baseline, self.candidate))
            yield _fitted(column.measure, column.kind, *grids)

    def test_of(self, measure: Measure) -> PairedTest:
        return PairedTest(self.options.alpha, measure.better, self.seed, self.clusters, measure)

    def compare(self, measured: Measured) -> MeasureComparison:
        measure, test = measured.measure, self.test_of(measured.measure)
        before, after = measured.before.means(), measured.after.means()
        sides = {"baseline": measured.before.values, "candidate": measured.after.values}
        result = MeasureComparison(
            measure, measured.kind, sides={side: summary_of(v) for side, v in sides.items()}
        )
        if not len(both := np.flatnonzero(~np.isnan(after - before))):
            return result
        found = test.only(both).of_scores(measure.name, before[both], after[both])
        result = replace(result, difference=found, margin=self.margin(measured, found.baseline))
        if measured.kind != "score" and not measure.gates:
            return result
        grids = measured.before, measured.after
        return replace(
            result,
            losses=losses_of(*grids, measure.bounds, self._unpaired(measured), self.clusters),
            at_worst=all(self._at_worst(side[both], measure) for side in (before, after)),
            slices=test.by_slice(before, after, self._slices),
        )

    def margin(self, measured: Measured, baseline: float) -> float:
        """A margin in the score's unit also serves the other measures on the same scale."""
        measure, main, given = measured.measure, self.main.measure, self.options.margin
        scale = measure.bounds[1] - measure.bounds[0] if measure.bounds else abs(baseline)
        if isinstance(given, Share) and given is not DEFAULT_MARGIN:
            return given * scale
        same_scale = measure.bounds and (measure.unit, measure.bounds) == (main.unit, main.bounds)
        if given is not DEFAULT_MARGIN and (measured.kind == "score" or same_scale):
            check_margin(given, measure)
            return given
        if measure.margin is None:
            return DEFAULT_MARGIN * scale
        return measure.margin * (abs(baseline) if measure.relative else 1)

    @property
    def rate_margin(self) -> float:
        """For a share of items, such as those on which a field differs."""
        return self.margin(replace(self.main, measure=Measure("share"), kind="also"), 1)

    def _unpaired(self, measured: Measured) -> Unpaired:
        """A metric of pairs scores both sides or neither, so what it lost is unknown on both."""
        if measured.kind == "check" or not isinstance(self.baseline.metric, PairMetric):
            return self.unpaired
        failed = [_failed_requests(side).all(axis=1) for side in (self.baseline, self.candidate)]
        alone = int((failed[0] & ~failed[1]).sum()), int((failed[1] & ~failed[0]).sum())
        unscored = int((measured.after.lost.all(axis=1) & ~failed[0] & ~failed[1]).sum())
        return Unpaired(
            self.unpaired.baseline + alone[0] + unscored // 2,
            self.unpaired.candidate + alone[1] + (unscored + 1) // 2,
        )

    @cached_property
    def _slices(self) -> Slices:
        return slices_of(self.baseline.study.items, self.baseline.study.spec.slices)

    def _at_worst(self, scores: Floats, measure: Measure) -> bool:
        """So close to the worst score that no fall from there could fail a gate."""
        if measure.worst is None or measure.best is None:
            return False
        gained = (scores - measure.worst) / (measure.best - measure.worst)
        too_few = np.count_nonzero(gained) < paired.fewest_moves(self.options.alpha)
        return bool(gained.mean() <= (_NEAR_WORST if too_few else DEFAULT_MARGIN))


def check_margin(margin: float, measure: Measure) -> None:
    if measure.bounds is None:
        return
    span = measure.bounds[1] - measure.bounds[0]
    if margin >= (1 if isinstance(margin, Share) else span):
        raise UsageError(
            f"--margin must be below the whole range of {measure.name}, or every model would "
            f"pass. For 3% of the range, write 3% or {0.03 * span:g}."
        )


def _fitted(measure: Measure, kind: Kind, before: Grid, after: Grid) -> Measured:
    values = chain(before.values.flat, after.values.flat)
    return Measured(measure.fitted_to(values), kind, before, after)


def _failed_requests(scores: StudyScores) -> NDArray[np.bool_]:
    failed = (any(e.reply.error is not None for e in s.attempt.exchanges) for s in scores.scored)
    return np.fromiter(failed, bool).reshape(len(scores.study.items), -1)


def _main_grid(scores: StudyScores) -> Grid:
    scored, shape = scores.scored, (len(scores.study.items), -1)
    values = np.fromiter((np.nan if s.value is None else s.value for s in scored), float)
    lost = np.isnan(values)
    if scores.metric.conditional:
        lost &= np.fromiter((each.outcome != "ok" for each in scored), bool)
    return Grid(values.reshape(shape), lost.reshape(shape))


def _column_grid(scores: StudyScores, name: str) -> Grid:
    column, shape = scores.columns.get(name), (len(scores.study.items), -1)
    values = np.asarray(column.values) if column else np.full(len(scores.scored), np.nan)
    lost = np.isnan(values)
    if column and column.conditional:
        failed = np.fromiter((each.outcome == "error" for each in scores.scored), bool)
        failed[list(column.errors)] = True
        lost &= failed
    return Grid(values.reshape(shape), lost.reshape(shape))
