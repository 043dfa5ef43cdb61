"""Names a function object, so that runs of it can be told apart and resumed."""

import hashlib
import inspect
import sys
from collections.abc import Callable, Mapping
from contextlib import suppress
from functools import partial, reduce
from types import CodeType, FunctionType, MethodType, ModuleType
from typing import Any
from weakref import WeakKeyDictionary

from llmdrift.callables import DIGEST_MARK

_DEEPEST = 5
_digests: WeakKeyDictionary[Any, str] = WeakKeyDictionary()
"""A function keeps its first name, though calling it may change the data that it holds."""


def name_of(function: Callable[..., Any]) -> str:
    """`module:function` if that loads it again, and otherwise `name#digest`.

    The digest covers its code and the data that it closes over.
    """
    module, path = getattr(function, "__module__", None), getattr(function, "__qualname__", "")
    with suppress(AttributeError, KeyError):
        if module != "__main__":
            loaded = reduce(getattr, path.split("."), sys.modules[module or ""])
            if loaded == function:  # type: ignore[comparison-overlap]
                return f"{module}:{path}"
    named = function.func if isinstance(function, partial) else function
    name = getattr(named, "__name__", type(named).__name__).strip("<>")
    return f"{name}{DIGEST_MARK}{_digest(function)}"


def _digest(function: Callable[..., Any]) -> str:
    # A bound method is made anew at each access, but its object lasts.
    owner = function.__self__ if isinstance(function, MethodType) else function
    held = hashlib.sha256(ascii(_outline(owner, _DEEPEST)).encode()).hexdigest()
    with suppress(TypeError):  # it cannot be hashed or weakly referenced
        held = _digests.setdefault(owner, held)
    code = _outline(getattr(function, "__func__", None), _DEEPEST)
    return hashlib.sha256(ascii((held, code)).encode()).hexdigest()[:8]


def _outline(value: Any, depth: int) -> Any:
    """Plain data that is the same in every process: no addresses, no order of sets."""
    if value is None or isinstance(value, str | bytes | int | float):
        return value
    if isinstance(value, CodeType):
        return value.co_code, value.co_names, [_outline(c, _DEEPEST) for c in value.co_consts]
    if (
        isinstance(value, type | ModuleType)
        or inspect.isbuiltin(value)
        or inspect.ismethoddescriptor(value)
    ):
        return value.__name__
    if depth <= 0:
        return type(value).__name__
    inner = partial(_outline, depth=depth - 1)
    if isinstance(value, Mapping):
        return [(inner(name), inner(each)) for name, each in value.items()]
    if isinstance(value, set | frozenset):
        return sorted(ascii(inner(each)) for each in value)
    return [inner(each) for each in _members(value)]


def _members(value: Any) -> list[Any]:
    if isinstance(value, list | tuple):
        return list(value)
    if isinstance(value, FunctionType):
        cells = []
        for cell in value.__closure__ or ():
            with suppress(ValueError):  # not assigned yet
                cells.append(cell.cell_contents)
        return [value.__code__, value.__defaults__, value.__kwdefaults__, *cells]
    if isinstance(value, MethodType):
        return [value.__func__, value.__self__]
    if isinstance(value, partial):
        return [value.func, value.args, value.keywords]
    public = {k: v for k, v in getattr(value, "__dict__", {}).items() if not k.startswith("_")}
    return [type(value), getattr(type(value).__call__, "__code__", None), public]
