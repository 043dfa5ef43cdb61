"""Checks values and calls against JSON Schemas."""

import json
from collections.abc import Iterable
from functools import lru_cache
from typing import Any

from llmdrift.answers.structured.calls import Call, Tools
from llmdrift.answers.structured.values import Json


class BadSchema(ValueError):
    """The fault is the schema's, not the reply's."""


def check_schema(schema: Json) -> None:
    from jsonschema import SchemaError

    try:
        _validator(json.dumps(schema)).check_schema(schema)
    except SchemaError as error:
        raise BadSchema(f"at {error.json_path}, {error.message[:200]}") from None


def violation(value: Json, schema: Json, root: str = "") -> tuple[str, str] | None:
    """The dotted path of a field that breaks the schema, and how. None if the value is valid."""
    from jsonschema.exceptions import best_match

    try:
        error = best_match(_validator(json.dumps(schema)).iter_errors(value))
    except (RecursionError, OverflowError):
        return root, "it is too large, or nested too deeply, to check"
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


@lru_cache(maxsize=256)
def _validator(text: str) -> Any:
    from jsonschema import Draft202012Validator, validators
    from referencing import Registry

    schema = json.loads(text)
    if not isinstance(schema, dict | bool):
        raise BadSchema("a schema is a JSON object")
    # With its own registry, a `$ref` to a URL is an error and never a download.
    return validators.validator_for(schema, Draft202012Validator)(schema, registry=Registry())
