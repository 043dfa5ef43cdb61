"""The name and the state of a function that is passed as an object.

A name says which application this is, so a run resumes and a watch carries on when a key, a cache
or the weights inside it change. Stored runs and watches hold these names: their digest must never
change. A state covers all the data, and keeps one judge's stored verdicts from another's.
"""

import copyreg
import hashlib
import inspect
import pickle
import secrets
import sys
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager, suppress
from functools import partial, reduce
from types import CodeType, FunctionType, MethodType, ModuleType
from typing import Any
from weakref import WeakKeyDictionary

DIGEST_MARK = "#"

_DEEPEST = 5
_MOST_BYTES = 10_000_000
_digests: WeakKeyDictionary[Any, dict[str, str]] = WeakKeyDictionary()
"""What was worked out for each living function. Calling one may change the data that it holds."""


def name_of(function: Callable[..., Any]) -> str:
    """`module:function` if that loads it again, and otherwise `name#digest`.

    The digest covers its code, and the public data that it holds when it is first named.

    >>> name_of(name_of), name_of(partial(max, "a"))
    ('llmdrift.naming:name_of', 'max#153e7325')
    """
    if _is_global(function) and function.__module__ != "__main__":
        return f"{function.__module__}:{function.__qualname__}"
    named = function.func if isinstance(function, partial) else function
    name = getattr(named, "__name__", type(named).__name__).strip("<>")
    held = _known(function).setdefault("name", _hash(_outline(_owner(function), _DEEPEST)))
    code = _outline(getattr(function, "__func__", None), _DEEPEST)
    return f"{name}{DIGEST_MARK}{_hash((held, code))[:8]}"


def state_of(function: Callable[..., Any]) -> str | None:
    """A digest of all the data that it holds, or None if its name says everything.

    It changes with any edit outside `keeping_state`.
    """
    is_plain = isinstance(function, FunctionType) and not any(_held_by(function))
    if is_plain or DIGEST_MARK not in name_of(function):
        return None
    state = _pickled_digest(function)
    return _known(function).get(state, state)


@contextmanager
def keeping_state(function: Callable[..., Any]) -> Iterator[None]:
    """What the function changes meanwhile, such as a count of its calls, is no edit."""
    before = state_of(function)
    try:
        yield
    finally:
        if before:
            _known(function)[_pickled_digest(function)] = before


def _is_global(value: Any) -> bool:
    """True if its module holds it under its own name."""
    with suppress(AttributeError, KeyError):
        path = value.__qualname__.split(".")
        return bool(reduce(getattr, path, sys.modules[value.__module__]) == value)
    return False


def _owner(function: Callable[..., Any]) -> Any:
    """A bound method is made anew at each access, but its object lasts."""
    return function.__self__ if isinstance(function, MethodType) else function


def _known(function: Callable[..., Any]) -> dict[str, str]:
    with suppress(TypeError):  # it cannot be hashed or weakly referenced
        return _digests.setdefault(_owner(function), {})
    return {}


def _hash(outline: Any) -> str:
    return hashlib.sha256(ascii(outline).encode()).hexdigest()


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
        return [(inner(name), inner(member)) for name, member in value.items()]
    if isinstance(value, set | frozenset):
        return sorted(ascii(inner(member)) for member in value)
    return [inner(member) for member in _members(value)]


def _members(value: Any) -> list[Any]:
    if isinstance(value, list | tuple):
        return list(value)
    if isinstance(value, FunctionType):
        return [value.__code__, value.__defaults__, value.__kwdefaults__, *_closure(value)]
    if isinstance(value, MethodType):
        return [value.__func__, value.__self__]
    if isinstance(value, partial):
        return [value.func, value.args, value.keywords]
    public = {k: v for k, v in getattr(value, "__dict__", {}).items() if not k.startswith("_")}
    return [type(value), getattr(type(value).__call__, "__code__", None), public]


def _closure(function: FunctionType) -> list[Any]:
    values = []
    for cell in function.__closure__ or ():
        with suppress(ValueError):  # not assigned yet
            values.append(cell.cell_contents)
    return values


def _held_by(function: FunctionType) -> list[Any]:
    """With its module's texts and numbers, in which the lambdas of a script's loop differ."""
    names, variables = function.__code__.co_names, function.__globals__
    read = {
        name: variables[name] for name in names if type(variables.get(name)) in (str, int, float)
    }
    return [
        function.__defaults__,
        function.__kwdefaults__,
        _closure(function),
        vars(function),
        read,
    ]


def _pickled_digest(function: Callable[..., Any]) -> str:
    """What cannot be read whole, such as weights, gets a digest that no other object has."""
    pickler = _DigestPickler()
    try:
        pickler.dump(function)
    except Exception:  # pickling a user's object runs its code
        return _known(function).setdefault("unreadable", secrets.token_hex())
    return pickler.digest.hexdigest()


class _DigestPickler(pickle.Pickler):
    """Also takes what no pickle could load again: closures, local classes, locks and sockets."""

    def __init__(self) -> None:
        self.digest, self._size = hashlib.sha256(), 0
        super().__init__(self, protocol=4)

    def write(self, data: bytes, /) -> None:
        self.digest.update(data)
        self._size += len(data)
        if self._size > _MOST_BYTES:
            raise OverflowError

    def reducer_override(self, value: Any) -> Any:
        parts: list[Any]
        if type(value) in copyreg.dispatch_table or (callable(value) and _is_global(value)):
            return NotImplemented
        if isinstance(value, FunctionType):
            parts = [_outline(value.__code__, _DEEPEST), *_held_by(value)]
        elif isinstance(value, type):
            parts = [value.__qualname__, value.__bases__, dict(vars(value))]
        elif isinstance(value, ModuleType):
            parts = [value.__name__]
        elif inspect.isgenerator(value):
            raise pickle.PicklingError("what it will yield cannot be read")
        else:
            with suppress(Exception):
                if not isinstance(reduced := value.__reduce_ex__(4), str):
                    return reduced
            parts = [type(value).__qualname__, getattr(value, "__dict__", None)]
        return list, (), None, iter(parts)
