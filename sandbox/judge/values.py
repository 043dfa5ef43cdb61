"""Values as they cross between a reply and its test: plain data, with no behaviour of its own."""

from collections.abc import Callable, Mapping
from decimal import Decimal
from fractions import Fraction
from typing import Any

_COLLECTIONS = (list, tuple, set, frozenset)
_NUMBERS = (complex, Decimal, Fraction)


class Opaque:
    """Stands for any other object. It equals nothing, and keeps only whether it is true."""

    def __init__(self, name: str, truth: bool) -> None:
        self._name, self._truth = str(name), bool(truth)

    def __bool__(self) -> bool:
        return self._truth

    def __repr__(self) -> str:
        return f"<{self._name}>"


def packed(value: Any, other: Callable[[Any], Any] | None = None) -> Any:
    """As JSON can hold it. `other` is called for a value that is no plain data."""
    if value is None or isinstance(value, bool | int | float | str):
        return value
    if isinstance(value, Mapping):
        return {"dict": [[packed(k, other), packed(v, other)] for k, v in value.items()]}
    if isinstance(value, bytes | bytearray):
        return {"bytes": value.hex()}
    for kind in (*_COLLECTIONS, *_NUMBERS):
        if isinstance(value, kind):
            held = str(value) if isinstance(value, _NUMBERS) else [packed(v, other) for v in value]
            return {kind.__name__: held}
    return other(value) if other else {"opaque": [type(value).__name__, bool(value)]}


def unpacked(value: Any) -> Any:
    if not isinstance(value, dict):
        return value
    [(kind, held)] = value.items()
    return _MAKERS[kind](held)


def _collection(kind: Any) -> Callable[[Any], Any]:
    return lambda held: kind(map(unpacked, held))


_MAKERS: dict[str, Callable[[Any], Any]] = {
    **{kind.__name__: _collection(kind) for kind in _COLLECTIONS},
    **{kind.__name__: kind for kind in _NUMBERS},
    "dict": lambda held: {unpacked(key): unpacked(value) for key, value in held},
    "bytes": bytes.fromhex,
    "opaque": lambda held: Opaque(*held),
}
