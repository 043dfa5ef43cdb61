"""How far a judge's preferences can be trusted: position bias, consistency and length."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from statistics import fmean
from typing import Any

from llmdrift.notes import Note
from llmdrift.stats import paired

from .choices import FIRST, SECOND, TIE

Choices = tuple[str, str]
"""The judge's, with the baseline shown first, and then with the candidate shown first."""

_ALPHA = 0.05
_FEWEST_EACH_WAY = 5
_NEGLIGIBLE = 0.01
"""If so few of the pairs differ at all, not even a perfect judge could move the win rate."""


def share_won(choices: Choices) -> float:
    """The candidate's, over both orders. A judge that only follows position gives a half."""
    won = ({SECOND: 1, TIE: 0.5}.get(choices[0], 0), {FIRST: 1, TIE: 0.5}.get(choices[1], 0))
    return sum(won) / 2


@dataclass(frozen=True)
class Diagnosis:
    choices: Sequence[Choices]
    """Of the pairs that were judged."""
    longer_by: Sequence[int]
    """For each of those, the candidate's length minus the baseline's."""
    identical: int

    @property
    def shares(self) -> list[float]:
        return [share_won(choices) for choices in self.choices]

    @property
    def contradictions(self) -> int:
        return self.choices.count((FIRST, FIRST)) + self.choices.count((SECOND, SECOND))

    @property
    def agreements(self) -> int:
        """Pairs with the same winner in both orders."""
        return self.choices.count((FIRST, SECOND)) + self.choices.count((SECOND, FIRST))

    @property
    def position_p(self) -> float:
        """A sign test: by chance, a contradiction favours either place equally."""
        always = self.choices.count((FIRST, FIRST)), self.choices.count((SECOND, SECOND))
        return paired.mcnemar_p(*always)

    @property
    def first_rate(self) -> float | None:
        chosen = [choice for both in self.choices for choice in both if choice != TIE]
        return chosen.count(FIRST) / len(chosen) if chosen else None

    @property
    def longer_won(self) -> float | None:
        """Among the pairs that have a winner and differ in length."""
        both = zip(self.shares, self.longer_by, strict=True)
        won = [(share > 0.5) == (more > 0) for share, more in both if more and share != 0.5]
        return sum(won) / len(won) if won else None

    @property
    def length_balanced(self) -> float | None:
        """The win rate if each side were the longer equally often.

        None if one side is nearly always the longer, as length and side then cannot be parted.
        """
        both = list(zip(self.shares, self.longer_by, strict=True))
        longer = [share for share, more in both if more > 0]
        shorter = [share for share, more in both if more < 0]
        if min(len(longer), len(shorter)) < _FEWEST_EACH_WAY:
            return None
        level = [share for share, more in both if not more] + [0.5] * self.identical
        balanced = (fmean(longer) + fmean(shorter)) / 2
        return fmean([balanced] * (len(longer) + len(shorter)) + level)

    def invalid(self) -> Note | None:
        if not self._matters or self.contradictions <= len(self.choices) / 2:
            return None
        return Note(
            "judge_contradicts_itself",
            "The judge contradicted itself on {count:,} of {pairs:,} pairs when the replies "
            "changed places. Use a stronger --judge.",
            count=self.contradictions,
            pairs=len(self.choices),
        )

    def blind(self) -> Note | None:
        """A win rate of a half means "equally good" only if the judge can tell replies apart."""
        if not self._matters:
            return None
        if not self.agreements + self.contradictions:
            said = "The judge never picked a winner in both orders, so it may not see differences."
            return Note("judge_only_ties", said)
        by_chance = paired.mcnemar_p(self.agreements, self.contradictions) / 2 > _ALPHA
        if self.contradictions and (self.agreements < self.contradictions or by_chance):
            said = "The judge agreed with itself no more often than a coin would."
            return Note("judge_is_a_coin", said)
        return None

    def to_dict(self) -> dict[str, Any]:
        shares, n = self.shares, len(self.choices) + self.identical
        wins, losses = sum(s > 0.5 for s in shares), sum(s < 0.5 for s in shares)
        return {
            "win_rate": (sum(shares) + self.identical / 2) / n if n else None,
            "wins": wins,
            "losses": losses,
            "ties": n - wins - losses,
            "identical": self.identical,
            "judged": len(self.choices),
            "contradictions": self.contradictions,
            "first_position_rate": self.first_rate,
            "position_p_value": self.position_p,
            "longer_won": self.longer_won,
            "length_balanced_win_rate": self.length_balanced,
        }

    def findings(self) -> Iterator[Note]:
        counts = self.to_dict()
        same = " ({identical:,} identical)." if self.identical else "."
        tally = "The candidate won {wins:,}, lost {losses:,} and tied {ties:,}" + same
        yield Note("tally", tally, **{**counts, "identical": self.identical})
        if self.first_rate is not None:
            yield Note(
                "position_bias",
                "{bias}: the judge chose the first reply {rate:.0%} of the time, and contradicted "
                "itself on {contradictions:,} of {pairs:,} pairs.",
                bias="Position bias" if self.position_p <= _ALPHA else "No clear position bias",
                rate=self.first_rate,
                contradictions=self.contradictions,
                pairs=len(self.choices),
            )
        if self.longer_won is not None:
            rate = counts["length_balanced_win_rate"]
            template = "The longer reply won {share:.0%} of the time. " + (
                "Too few pairs go each way to part length from model."
                if rate is None
                else "Balanced for length, the candidate's win rate is {rate:.0%}."
            )
            yield Note("length_bias", template, share=self.longer_won, rate=rate)

    @property
    def _matters(self) -> bool:
        return len(self.choices) > _NEGLIGIBLE * (len(self.choices) + self.identical)
