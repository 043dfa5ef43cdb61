"""Scores that were lost, counted at their worst, and the verdicts that they rule out."""

from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np

from llmdrift.decision import ANY_VERDICT, Caveat, Evidence, Verdict
from llmdrift.decision.units import change, worded_change
from llmdrift.decision.verdict import SMALL_SHARE
from llmdrift.notes import Note
from llmdrift.stats import paired
from llmdrift.stats.column import row_means
from llmdrift.stats.tests import PairedTest

_COUNTS = "The candidate alone lost {candidate:,} item(s), and the baseline alone {baseline:,}. "
_LEANING = (
    "The difference in {name} could be anywhere from {lowest} to {highest}. Fix what failed or is "
    "missing, and ask again."
)
_UNBOUNDED = "A few items, such as a rare class, can move {name} far. Ask for them again."
_AT_WORST = "At their worst, the difference is from {lowest} to {highest}."


@dataclass(frozen=True)
class MissingDataBounds:
    baseline: int
    """Items on which the baseline lost more than the candidate."""
    candidate: int
    p_value: float
    """That the losses lean to one side by chance."""
    lowest: float
    """The difference if each lost score had been as far against the candidate as can be."""
    highest: float


def missing_data_bounds(test: PairedTest, delta: float) -> MissingDataBounds | None:
    """None if nothing was lost. `delta` is the difference on the items that have scores."""
    before, after, unpaired = test.before, test.after, test.design.unpaired
    if test.measure.needs_both_sides:  # one side's failure takes both scores
        gaps = [before.lost | after.lost] * 2
    else:  # an item that both sides lost whole says nothing about either
        seen = ~np.hstack([before.lost, after.lost]).all(axis=1, keepdims=True)
        gaps = [before.lost & seen, after.lost & seen]
    if not (gaps[0].any() or gaps[1].any() or any(unpaired)):
        return None
    known = np.concatenate([before.values.ravel(), after.values.ravel()])
    low, high = test.measure.bounds or (float(np.nanmin(known)), float(np.nanmax(known)))

    def difference(before_as: float, after_as: float) -> float:
        moves = row_means(np.where(gaps[1], after_as, after.values))
        moves -= row_means(np.where(gaps[0], before_as, before.values))
        total = np.nansum(moves) + sum(unpaired) * (after_as - before_as)
        mean = total / ((~np.isnan(moves)).sum() + sum(unpaired))
        # An aggregate is taken to shift as far as the mean of its items' scores does.
        return float(mean + round(delta - test.moves[test.items].mean(), 12))

    lean = after.lost.mean(axis=1) - before.lost.mean(axis=1)
    absent = np.repeat([-1.0, 1.0], unpaired)
    return MissingDataBounds(
        int((lean < 0).sum()) + unpaired.baseline,
        int((lean > 0).sum()) + unpaired.candidate,
        paired.permutation_p(np.append(paired.by_cluster(lean, test.design.clusters)[0], absent)),
        difference(high, low),
        difference(low, high),
    )


def caveats_of(bounds: MissingDataBounds, evidence: Evidence, alpha: float) -> Iterator[Caveat]:
    """Lost scores never excuse a regression on the others.

    If the candidate alone lost 45 of 500 items, a sign test says that the losses lean to one side.
    Had it got all 45 wrong, it would be 9 points down. That is past the margin, so it is `invalid`.
    """
    assert evidence.estimate
    delta, (low, high), margin = evidence.estimate.delta, evidence.estimate.ci, evidence.margin
    low, high = low + min(0, bounds.lowest - delta), high + max(0, bounds.highest - delta)
    leaning = bounds.p_value <= SMALL_SHARE * alpha
    values = {
        "name": evidence.name,
        "baseline": bounds.baseline,
        "candidate": bounds.candidate,
        "lowest": change(bounds.lowest, evidence.measure),
        "highest": worded_change(bounds.highest, evidence.measure),
    }
    past_margin = [end for end in (bounds.lowest, bounds.highest) if abs(end) > margin]
    if leaning and past_margin:
        bars: set[Verdict] = {"equivalent", "inconclusive"}
        if any(end * delta < 0 for end in past_margin):
            bars.add("improved")
        yield Caveat(Note("losses_lean", _COUNTS + _LEANING, **values), bars)
    at_worst = Note("losses_at_worst", _COUNTS + _AT_WORST, **values)
    if evidence.is_within_margin and not replace(evidence, interval=(low, high)).is_within_margin:
        yield Caveat(at_worst, {"equivalent", "improved", "changed"})
    elif leaning and low <= 0 <= high:
        yield Caveat(at_worst, {"improved"})
    elif evidence.is_within_margin and evidence.measure.aggregate:
        note = Note("losses_unbounded", _COUNTS + _UNBOUNDED, **values)
        yield Caveat(note, ANY_VERDICT - {"inconclusive"})
