"""Loads a user's own function from `module:function` or `file.py:function`."""

import sys
from collections.abc import Callable, Sequence
from functools import reduce
from importlib import import_module
from importlib.util import module_from_spec, spec_from_file_location
from pathlib import Path
from types import ModuleType
from typing import Any

from llmdrift.errors import UsageError
from llmdrift.terminal import prints_to_stderr

DIGEST_MARK = "#"
"""In the name of a function that no import can find."""

_OFFERED: dict[str, Any] = {}


def offer(name: str, function: Callable[..., Any]) -> str:
    """The `py:` name under which this process finds a function that it was given as an object."""
    _OFFERED[name] = function
    return f"py:{name}"


def load_callable(target: str, folder: Path | None = None) -> Callable[..., Any]:
    function: Callable[..., Any] = load_object(target, folder)
    if not callable(function):
        raise UsageError(f"'{target}' is not callable. Name a function.")
    return function


def load_object(target: str, folder: Path | None = None) -> Any:
    """Looks among the installed packages, then in `folder`, then in the current folder."""
    if (name := target.removeprefix("py:")) in _OFFERED:
        return _OFFERED[name]
    module_name, _, attribute = name.rpartition(":")
    if DIGEST_MARK in attribute:
        raise UsageError(
            f"py:{name} was a function object, which cannot be loaded by name. "
            "Pass the function again, from Python."
        )
    if not module_name or not attribute:
        raise UsageError(f"'{target}' names no function. Write it as py:module:function.")
    try:
        with prints_to_stderr():
            module = _import(module_name, [folder or Path.cwd(), Path.cwd()])
        return reduce(getattr, attribute.split("."), module)
    except Exception as error:
        raise UsageError(
            f"Cannot load '{target}': {type(error).__name__}: {error}. "
            "The module must be installed or lie in the current folder."
        ) from error


def _import(name: str, folders: Sequence[Path]) -> ModuleType:
    sys.path += [each for each in dict.fromkeys(map(str, folders)) if each not in sys.path]
    folder = next((each for each in folders if (each / name).is_file()), folders[0])
    spec = spec_from_file_location(Path(name).stem, folder / name)
    if not name.endswith(".py") or spec is None or spec.loader is None:
        return import_module(name)
    module = module_from_spec(spec)
    sys.modules.setdefault(spec.name, module)
    spec.loader.exec_module(module)
    return module
