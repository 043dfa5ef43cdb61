"""How a difference becomes a verdict."""

from dataclasses import dataclass
from typing import Literal

from llmdrift.options.group import OptionGroup, option

FailOn = Literal["regression", "change", "slice", "inconclusive", "seconds", "reply_tokens", "cost"]


@dataclass(frozen=True)
class VerdictOptions(OptionGroup):
    """How a difference becomes a verdict."""

    margin: float = option(
        0.03, "Differences within this are equivalent; 0.03 is 3 points.", at_least=0, below=1
    )
    alpha: float = option(0.05, "Accepted rate of false alarms.", above=0, below=0.5)
    max_errors: float = option(
        0.1, "Share of items lost to errors past which the result is invalid.", at_least=0, below=1
    )
    early_stop: bool = option(False, "Ask in random order, and stop once the verdict is clear.")
