"""JSON text to values and back, so that equal values are equal strings."""

import json
from typing import Any, NoReturn

Json = Any
"""A value as `json.loads` gives it."""

MAX_DEPTH = 100


def parse(text: str) -> Json:
    """Strict JSON, or a ValueError. 2.0 is read as 2."""
    try:
        value = _DECODER.decode(text.strip("\ufeff \r\n"))
    except RecursionError:
        raise ValueError("nested too deeply") from None
    if text.count("[") + text.count("{") > MAX_DEPTH and _depth(value) > MAX_DEPTH:
        raise ValueError("nested too deeply")
    return value


def canonical(value: Json) -> str:
    compact = _ENCODER.encode(value)
    return compact.encode(errors="backslashreplace").decode()  # a lone surrogate, as JSON's escape


def is_number(value: Json) -> bool:
    return isinstance(value, int | float) and not isinstance(value, bool)


def _number(text: str) -> float:
    value = float(text)
    if abs(value) == float("inf"):
        _refuse(text)
    return int(value) if value.is_integer() else value


def _refuse(constant: str) -> NoReturn:
    raise ValueError(f"{constant} is not a JSON number")


def _depth(value: Json) -> int:
    depth, level = 0, [value]
    while level := [each for each in level if isinstance(each, dict | list)]:
        level = [v for each in level for v in (each.values() if isinstance(each, dict) else each)]
        depth += 1
    return depth


_DECODER = json.JSONDecoder(parse_float=_number, parse_constant=_refuse)
_ENCODER = json.JSONEncoder(
    sort_keys=True, separators=(",", ":"), ensure_ascii=False, allow_nan=False
)
