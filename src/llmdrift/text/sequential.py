"""The text test in a form that stays valid however often it is looked at.

A gambler bets on each item's side, as guessed from the earlier items. If nothing changed the game
is fair, so the wealth ever reaches 1/alpha with a chance of at most alpha (Ville's inequality).
"""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from llmdrift.stats.anytime import AnytimeTest
from llmdrift.text.arrays import Floats, Ints, run_lengths, run_starts, run_sums
from llmdrift.text.cases import Sample, in_batches, swappable
from llmdrift.text.compare import right_guesses
from llmdrift.text.guessing import Guesser
from llmdrift.text.movement import EXCESSES, Movement
from llmdrift.text.records import SIZE_MARGIN, Case, TextComparison

_STAKES = np.array([0.05, 0.1, 0.2, 0.4, 0.8, 1.6])
_LARGEST_BET = 0.95


class SequentialTest:
    """Takes cases in random order. `margin` is a share of the items."""

    def __init__(self, margin: float = 0.03, share: float = 1) -> None:
        self.margin = margin
        self._share = share
        self._guesser = Guesser()
        self._log_wealth: Floats | float = 0.0
        self._best = 0.0
        self._size = AnytimeTest()
        self._excesses = [AnytimeTest() for _ in range(EXCESSES)]

    def add(self, cases: Sequence[Case], clusters: Sequence[int] | None = None) -> None:
        """Takes whole clusters."""
        members = np.arange(len(cases)) if clusters is None else np.asarray(clusters, np.int64)
        if not cases:
            return
        movement, right = Movement(cases), np.zeros(len(cases))
        order = np.argsort(members, kind="stable")
        last = None
        for couples in in_batches(
            cases, (c for c in swappable(cases, order.tolist()) if c.differs)
        ):
            sample = Sample(cases, couples, None if clusters is None else members)
            guesses = self._guesser.guess(sample.batch.all_views, sample.groups)
            guesses[members[sample.cases] == last] = 0  # its first part was learnt from already
            last = members[couples[-1].case]
            self._bet(guesses, sample.groups)
            right += right_guesses(guesses, sample, cases)
            movement.add(sample.couples, sample.batch)
        movement.add_left_over()
        starts = run_starts(members[order])
        tests = (self._size, *self._excesses)
        for test, values in zip(tests, (right, *movement.excesses), strict=True):
            means = run_sums(values[order], starts) / run_lengths(starts, len(cases))
            test.add(means.round(3))

    @property
    def p_value(self) -> float:
        """For no change, allowing for the share of alpha that this test has."""
        return float(np.clip(np.exp(-self._best) / self._share, 1e-300, 1))

    def within_margin(self, alpha: float) -> bool:
        alike = self._size.interval(alpha)[1] < max(SIZE_MARGIN, self.margin)
        return alike and self._moved_at_most(alpha) < self.margin and self.p_value > alpha

    def applied_to(self, fixed: TextComparison) -> TextComparison:
        """A fixed-size test of the same cases would be too sure of itself after all those looks."""
        low, high = self._size.interval(fixed.alpha)
        listed = fixed.differences if self.p_value <= fixed.alpha else ()
        return replace(
            fixed,
            p_value=self.p_value,
            size=max(0.0, min(max(fixed.size, low), high)),
            ci=(max(0.0, low), max(0.0, high)),
            moved_at_most=self._moved_at_most(fixed.alpha),
            moved_margin=self.margin,
            differences=[replace(d, p_adjusted=max(d.p_adjusted, self.p_value)) for d in listed],
        )

    def _moved_at_most(self, alpha: float) -> float:
        return max(test.interval(alpha)[1] for test in self._excesses)

    def _bet(self, guesses: Floats, groups: Ints) -> None:
        """Half of the money follows the vote; the rest is spread over the single views."""
        starts = run_starts(groups)
        joint = run_sums(guesses, starts) / np.sqrt(run_lengths(starts, len(groups)))[:, None]
        gains = np.log1p(_LARGEST_BET * np.tanh(joint[:, :, None] * _STAKES))
        self._log_wealth = wealth = self._log_wealth + gains.sum(axis=0)
        views = len(wealth) - 1
        shares = np.array([0.5, *[0.5 / views] * views])[:, None] / len(_STAKES)
        self._best = max(self._best, float(np.logaddexp.reduce(wealth + np.log(shares), None)))
