"""Keeps a command's outputs from replacing its inputs or each other, and from stopping each other.

An input is any file that the command opens or runs, whoever names it: a YAML study, a check, or a
user's own module. Python's audit events tell of those, so no reader has to.
"""

import os
import sys
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from functools import cache
from pathlib import Path
from typing import Any

from llmdrift.errors import LlmdriftError, MeasurementError, UsageError
from llmdrift.files import check_writable, home
from llmdrift.redaction import redact
from llmdrift.terminal import note

Identity = tuple[int, int] | str
"""A file's device and inode, which see through links. For one that does not exist, its path."""


@dataclass
class _Claims:
    flags: dict[Identity, tuple[str, Path]] = field(default_factory=dict)
    read: set[Identity] = field(default_factory=set)
    failed: list[str] = field(default_factory=list)


_commands: list[_Claims] = []


@contextmanager
def guarding_outputs() -> Iterator[None]:
    """Around a whole command. An output that failed ends it in an error, after all else is done."""
    _commands.append(claims := _Claims())
    try:
        yield
    finally:
        _commands.pop()
    if claims.failed:
        raise MeasurementError(f"Not written: {', '.join(claims.failed)}.")


def claim_output(flag: str, path: Path | None, inputs: Iterable[str | Path | None] = ()) -> None:
    """Call it before anything is read or paid for. `inputs` are files that may never be opened."""
    if path is None:
        return
    check_writable(path)
    if path.exists() and not path.is_file():  # a pipe or a device
        return
    claimed = _identity(path)
    named = (Path(each).expanduser() for each in inputs if each)
    if claimed in map(_identity, [*named, *home().glob("*.sqlite*")]):
        raise _refusal(flag, path)
    for claims in _commands:
        if other := claims.flags.get(claimed):
            raise UsageError(
                f"{flag} would overwrite {path}, which {other[0]} writes. Name another."
            )
        claims.flags[claimed] = flag, path
        if path.exists():
            _listen()


def write_output(path: Path | None, write: Callable[[Path], object]) -> bool:
    """False if it was not written. Outside a command, the error is raised."""
    if path is None:
        return False
    try:
        for claims in _commands:
            if (claimed := _identity(path)) in claims.read:
                raise _refusal(*claims.flags[claimed])
        write(path)
    except Exception as error:
        known = isinstance(error, LlmdriftError)
        debugging = not known and os.environ.get("LLMDRIFT_DEBUG")
        if not _commands or debugging or isinstance(error, BrokenPipeError):
            raise
        note(redact(f"Error: {error}" if known else f"Error: Cannot write {path}: {error!r}"))
        _commands[-1].failed.append(str(path))
        return False
    return True


def _refusal(flag: str, path: Path) -> UsageError:
    return UsageError(f"{flag} would overwrite {path}, which this command reads. Name another.")


def _identity(path: str | os.PathLike[str]) -> Identity:
    try:
        found = Path(path).stat()
    except ValueError:
        return os.fspath(path)
    except OSError:
        return os.path.normcase(os.path.realpath(path))
    return found.st_dev, found.st_ino


@cache
def _listen() -> None:
    sys.addaudithook(_on_event)


def _on_event(event: str, details: tuple[Any, ...]) -> None:
    if event == "open" and not details[2] & os.O_WRONLY:
        source = details[0]
    elif event == "exec":  # a module is run from its cached bytecode, without being opened
        source = getattr(details[0], "co_filename", None)
    else:
        return
    for claims in _commands if isinstance(source, str | os.PathLike) else ():
        if (opened := _identity(source)) in claims.flags:
            claims.read.add(opened)  # in case the error is caught
            raise _refusal(*claims.flags[opened])
