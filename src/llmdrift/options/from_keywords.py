"""Fills option groups from Python keywords, as the command line's parser does from flags."""

from collections.abc import Iterable, Mapping
from dataclasses import Field, fields
from typing import Any

from llmdrift.errors import UsageError, unknown
from llmdrift.options.group import OptionGroup

Groups = dict[str, tuple[type[OptionGroup], str]]
"""By name: a group, and the prefix of its keywords."""

_TYPES: dict[object, type] = {int: int, int | None: int, str | None: str}


def grouped(options: Mapping[str, Any], groups: Groups) -> dict[str, Any]:
    known = [prefix + f.name for group, prefix in groups.values() for f in fields(group)]
    for keyword in options.keys() - known:
        raise unknown("option", keyword, known)
    return {
        name: group(
            **{
                declared.name: _typed(keyword, declared, options[keyword])
                for declared in fields(group)
                if options.get(keyword := prefix + declared.name) is not None
            }
        )
        for name, (group, prefix) in groups.items()
    }


def values_of_each(
    options: dict[str, Any], group: type[OptionGroup], prefix: str
) -> dict[str, list[Any]]:
    """Takes the group's keywords out of `options`. Each may be one value, or a list of them."""
    values = {}
    for declared in fields(group):
        if (given := options.pop(keyword := prefix + declared.name, None)) is None:
            continue
        if declared.default == ():
            values[declared.name] = list(_typed(keyword, declared, given))
        else:
            several = given if isinstance(given, list | tuple) else [given]
            values[declared.name] = [
                v if v is None else _typed(keyword, declared, v) for v in several
            ]
    return values


def _typed(keyword: str, declared: Field[Any], value: Any) -> Any:
    if declared.default == () and isinstance(value, Mapping):
        return tuple(f"{name}: {text}" for name, text in value.items())
    if declared.default == ():
        return (
            (value,) if isinstance(value, str) or not isinstance(value, Iterable) else tuple(value)
        )
    wanted = Mapping if declared.metadata.get("metavar") == "JSON" else _TYPES.get(declared.type)
    if wanted and not isinstance(value, wanted):
        raise UsageError(
            f"{keyword} must be of type {wanted.__name__}, not {type(value).__name__}."
        )
    return value
