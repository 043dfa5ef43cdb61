"""How a model is watched."""

from dataclasses import dataclass

from llmdrift.options.group import OptionGroup, option


@dataclass(frozen=True)
class WatchOptions(OptionGroup):
    """How a model is watched."""

    alpha: float = option(0.05, "Chance of any false alarm, over all looks.", above=0, below=0.5)
    probe: bool = option(False, "Also track log-probabilities, at one output token a request.")
    webhook: str | None = option(
        None, "POST alarms and notices here. Default: LLMDRIFT_WEBHOOK.", metavar="URL"
    )
