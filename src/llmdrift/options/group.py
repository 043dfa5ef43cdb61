"""How an option is declared and checked."""

import math
from collections.abc import Mapping
from dataclasses import dataclass, field, fields
from typing import Any, ClassVar, NamedTuple, TypeVar

from llmdrift.errors import UsageError, suggest

T = TypeVar("T")


def option(default: T, help: str, **rules: Any) -> T:
    """Declares a flag and a keyword: `limit: int | None = option(None, "Items.", at_least=1)`.

    The rules are `choices`, `at_least`, `above` and `below`; `parse`, which reads text; `metavar`
    and `topic`, for `--help`; and `also`, the source text of another type that the keyword takes.
    """
    return field(default=default, metadata={"help": help, **rules})


def flag_of(name: str) -> str:
    return "--" + name.replace("_", "-")


@dataclass(frozen=True)
class OptionGroup:
    """Checks its fields against their rules."""

    topic: ClassVar[str] = "Options"
    """Its heading in `--help`, for each option that names no other."""

    def __post_init__(self) -> None:
        for declared in fields(self):
            value = getattr(self, declared.name)
            if isinstance(value, str) and "parse" in declared.metadata:
                object.__setattr__(self, declared.name, value := declared.metadata["parse"](value))
            for single in value if isinstance(value, tuple) else [value]:
                if single is not None:
                    _check(flag_of(declared.name), single, declared.metadata)


class Group(NamedTuple):
    """An option group, as one command takes it."""

    kind: type[OptionGroup]
    prefix: str = ""
    repeats: bool = False
    """True if each option may be given several times. The command gets the values by field."""


def given_options(options: OptionGroup) -> dict[str, Any]:
    """The options that differ from their defaults."""
    values = ((declared, getattr(options, declared.name)) for declared in fields(options))
    return {declared.name: value for declared, value in values if value != declared.default}


def _check(flag: str, value: Any, rules: Mapping[str, Any]) -> None:
    if "choices" in rules and value not in rules["choices"]:
        raise UsageError(f"{flag} cannot be '{value}'. {suggest(str(value), rules['choices'])}")
    if not rules.keys() & {"at_least", "above", "below"}:
        return
    if not isinstance(value, int | float) or not math.isfinite(value):
        raise UsageError(f"{flag} must be a number, not {value!r}.")
    if value < rules.get("at_least", -math.inf):
        raise UsageError(f"{flag} must be at least {rules['at_least']}, not {value}.")
    if value <= rules.get("above", -math.inf):
        raise UsageError(f"{flag} must be above {rules['above']}, not {value}.")
    if value >= rules.get("below", math.inf):
        raise UsageError(f"{flag} must be below {rules['below']}, not {value}.")
