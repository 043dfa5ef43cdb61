"""Turns an option group into flags, so that each option is declared once."""

import inspect
import json
from collections.abc import Callable, Iterator, Mapping
from dataclasses import Field, dataclass, fields
from functools import wraps
from typing import Annotated, Any, get_args, get_origin, get_type_hints

import typer

from llmdrift.errors import UsageError
from llmdrift.options import OptionGroup, flag_of

AsJson = Annotated[bool, typer.Option("--json", help="Print one JSON object.")]
ShowSensitive = Annotated[
    bool, typer.Option("--show-sensitive", help="Show sensitive prompts and replies.")
]


@dataclass(frozen=True)
class Prefixed:
    """Annotates a group whose flags take a prefix. The command's help must mention them."""

    prefix: str


def with_option_groups(command: Callable[..., None]) -> Callable[..., None]:
    """Replaces each parameter whose type is an `OptionGroup` by one flag for each field."""
    hints = get_type_hints(command, include_extras=True)
    own = inspect.signature(command).parameters
    groups: dict[str, tuple[type[OptionGroup], str]] = {}
    parameters: list[inspect.Parameter] = []
    for name, parameter in own.items():
        kind, *marks = (
            get_args(hints[name]) if get_origin(hints[name]) is Annotated else [hints[name]]
        )
        if isinstance(kind, type) and issubclass(kind, OptionGroup):
            groups[name] = (kind, marks[0].prefix if marks else "")
            taken = {each.name for each in parameters}  # two groups may share a flag
            parameters += [each for each in _flags(*groups[name]) if each.name not in taken]
        else:
            parameters.append(parameter.replace(kind=inspect.Parameter.KEYWORD_ONLY))

    @wraps(command)
    def expanded(**given: Any) -> None:
        built = {
            name: group(**{f.name: _parse(f, given[prefix + f.name]) for f in fields(group)})
            for name, (group, prefix) in groups.items()
        }
        command(**{name: built[name] if name in built else given[name] for name in own})

    expanded.__signature__ = inspect.Signature(parameters)  # type: ignore[attr-defined]
    expanded.__annotations__ = {each.name: each.annotation for each in parameters}
    return expanded


def _flags(group: type[OptionGroup], prefix: str) -> Iterator[inspect.Parameter]:
    hints = get_type_hints(group)
    for declared in fields(group):
        rules = declared.metadata
        flag = typer.Option(
            flag_of(prefix + declared.name),
            help=rules["help"],
            metavar=rules.get("metavar") or "|".join(rules.get("choices", ())) or None,
            hidden=bool(prefix),
        )
        yield inspect.Parameter(
            prefix + declared.name,
            inspect.Parameter.KEYWORD_ONLY,
            default=None if declared.default == () else declared.default,
            annotation=Annotated[_flag_type(declared, hints[declared.name]), flag],
        )


def _flag_type(declared: Field[Any], hint: Any) -> Any:
    if declared.default == ():
        return list[str] | None
    if "choices" in declared.metadata or declared.metadata.get("metavar") == "JSON":
        return str | None
    return hint


def _parse(declared: Field[Any], value: Any) -> Any:
    if declared.default == ():
        return tuple(value or ())
    if value is None or declared.metadata.get("metavar") != "JSON":
        return value
    try:
        parsed = json.loads(value)
    except ValueError:
        parsed = None
    if not isinstance(parsed, dict):
        raise UsageError(
            f"{flag_of(declared.name)} takes a JSON object, such as '{{\"top_p\": 0.9}}'."
        )
    return parsed


def print_json(result: Mapping[str, Any]) -> None:
    print(json.dumps(result, indent=2, allow_nan=False))
