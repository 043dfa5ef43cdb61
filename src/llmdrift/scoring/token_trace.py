"""What a token-level metric found in its worst items, for a report to colour."""

from collections.abc import Sequence
from dataclasses import dataclass

from llmdrift.scoring.pair_metric import PairSummary


@dataclass(frozen=True, slots=True)
class TracedToken:
    text: str
    """Empty for a token that is only part of a character: the last part holds it."""
    kl: float
    instead: str | None
    """The candidate's likeliest token, where that is not the baseline's."""


@dataclass(frozen=True)
class TokenTrace:
    item_id: str
    repeat: int
    kl: float
    tokens: Sequence[TracedToken]
    """The baseline's reply, with the token that ended it."""


@dataclass(frozen=True)
class TracedSummary(PairSummary):
    traces: Sequence[TokenTrace] = ()
    """The worst first. They hold replies, so they are no part of `--json`."""
