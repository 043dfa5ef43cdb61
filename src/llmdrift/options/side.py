"""What sets one side of a comparison apart, beside how its model is asked."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, fields
from typing import Any

from llmdrift.errors import UsageError
from llmdrift.options.group import flag_of, option
from llmdrift.options.model import ModelOptions


@dataclass(frozen=True)
class SideOptions(ModelOptions):
    """All that takes the prefix `baseline_` or `candidate_`."""

    template: str | None = option(None, "This side's prompt, built from columns.")
    price_in: float | None = option(None, "Price of a million prompt tokens.", at_least=0)
    price_out: float | None = option(None, "Price of a million reply tokens.", at_least=0)


def for_each_candidate(given: Mapping[str, Sequence[Any]], models: int) -> list[SideOptions]:
    """An option has one value for all candidates, or one for each. One model serves them all."""
    repeatable = {declared.name for declared in fields(SideOptions) if declared.default == ()}
    single = {name: values for name, values in given.items() if name not in repeatable}
    count = max([models, *map(len, single.values())])
    for name, values in single.items():
        if len(values) > 1 and (len(values) != count or models not in (1, count)):
            candidates = models if models > 1 else count
            raise UsageError(
                f"{flag_of('candidate_' + name)} is given {len(values)} times for {candidates} "
                "candidates. Give it once, or once for each."
            )
    shared: dict[str, Any] = {name: tuple(given[name]) for name in repeatable & given.keys()}
    return [
        SideOptions(**shared, **{name: v[at % len(v)] for name, v in single.items() if v})
        for at in range(count)
    ]
