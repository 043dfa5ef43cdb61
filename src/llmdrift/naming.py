"""Names a function or callable object, so that two of them never share stored results.

The name is `module:function` if an import finds the function. Otherwise it is `name#digest`, and
the digest covers the code and all the data that the object holds. Only the digest is ever stored.

Runs, watches, studies and verdicts are stored under these names. So the outline of an object that
holds only public data, at most `_PUBLIC_DEPTH` deep, must never change.
"""

import copyreg
import gc
import hashlib
import secrets
import sys
import types
import weakref
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager, suppress
from functools import partial, reduce
from operator import methodcaller
from types import CodeType, FunctionType, MethodType, ModuleType
from typing import Any

DIGEST_MARK = "#"

_PUBLIC_DEPTH = 5
_MOST_VALUES = 200_000
"""Of private or deeper data. 200 characters or bytes count as one value."""
_KNOWN_BY_NAME = (ModuleType, types.MethodDescriptorType, types.WrapperDescriptorType)

_digests: dict[int, dict[str, str]] = {}
"""By the id of a living object: digests of the states that it has had. It holds no object."""


def name_of(function: Callable[..., Any], follow_edits: bool = False) -> str:
    """An object keeps its first name, since calling it may change its data.

    With `follow_edits`, it gets a new name if its data changes outside `keeping_name`.

    >>> name_of(name_of)
    'llmdrift.naming:name_of'
    >>> name_of(partial(max, "a")) == name_of(partial(max, "b"))
    False
    """
    if _is_global(function) and function.__module__ != "__main__":
        return f"{function.__module__}:{function.__qualname__}"
    owner = _owner(function)
    state = _edited_state(owner) if follow_edits else _first(owner, "state", partial(_state, owner))
    method = _outline(getattr(function, "__func__", None))
    named = function.func if isinstance(function, partial) else function
    name = getattr(named, "__name__", type(named).__name__).strip("<>")
    return f"{name}{DIGEST_MARK}{_hash((state, method))[:8]}"


@contextmanager
def keeping_name(function: Callable[..., Any]) -> Iterator[None]:
    """Whatever the function changes meanwhile, such as a count of calls, is no edit."""
    owner = _owner(function)
    before = _edited_state(owner)
    try:
        yield
    finally:
        _digests_of(owner)[_state(owner, fresh=True)] = before


def _is_global(value: Any) -> bool:
    """True if its module holds it under its own name."""
    with suppress(AttributeError, KeyError):
        held: Any = reduce(getattr, value.__qualname__.split("."), sys.modules[value.__module__])
        return held is value or (isinstance(value, MethodType) and held == value)
    return False


def _owner(function: Callable[..., Any]) -> Any:
    """A bound method is made anew at each access, but its object lasts."""
    return function.__self__ if isinstance(function, MethodType) else function


def _digests_of(value: Any) -> dict[str, str]:
    """By identity, since two objects may be equal and still behave differently."""
    if id(value) not in _digests:
        try:
            weakref.finalize(value, _digests.pop, id(value))
        except TypeError:  # it allows no weak reference, so nothing is remembered
            return {}
    return _digests.setdefault(id(value), {})


def _first(value: Any, part: str, digest: Callable[[], str]) -> str:
    known = _digests_of(value)
    if part not in known:
        known[part] = digest()
    return known[part]


def _edited_state(owner: Any) -> str:
    state = _state(owner, fresh=True)
    return _digests_of(owner).get(state, state)


def _state(owner: Any, fresh: bool = False) -> str:
    return _hash(_outline(owner, fresh))


def _outline(value: Any, fresh: bool = False) -> Any:
    """A value that cannot be read whole, such as weights, gets an outline that no other has."""
    try:
        return _digests_of(value).get("random") or _Outline(fresh).of(value, _PUBLIC_DEPTH)
    except Exception:  # reading a user's object may run its code
        return _first(value, "random", secrets.token_hex)


def _hash(outline: Any) -> str:
    return hashlib.sha256(ascii(outline).encode()).hexdigest()


