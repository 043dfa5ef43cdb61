"""Turns an option group into flags, so that each option is declared once."""

import inspect
import json
from collections.abc import Callable, Iterator, Mapping
from dataclasses import Field, dataclass, fields
from functools import wraps
from types import GenericAlias, NoneType
from typing import Annotated, Any, get_args, get_origin, get_type_hints

import typer

from llmdrift.cli.help import OUTPUT
from llmdrift.errors import UsageError
from llmdrift.options import OptionGroup, flag_of

AsJson = Annotated[
    bool, typer.Option("--json", help="Print one JSON object.", rich_help_panel=OUTPUT)
]
ShowSensitive = Annotated[
    bool,
    typer.Option(
        "--show-sensitive", help="Show sensitive prompts and replies.", rich_help_panel=OUTPUT
    ),
]


@dataclass(frozen=True)
class Prefixed:
    """Annotates a group whose flags take a prefix. The command's help must mention them."""

    prefix: str
    each_of: type[OptionGroup] | None = None
    """A group whose flags all repeat. The command gets the given values, by field."""


def with_option_groups(command: Callable[..., None]) -> Callable[..., None]:
    """Replaces each parameter whose type is an `OptionGroup` by one flag for each field."""
    hints, own = get_type_hints(command, include_extras=True), inspect.signature(command).parameters
    groups: dict[str, tuple[type[OptionGroup], Prefixed]] = {}
    parameters: dict[str, inspect.Parameter] = {}
    for name, parameter in own.items():
        kind, *marks = (
            get_args(hints[name]) if get_origin(hints[name]) is Annotated else [hints[name]]
        )
        mark = next((given for given in marks if isinstance(given, Prefixed)), Prefixed(""))
        if mark.each_of or (isinstance(kind, type) and issubclass(kind, OptionGroup)):
            groups[name] = mark.each_of or kind, mark
            for flag in _flags(*groups[name]):
                parameters.setdefault(flag.name, flag)  # two groups may share a flag
        else:
            parameters[name] = parameter.replace(kind=inspect.Parameter.KEYWORD_ONLY)

    @wraps(command)
    def expanded(**given: Any) -> None:
        command(**{n: _built(*groups[n], given) if n in groups else given[n] for n in own})

    expanded.__signature__ = inspect.Signature(list(parameters.values()))  # type: ignore[attr-defined]
    expanded.__annotations__ = {name: flag.annotation for name, flag in parameters.items()}
    return expanded


def _built(group: type[OptionGroup], mark: Prefixed, given: Mapping[str, Any]) -> object:
    values = {f: v for f in fields(group) if (v := given[mark.prefix + f.name]) not in (None, [])}
    if mark.each_of:
        listed = {f: v if isinstance(v, list) else [v] for f, v in values.items() if v is not False}
        return {f.name: [_parse(f, one) for one in v] for f, v in listed.items()}
    return group(
        **{f.name: tuple(v) if f.default == () else _parse(f, v) for f, v in values.items()}
    )


def _flags(group: type[OptionGroup], mark: Prefixed) -> Iterator[inspect.Parameter]:
    hints = get_type_hints(group)
    for declared in fields(group):
        rules, kind = declared.metadata, _flag_type(declared, hints[declared.name])
        flag = typer.Option(
            flag_of(mark.prefix + declared.name),
            help=rules["help"],
            metavar=rules.get("metavar") or "|".join(rules.get("choices", ())) or None,
            hidden=bool(mark.prefix),
            rich_help_panel=rules.get("topic", group.topic),
        )
        repeats = declared.default == () or (mark.each_of and kind is not bool)
        yield inspect.Parameter(
            mark.prefix + declared.name,
            inspect.Parameter.KEYWORD_ONLY,
            default=None if repeats or "parse" in rules else declared.default,
            annotation=Annotated[(GenericAlias(list, kind) if repeats else kind) | None, flag],
        )


def _flag_type(declared: Field[Any], hint: Any) -> Any:
    """The type that Typer parses one value as."""
    rules = declared.metadata
    if (
        declared.default == ()
        or rules.keys() & {"choices", "parse"}
        or rules.get("metavar") == "JSON"
    ):
        return str
    return next((kind for kind in get_args(hint) if kind is not NoneType), hint)


def _parse(declared: Field[Any], value: Any) -> Any:
    if declared.metadata.get("metavar") != "JSON":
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
