"""Keeps a command's outputs from replacing its inputs or each other, and from stopping each other.

A command claims each output before it starts work, and the readers claim each file that they open.
Whichever claim on a file comes second is refused.
"""

import os
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path

from llmdrift.errors import LlmdriftError, MeasurementError, UsageError
from llmdrift.files import check_writable, home
from llmdrift.redaction import redact
from llmdrift.terminal import note

FileId = tuple[int, int] | str
"""A file's device and inode, which see through links. For one that does not exist, its path."""


@dataclass
class _Command:
    inputs: set[FileId] = field(default_factory=set)
    outputs: dict[FileId, tuple[str, Path]] = field(default_factory=dict)
    """The flag and the path, as the user gave them."""
    not_written: list[str] = field(default_factory=list)


_command: _Command | None = None
"""None when llmdrift is used as a library."""


@contextmanager
def guarding_outputs() -> Iterator[None]:
    """Wraps a whole command. If an output failed, the command fails after all else is done."""
    global _command
    outer, _command = _command, (command := _Command())
    try:
        yield
    finally:
        _command = outer
    if command.not_written:
        raise MeasurementError(f"Not written: {', '.join(command.not_written)}.")


def claim_input(path: Path) -> None:
    """Refuses to read a file that the running command is going to replace."""
    if _command:
        if output := _command.outputs.get(file := _file_id(path)):
            raise _overwrites(*output, "this command reads")
        _command.inputs.add(file)


def claim_output(flag: str, path: Path | None, inputs: Iterable[str | Path | None] = ()) -> None:
    """Call it before any request is paid for. `inputs` are files that no reader may claim."""
    if path is None:
        return
    check_writable(path)
    if path.exists() and not path.is_file():  # a pipe or a device
        return
    command, file = _command or _Command(), _file_id(path)
    named = [Path(name).expanduser() for name in inputs if name]
    if file in command.inputs or file in map(_file_id, [*named, *home().glob("*.sqlite*")]):
        raise _overwrites(flag, path, "this command reads")
    if path.exists() and path.resolve().suffix == ".py":  # a `py:` function may import any module
        raise _overwrites(flag, path, "is Python code")
    if other := command.outputs.get(file):
        raise _overwrites(flag, path, f"{other[0]} writes")
    command.outputs[file] = flag, path


def write_output(path: Path | None, write: Callable[[Path], object]) -> bool:
    """Returns whether the file was written. Outside a command, a failure is raised."""
    if path is None:
        return False
    try:
        write(path)
    except Exception as error:
        known = isinstance(error, LlmdriftError)
        debugging = not known and os.environ.get("LLMDRIFT_DEBUG")
        if not _command or debugging or isinstance(error, BrokenPipeError):
            raise
        note(redact(f"Error: {error}" if known else f"Error: Cannot write {path}: {error!r}"))
        _command.not_written.append(str(path))
        return False
    return True


def _overwrites(flag: str, path: Path, reason: str) -> UsageError:
    return UsageError(f"{flag} would overwrite {path}, which {reason}. Name another.")


def _file_id(path: Path) -> FileId:
    try:
        status = path.stat()
    except ValueError:  # a NUL in the name
        return str(path)
    except OSError:
        return os.path.normcase(os.path.realpath(path))
    return status.st_dev, status.st_ino
