"""Turns an option group into flags, so that each option is declared once."""

import inspect
import json
from collections.abc import Callable, Iterator, Mapping
from dataclasses import Field, fields
from functools import partial, wraps
from itertools import chain
from operator import itemgetter
from types import GenericAlias, NoneType
from typing import Annotated, Any, get_args, get_origin, get_type_hints

import typer

from llmdrift.cli.help import OUTPUT
from llmdrift.errors import UsageError
from llmdrift.options import OptionGroup, PlanOptions, flag_of
from llmdrift.options.group import Group

AsJson = Annotated[
    bool, typer.Option("--json", help="Print one JSON object.", rich_help_panel=OUTPUT)
]
ShowSensitive = Annotated[
    bool,
    typer.Option(
        "--show-sensitive", help="Show sensitive prompts and replies.", rich_help_panel=OUTPUT
    ),
]


def with_option_groups(command: Callable[..., None]) -> Callable[..., None]:
    """Replaces each parameter whose type is an `OptionGroup` by one flag for each field.

    A parameter `Annotated[PlanOptions, RUN_GROUPS]` is replaced by the flags of all those groups.
    """
    hints, own = get_type_hints(command, include_extras=True), inspect.signature(command).parameters
    builders: dict[str, Callable[[Mapping[str, Any]], object]] = {}
    parameters: dict[str, inspect.Parameter] = {}
    for name, parameter in own.items():
        kind, *marks = (
            get_args(hints[name]) if get_origin(hints[name]) is Annotated else [hints[name]]
        )
        if kind is PlanOptions:
            groups, builders[name] = marks[0].values(), partial(_plan_options, marks[0])
        elif isinstance(kind, type) and issubclass(kind, OptionGroup):
            groups, builders[name] = [Group(kind)], partial(_built, Group(kind))
        else:
            groups, builders[name] = [], itemgetter(name)
            parameters[name] = parameter.replace(kind=inspect.Parameter.KEYWORD_ONLY)
        for flag in chain.from_iterable(map(_flags, groups)):
            parameters.setdefault(flag.name, flag)  # two groups may share a flag

    @wraps(command)
    def expanded(**given: Any) -> None:
        command(**{name: build(given) for name, build in builders.items()})

    expanded.__signature__ = inspect.Signature(list(parameters.values()))  # type: ignore[attr-defined]
    expanded.__annotations__ = {name: flag.annotation for name, flag in parameters.items()}
    return expanded


def _plan_options(groups: Mapping[str, Group], given: Mapping[str, Any]) -> PlanOptions:
    return PlanOptions(**{name: _built(group, given) for name, group in groups.items()})


def _built(group: Group, given: Mapping[str, Any]) -> Any:
    flagged = {declared: given[group.prefix + declared.name] for declared in fields(group.kind)}
    values = {declared: value for declared, value in flagged.items() if value not in (None, [])}
    if group.repeats:
        listed = {f: v if isinstance(v, list) else [v] for f, v in values.items() if v is not False}
        return {f.name: [_parse(f, one) for one in v] for f, v in listed.items()}
    return group.kind(
        **{f.name: tuple(v) if f.default == () else _parse(f, v) for f, v in values.items()}
    )


def _flags(group: Group) -> Iterator[inspect.Parameter]:
    hints = get_type_hints(group.kind)
    for declared in fields(group.kind):
        rules, kind = declared.metadata, _flag_type(declared, hints[declared.name])
        name = flag_of(group.prefix + declared.name)
        flag = typer.Option(
            f"{name}/--no-{name[2:]}" if kind is bool and declared.default is None else name,
            help=rules["help"],
            metavar=rules.get("metavar") or "|".join(rules.get("choices", ())) or None,
            hidden=bool(group.prefix),
            rich_help_panel=rules.get("topic", group.kind.topic),
        )
        repeats = declared.default == () or (group.repeats and kind is not bool)
        yield inspect.Parameter(
            group.prefix + declared.name,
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
