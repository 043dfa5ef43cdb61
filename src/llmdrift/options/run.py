"""How a run is made, and what it may spend."""

from dataclasses import dataclass

from llmdrift.options.group import OptionGroup, option


@dataclass(frozen=True)
class RunOptions(OptionGroup):
    """How a run is made and found again."""

    topic = "Runs"

    repeats: int | None = option(None, "Ask each item this many times.", at_least=1)
    label: str | None = option(None, "A name to find the run by, as run:LABEL.")
    resume: str | None = option(None, "Finish this stored run.", metavar="RUN")


@dataclass(frozen=True)
class BudgetOptions(OptionGroup):
    """What one command may spend. Reaching a cap stops it, resumably."""

    topic = "Prices and caps"

    price_in: float | None = option(None, "Price of a million prompt tokens.", at_least=0)
    price_out: float | None = option(None, "Price of a million reply tokens.", at_least=0)
    max_requests: int | None = option(None, "Stop after this many requests.", at_least=1)
    max_total_tokens: int | None = option(None, "Stop at this many tokens.", at_least=1)
    max_cost: float | None = option(None, "Stop at this cost. Needs the prices.", above=0)
    judge_price_in: float | None = option(None, "The judge's, if it differs.", at_least=0)
    judge_price_out: float | None = option(None, "The judge's, if it differs.", at_least=0)
