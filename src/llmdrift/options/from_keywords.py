"""Fills option groups from Python keywords, as the command line's parser does from flags."""

from collections.abc import Iterable, Mapping
from dataclasses import Field, fields
from typing import Any

from llmdrift.errors import UsageError, unknown
from llmdrift.options.group import Group

_TYPES: dict[object, type] = {int: int, int | None: int, str | None: str}


def grouped(options: Mapping[str, Any], groups: Mapping[str, Group]) -> dict[str, Any]:
    known = [group.prefix + f.name for group in groups.values() for f in fields(group.kind)]
    for keyword in options.keys() - known:
        raise unknown("option", keyword, known)
    return {name: _filled(group, options) for name, group in groups.items()}


def _filled(group: Group, options: Mapping[str, Any]) -> object:
    read = _typed_list if group.repeats else _typed
    values = {
        declared.name: read(keyword, declared, options[keyword])
        for declared in fields(group.kind)
        if options.get(keyword := group.prefix + declared.name) is not None
    }
    return values if group.repeats else group.kind(**values)


def _typed_list(keyword: str, declared: Field[Any], given: Any) -> list[Any]:
    """`given` is one value, or a list of them."""
    if declared.default == ():
        return list(_typed(keyword, declared, given))
    several = given if isinstance(given, list | tuple) else [given]
    return [value if value is None else _typed(keyword, declared, value) for value in several]


def _typed(keyword: str, declared: Field[Any], value: Any) -> Any:
    if declared.default == () and isinstance(value, Mapping):
        return tuple(f"{name}: {text}" for name, text in value.items())
    if declared.default == ():
        is_one = isinstance(value, str) or hasattr(value, "columns")  # a DataFrame is one table
        return tuple(value) if isinstance(value, Iterable) and not is_one else (value,)
    if callable(value) and "Callable" in declared.metadata.get("also", ""):
        return value
    wanted = Mapping if declared.metadata.get("metavar") == "JSON" else _TYPES.get(declared.type)
    if wanted and not isinstance(value, wanted):
        raise UsageError(
            f"{keyword} must be of type {wanted.__name__}, not {type(value).__name__}."
        )
    return value
