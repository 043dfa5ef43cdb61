"""The scale that people label on, and the scorer's scores on that scale."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from llmdrift.decision import RATE, Measure
from llmdrift.errors import UsageError
from llmdrift.stats.column import Column
from llmdrift.stats.paired import Floats

Columns = tuple[Column, Column]
"""The baseline's, and the candidate's."""

_WIN_RATE = Measure("win rate", zero_sum=True)
_ANY_SCORE = Measure("labelled score", unit="", bounds=None)
_MOST_GRADES = 11


class Scales(NamedTuple):
    """For the two forms of a label: a score for each reply, or the winner of the two."""

    scores: Measure
    winners: Measure

    @classmethod
    def of(cls, scorer: Measure) -> "Scales":
        """No person can give one reply a win rate, an answer rate or an F1."""
        if scorer.distance:
            raise UsageError(f"{scorer.name} is a distance, so there are no two replies to label.")
        is_of_one_reply = not (scorer.zero_sum or scorer.ungraded or scorer.aggregate)
        return cls(
            scorer if is_of_one_reply else _ANY_SCORE, scorer if scorer.zero_sum else _WIN_RATE
        )


def grades_of(scores: Columns) -> list[int]:
    """The few scores that a person could choose from. With none, the sheet asks for a winner."""
    measure = Scales.of(scores[0].measure).scores
    if not measure.bounds or any(bound % 1 for bound in measure.bounds):
        return []
    if measure.unit == RATE and any((column.known() % 1).any() for column in scores):
        return []
    grades = range(int(measure.bounds[0]), int(measure.bounds[1]) + 1)
    return list(grades) if len(grades) <= _MOST_GRADES else []


def share_won(before: Floats, after: Floats, measure: Measure) -> Floats:
    """The candidate's share: 1 where its score is better, and a half for a tie."""
    sign = np.sign(np.round(after - before, 12))
    won: Floats = (1 + (-sign if measure.better == "lower" else sign)) / 2
    return won


def on_scale(scale: Measure, scores: Columns) -> Columns:
    """The scorer's columns, as it would have labelled the items."""
    before, after = scores
    if scale.zero_sum and not before.measure.zero_sum:
        won = share_won(before.means(), after.means(), before.measure)[:, None]
        lost = np.isnan(won) & np.hstack([before.lost, after.lost]).any(axis=1, keepdims=True)
        return Column(scale, "score", 1 - won, lost), Column(scale, "score", won, lost)
    # The labels settle what the reader was unsure of.
    return replace(before, measure=scale, doubts={}), replace(after, measure=scale, doubts={})


def label_columns(scale: Measure, values: Floats) -> Columns:
    """`values` has a row for each item and a cell for each side. An empty cell is not lost."""
    scale = scale.fitted_to(values.flat) if scale is _ANY_SCORE else scale
    none_lost = np.zeros((len(values), 1), bool)
    before, after = (Column(scale, "score", side[:, None], none_lost) for side in values.T)
    return before, after
