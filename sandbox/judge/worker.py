"""One reply's process: runs the code on each input, and reports what it returns."""

import json
import os
import random
import sys
from collections.abc import Callable, Iterable, Mapping, Sequence, Set
from functools import partial
from itertools import pairwise
from traceback import walk_tb
from types import CodeType, ModuleType
from typing import Any, NoReturn

from .protocol import FAILED, RETURNED, read_frame, write_all

_FILE = "solution.py"
_LONGEST_MESSAGE = 300


class Failure(Exception):
    """Its arguments are a verdict and a message."""


def main(
    work: Callable[[bytes], None], kept: Sequence[int], printed: int, confine: Callable[[], None]
) -> NoReturn:
    """Reads the job, gives up all but the pipes in `kept`, and says so on the first of them."""
    try:
        _, job = read_frame(partial(os.read, 0))
        confine()
        _keep_only(kept, printed)
        os.write(kept[0], b"\n")
        work(job)
    except (OSError, EOFError) as error:
        print(repr(error), file=sys.stderr, flush=True)
    finally:
        os._exit(0)


def _keep_only(kept: Sequence[int], printed: int) -> None:
    """Cuts the worker off from the host's streams."""
    os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
    os.dup2(printed, 1)
    os.dup2(printed, 2)
    for below, above in pairwise([2, *sorted(kept), os.sysconf("SC_OPEN_MAX")]):
        os.closerange(below + 1, above)


def send(pipe: int, mark: bytes, value: Any) -> None:
    write_all(partial(os.write, pipe), mark + _encode(value).encode() + b"\n")


def failure_of(error: BaseException) -> list[str]:
    """A verdict and a message."""
    if isinstance(error, MemoryError):
        return ["memory limit", "ran out of memory"]
    verdict, message = (
        error.args if isinstance(error, Failure) else ("runtime error", _describe(error))
    )
    return [verdict, message[:_LONGEST_MESSAGE]]


def run_cases(names: Mapping[str, Any], reports: int, job: bytes) -> None:
    heading, *inputs = job.split(b"\n")
    task = json.loads(heading)
    try:
        function = load(task["code"], task["entry_point"], names)
        for arguments in map(json.loads, inputs):
            call = function()
            output = call(**arguments) if isinstance(arguments, dict) else call(*arguments)
            send(reports, RETURNED, output)
    except BaseException as error:
        send(reports, FAILED, failure_of(error))


def _compile(code: str) -> CodeType:
    try:
        return compile(code, _FILE, "exec", dont_inherit=True)
    except SyntaxError as error:
        raise Failure("syntax error", f"line {error.lineno or 1}: {error.msg}") from None
    except (ValueError, RecursionError, MemoryError) as error:  # NUL bytes, endless nesting
        raise Failure("syntax error", str(error) or "too deeply nested") from None


def load(source: str, entry_point: str, names: Mapping[str, Any]) -> Callable[[], Any]:
    """Runs the module. The result gives the function to call: of a new instance, for a method."""
    code = _compile(source)
    module = sys.modules["solution"] = ModuleType("solution")
    vars(module).update(names)
    random.seed(0)
    exec(code, vars(module))
    name, _, method = entry_point.partition(".")
    found: Any = vars(module).get(name)
    # A pre-imported `add` or `gcd` is not the reply's work.
    if found is None or found is names.get(name):
        raise Failure("runtime error", f"the code does not define {name}")
    return (lambda: getattr(found(), method)) if method else (lambda: found)


def _plain(value: Any) -> Any:
    """Where Python 2 has a list, Python 3 often has a view or an iterator."""
    if isinstance(value, Mapping):
        return dict(value)
    if isinstance(value, Set) and not hasattr(value, "mapping"):  # a dict's keys keep their order
        return sorted(value)
    if isinstance(value, Iterable):
        return list(value)
    raise Failure("wrong answer", f"returned a {type(value).__name__}, which is not a JSON value")


_encode = json.JSONEncoder(default=_plain, separators=(",", ":")).encode


def _describe(error: BaseException) -> str:
    lines = [line for at, line in walk_tb(error.__traceback__) if at.f_code.co_filename == _FILE]
    where = f"line {lines[-1]}: " if lines else ""
    return f"{where}{type(error).__name__}: {error}".removesuffix(": ")
