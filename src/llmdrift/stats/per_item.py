"""Whether one item did worse, from its repeats. The test holds whenever the asking stops.

Each side's first score only picks the suspects, and only the later scores test them. Bonferroni's
correction over the suspects is then valid, for a stored side as for one that is asked again.
"""

import math
from collections.abc import Iterator, Sequence
from typing import Literal, NamedTuple

import numpy as np

from llmdrift.decision import Measure
from llmdrift.stats.column import Column, Positions
from llmdrift.stats.paired import Floats

Status = Literal["confirmed", "flaky", "unconfirmed"]

_LEAST_MOVE, _SURE_MOVE = 0.1, 0.5
"""As shares of the scale. Between the two, a move must stand out from the other items' noise."""
_DEVIATIONS = 3
_PRIOR = 3, 0.25
"""The Beta prior of how often a side repeats its first result. It affects only the power."""


class Tally(NamedTuple):
    """How many of a side's later scores repeat its first result, and how many the other side's."""

    same: int
    contrary: int


class Suspect(NamedTuple):
    """An item whose two first scores on one measure differ."""

    item: str
    measure: Measure
    before: Sequence[float]
    after: Sequence[float]
    """Each side's scores so far. A later one is NaN if asking again gave no score."""
    size: float
    """Of the first move, as a share of the scale."""

    @property
    def is_loss(self) -> bool:
        return self.measure.direction(self.after[0] - self.before[0]) == "regressed"

    def known(self) -> tuple[Sequence[float], Sequence[float]]:
        return _known(self.before), _known(self.after)

    def tallies(self) -> tuple[Tally, Tally]:
        """A later score counts for the first score that it is nearer to, or else the baseline's."""
        firsts = self.before[0], self.after[0]
        before, after = (_nearer(_known(side[1:]), *firsts) for side in (self.before, self.after))
        return Tally(*before), Tally(*after[::-1])

    def status(self, level: float) -> Status:
        """If the item did not move this way, the chance of `confirmed` is at most `level`.

        >>> Suspect("q1", Measure("accuracy"), [1] * 6, [0] * 6, size=1).status(0.005)
        'confirmed'
        >>> Suspect("q2", Measure("accuracy"), [1, 0, 1], [0, 0, 1], size=1).status(0.005)
        'flaky'
        """
        before, after = self.tallies()
        if p_value(before, after) <= level:
            return "confirmed"
        contrary = before.contrary + after.contrary
        is_flaky = contrary >= 2 and 3 * contrary >= before.same + after.same
        return "flaky" if is_flaky else "unconfirmed"

    def rounds_to_confirm(self, level: float, room: tuple[int, int]) -> int | None:
        """The fewest rounds that could confirm it. Each adds a score to each side with `room`."""
        tallies = list(zip(self.tallies(), room, strict=True))
        for rounds in range(1, max(room) + 1):
            hoped = (
                Tally(same + min(rounds, most), contrary) for (same, contrary), most in tallies
            )
            if p_value(*hoped) <= level:
                return rounds
        return None


def can_break(measure: Measure) -> bool:
    """Whether a reply has a score of its own on it, and one direction is worse."""
    return not measure.needs_both_sides and (measure.better != "neither" or measure.ungraded)


def suspects(before: Column, after: Column, ids: Sequence[str]) -> Iterator[Suspect]:
    """The items whose first scores differ by more than noise. For 0 and 1, that is any change."""
    measure, firsts = before.measure, np.array([_first_scores(before), _first_scores(after)])
    paired = np.flatnonzero(~np.isnan(firsts).any(axis=0))
    firsts = firsts[:, paired]
    if not (moves := np.round(firsts[1] - firsts[0], 12)).any():
        return
    # The bounds of an aggregate are those of the whole set's score.
    span = None if measure.aggregate else measure.span
    scale = span or max(float(np.ptp(firsts)), float(np.abs(firsts).mean()))
    sizes = np.abs(moves) / scale
    # Noise moves items both ways, so the quieter direction shows how large it is.
    noise = min(_noise(sizes * way) for way in (moves < 0, moves > 0))
    moved = sizes >= min(max(_DEVIATIONS * noise, _LEAST_MOVE), _SURE_MOVE) - 1e-9
    rows = paired[moved]
    scores = zip(_first_and_sure(before, rows), _first_and_sure(after, rows), strict=True)
    for row, sides, size in zip(rows.tolist(), scores, sizes[moved].tolist(), strict=True):
        yield Suspect(ids[row], measure, *sides, size)


def sure_scores(column: Column) -> Floats:
    """With NaN for a reply that the reader was unsure of, since a guess confirms nothing."""
    return np.where(column.unsure, np.nan, column.values)


def p_value(before: Tally, after: Tally) -> float:
    """One over an e-value: the likelihood that the sides differ, over the best if they do not.

    The ratio is at most a martingale under any rate that the sides share. By Ville's inequality it
    may therefore be looked at after every reply.

    >>> round(p_value(Tally(7, 0), Tally(4, 0)), 4)
    0.0013
    """
    if before.same * after.same <= before.contrary * after.contrary:
        return 1.0
    counts = before.same + after.contrary, before.contrary + after.same
    alike = sum(count * math.log(count / sum(counts)) for count in counts)
    return math.exp(min(0.0, alike - _log_likelihood(before) - _log_likelihood(after)))


def _noise(one_way: Floats) -> float:
    """The standard deviation of the moves, from those in one direction, without the outliers."""
    deviation = math.sqrt(2 * np.mean(one_way**2))
    usual = one_way[one_way <= _DEVIATIONS * deviation]
    return deviation if len(usual) == len(one_way) else _noise(usual)


def _log_likelihood(tally: Tally) -> float:
    def log_beta(a: float, b: float) -> float:
        return math.lgamma(a) + math.lgamma(b) - math.lgamma(a + b)

    return log_beta(_PRIOR[0] + tally.same, _PRIOR[1] + tally.contrary) - log_beta(*_PRIOR)


def _nearer(scores: Sequence[float], before: float, after: float) -> tuple[int, int]:
    moved = sum(round(abs(score - before) - abs(score - after), 12) > 0 for score in scores)
    return len(scores) - moved, moved


def _first_scores(column: Column) -> Floats:
    first = np.isnan(column.values).argmin(axis=1)
    scores: Floats = column.values[np.arange(len(first)), first]
    return scores


def _first_and_sure(column: Column, rows: Positions) -> Iterator[Sequence[float]]:
    values, sure = column.values[rows], sure_scores(column)[rows]
    first = np.arange(len(rows)), np.isnan(values).argmin(axis=1)
    sure[first] = values[first]
    distinct, of_row = np.unique(sure, axis=0, return_inverse=True)  # most rows are one of a few
    return map([*map(_known, distinct.tolist())].__getitem__, of_row.ravel().tolist())


def _known(scores: Sequence[float]) -> tuple[float, ...]:
    return tuple(score for score in scores if not math.isnan(score))
