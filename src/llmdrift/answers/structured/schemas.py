"""Checks values and calls against JSON Schemas."""

import json
import re
from collections.abc import Iterable, Iterator
from functools import cache, lru_cache
from typing import Any

from llmdrift.answers.structured.calls import Call, Tools
from llmdrift.answers.structured.values import Json
from llmdrift.errors import UsageError


class BadSchema(ValueError):
    """The fault is the schema's, not the reply's."""


def check_schema(schema: Json) -> None:
    from jsonschema import SchemaError

    try:
        type(_validator(json.dumps(schema))).check_schema(schema)
    except SchemaError as error:
        raise BadSchema(f"at {error.json_path}, {error.message[:200]}") from None


def violation(value: Json, schema: Json, root: str = "") -> tuple[str, str] | None:
    """The dotted path of a field that breaks the schema, and how. None if the value is valid."""
    try:
        error = worst_error(value, json.dumps(schema))
    except (RecursionError, OverflowError):
        return root, "it is too large, or nested too deeply, to check"
    except UsageError:
        raise
    except Exception as failure:  # jsonschema raises anything on a schema that it has not checked
        check_schema(schema)
        raise BadSchema(str(failure)[:200]) from None
    if error is None:
        return None
    keys = [root, *(key for key in error.absolute_path if isinstance(key, str))]
    if error.validator == "required":
        keys += [key for key in error.validator_value if key not in error.instance][:1]
    return ".".join(filter(None, keys)), error.message[:200]


def call_violation(calls: Iterable[Call], tools: Tools) -> tuple[str, str, str] | None:
    """The kind of the first invalid call, its tool or argument, and what is wrong."""
    for name, arguments in calls:
        if name not in tools:
            return "unknown_tool", name, f"{name} was not offered"
        schema = tools[name]
        if found := violation(arguments, schema, name):
            return "invalid_argument", *found
        # JSON Schema allows keys that it does not list; the function behind a tool does not.
        lists_all = isinstance(schema, dict) and schema.keys() <= _PLAIN and "properties" in schema
        if lists_all and (unknown := sorted(arguments.keys() - schema["properties"].keys())):
            return "extra_argument", f"{name}.{unknown[0]}", f"{name} takes no {unknown[0]}"
    return None


_PLAIN = {"type", "properties", "required", "title", "description", "$schema", "$defs"}


def worst_error(value: Json, schema: str, formats: bool = False) -> Any:
    """jsonschema's error for a schema in JSON, or None. `formats` checks each `format` too."""
    from jsonschema.exceptions import best_match

    keys = tuple(sorted(set(_keys(value)))) if "patternProperties" in schema else ()
    if error := best_match(_validator(schema, formats, keys).iter_errors(value)):
        error.message = re.sub("(?<=any of the )regexes: .*", "patternProperties", error.message)
    return error


def _keys(value: Json) -> Iterator[str]:
    if isinstance(value, dict):
        yield from value
        value = list(value.values())
    for member in value if isinstance(value, list) else ():
        yield from _keys(member)


@lru_cache(maxsize=256)
def _validator(text: str, formats: bool = False, keys: tuple[str, ...] = ()) -> Any:
    """jsonschema runs patterns with `re`, which has no time limit, so it is given none to run.

    `pattern` is replaced, and each of `patternProperties` becomes a list of the `keys` it matches.
    """
    from jsonschema import Draft202012Validator, validators
    from referencing import Registry

    from llmdrift.answers.patterns import UserPattern

    def listed(pattern: str, place: int) -> str:
        matching = map(re.escape, filter(UserPattern(pattern).search, keys))
        return rf"\A(?:{'|'.join(matching) or '(?!)'})\Z(?#{place})"

    def adapted(part: dict[str, Any]) -> dict[str, Any]:
        if isinstance(part.get("$schema"), str):  # it would bring jsonschema's own `pattern` back
            del part["$schema"]
        if keys and isinstance(patterns := part.get("patternProperties"), dict):
            part["patternProperties"] = {listed(p, n): patterns[p] for n, p in enumerate(patterns)}
        return part

    if not isinstance(schema := json.loads(text), dict | bool):
        raise BadSchema("a schema is a JSON object")
    kind = _with_time_limit(validators.validator_for(schema, Draft202012Validator))
    checker = kind.FORMAT_CHECKER if formats else None
    # With its own registry, a `$ref` to a URL is an error and never a download.
    return kind(json.loads(text, object_hook=adapted), registry=Registry(), format_checker=checker)


@cache
def _with_time_limit(kind: Any) -> Any:
    from jsonschema import ValidationError, validators

    from llmdrift.answers.patterns import UserPattern

    def pattern(_validator: Any, source: str, value: Json, _schema: Json) -> Iterator[Exception]:
        if isinstance(value, str) and not UserPattern(source).search(value):
            yield ValidationError(f"{value!r} does not match {source!r}")

    return validators.extend(kind, {"pattern": pattern})  # type: ignore[no-untyped-call]
