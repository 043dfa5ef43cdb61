"""Where llmdrift keeps things, and how it writes a file without leaving half of one."""

import os
import secrets
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import BinaryIO

from platformdirs import user_data_path

from llmdrift.errors import MeasurementError, UsageError


def home() -> Path:
    """The folder of the store and the downloads."""
    chosen = os.environ.get("LLMDRIFT_HOME")
    folder = Path(chosen).expanduser() if chosen else user_data_path("llmdrift")
    try:
        folder.mkdir(parents=True, exist_ok=True)
    except OSError as error:
        raise UsageError(
            f"Cannot use {folder} for the store: {error.strerror}. "
            "Set LLMDRIFT_HOME to a folder that you can write to."
        ) from error
    return folder


def check_writable(path: Path) -> None:
    """Refuses a bad output path before any request is paid for."""
    folder = next(parent for parent in path.absolute().parents if parent.exists())
    if path.is_dir() or not folder.is_dir() or not os.access(folder, os.W_OK):
        raise UsageError(f"Cannot write {path}. Name a file in a folder that you can write to.")


@contextmanager
def atomic_file(path: Path) -> Iterator[BinaryIO]:
    """A file that appears at `path` whole, or not at all."""
    if path.exists() and not path.is_file() and not path.is_dir():
        with path.open("wb") as stream:  # a pipe or a device must not be replaced
            yield stream
        return
    path = path.resolve()
    partial = path.with_name(f".{path.name}.{secrets.token_hex(4)}.part")
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        with partial.open("wb") as stream:
            yield stream
        partial.replace(path)
    except OSError as error:
        raise MeasurementError(
            f"Cannot write {path}: {error.strerror or error}. Check the folder and its free space."
        ) from error
    finally:
        with suppress(OSError):
            partial.unlink()


def write_text(path: Path, text: str) -> None:
    with atomic_file(path) as stream:
        stream.write(text.encode("utf-8", "backslashreplace"))


@contextmanager
def exclusively(name: str, if_taken: str) -> Iterator[None]:
    """Holds a lock that the system frees when the process ends, however it ends."""
    from filelock import FileLock, Timeout

    lock = FileLock(home() / "locks" / f"{name}.lock", timeout=0)
    try:
        lock.acquire()
    except Timeout:
        raise MeasurementError(if_taken) from None
    except OSError as error:
        raise MeasurementError(
            f"Cannot write in {home()}: {error.strerror}. Check its free space and permissions."
        ) from error
    try:
        yield
    finally:
        lock.release()