class _Outline:
    """Turns a value into plain data that is the same in every process: no address, no set order."""

    def __init__(self, fresh: bool = False) -> None:
        """Unless `fresh`, an object's private data counts as it was when first seen."""
        self._fresh = fresh
        self._room = _MOST_VALUES
        self._path: list[int] = []
        self._deep: dict[int, tuple[Any, str]] = {}
        """By id: each deep value, kept so that its id is not reused, and its digest."""

    def of(self, value: Any, depth: int) -> Any:
        if depth <= 0:
            self._room -= 1 + (len(value) // 200 if isinstance(value, str | bytes) else 0)
            if self._room < 0:
                raise OverflowError("too much data to read")
        if value is None or isinstance(value, str | bytes | int | float):
            return value
        if isinstance(value, CodeType):
            constants = [self.of(constant, _PUBLIC_DEPTH) for constant in value.co_consts]
            return value.co_code, value.co_names, constants
        if isinstance(value, _KNOWN_BY_NAME):
            return value.__name__
        if depth > 0:
            return self._inside(value, depth)
        if id(value) in self._path and not isinstance(value, type):
            return type(value).__name__
        if id(value) not in self._deep:
            self._deep[id(value)] = value, "cycle"
            outline = self._inside(value, 0)
            self._deep[id(value)] = value, outline if isinstance(outline, str) else _hash(outline)
        return self._deep[id(value)][1]

    def _inside(self, value: Any, depth: int) -> Any:
        inner, private = partial(self.of, depth=depth - 1), partial(self.of, depth=0)
        self._path.append(id(value))
        outline: Any
        if isinstance(value, type | types.BuiltinFunctionType):
            outline = value.__name__
        elif isinstance(value, Mapping):
            outline = [(inner(key), inner(member)) for key, member in list(value.items())]
        elif isinstance(value, set | frozenset):
            outline = sorted(ascii(inner(member)) for member in list(value))
        else:
            outline = [inner(member) for member in _public_data(value)]
        if held := _private_data(value):

            def digest() -> str:
                return _hash([private(member) for member in held])

            # A client's connections change as it is used, and it is still the same client.
            is_pinned = not self._fresh and not isinstance(value, FunctionType)
            outline = outline, _first(value, "private", digest) if is_pinned else digest()
        self._path.pop()
        return outline


def _public_data(value: Any) -> list[Any]:
    if isinstance(value, list | tuple):
        return list(value)
    if isinstance(value, FunctionType):
        return [value.__code__, value.__defaults__, value.__kwdefaults__, *_closure(value)]
    if isinstance(value, MethodType):
        return [value.__func__, value.__self__]
    if isinstance(value, partial):
        return [value.func, value.args, value.keywords]
    public = {name: held for name, held in _attributes(value) if not name.startswith("_")}
    return [type(value), getattr(type(value).__call__, "__code__", None), public]


def _private_data(value: Any) -> list[Any]:
    """All that `value` holds beside its public data."""
    if isinstance(value, FunctionType):
        return _variables(value)
    if isinstance(value, types.BuiltinFunctionType):  # such as `replies.get`
        return [] if isinstance(value.__self__, ModuleType | type | None) else [value.__self__]
    if isinstance(value, type):
        return [] if _is_global(value) else _class_data(value)
    attributes = _attributes(value)
    if isinstance(value, MethodType | partial):
        return []
    if isinstance(value, Mapping | list | tuple | set | frozenset):
        return attributes if callable(value) else []
    private = [(name, held) for name, held in attributes if name.startswith("_")]
    return [*private, *_native_data(value)]


def _variables(function: FunctionType) -> list[Any]:
    """Its own attributes that it reads. For a lambda, also its module's texts and numbers.

    A loop at the top of a script makes lambdas that differ only in such a variable.
    """
    code = function.__code__
    read = [(name, held) for name, held in _attributes(function) if name in code.co_names]
    if code.co_name == "<lambda>":
        values = ((name, function.__globals__.get(name)) for name in code.co_names)
        read += [(name, held) for name, held in values if isinstance(held, str | int | float)]
    return read


def _class_data(kind: type) -> list[Any]:
    """A class that a function made may hold that function's arguments."""
    named = [held for name, held in vars(kind).items() if not name.startswith(("__", "_abc_"))]
    methods = [member for member in vars(kind).values() if isinstance(member, FunctionType)]
    closed = [held for method in methods for held in _closure(method) if held is not kind]
    return [*(held for held in named if not hasattr(held, "__get__")), *closed]


def _native_data(value: Any) -> list[Any]:
    """Slots, and the data of a type that is written in C, such as a pattern, date or array."""
    kind: Any = type(value)
    own = {id(kind), id(getattr(value, "__dict__", None)), *(id(v) for _, v in _attributes(value))}
    data = [held for held in gc.get_referents(value) if id(held) not in own]
    inherited = (kind.__reduce__, kind.__reduce_ex__) == (object.__reduce__, object.__reduce_ex__)
    if kind in copyreg.dispatch_table or not inherited:
        with suppress(Exception):  # a lock or a socket refuses, and holds no setting
            data.append(copyreg.dispatch_table.get(kind, methodcaller("__reduce_ex__", 4))(value))
    return data


def _attributes(value: Any) -> list[tuple[str, Any]]:
    return list(getattr(value, "__dict__", {}).items())


def _closure(function: FunctionType) -> list[Any]:
    values = []
    for cell in function.__closure__ or ():
        with suppress(ValueError):  # not assigned yet
            values.append(cell.cell_contents)
    return values
