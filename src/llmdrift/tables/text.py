"""Opens a text file in whichever encoding it was saved."""

import codecs
import gzip
import io
import re
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from functools import lru_cache
from pathlib import Path, PurePath
from typing import IO, cast

from llmdrift.errors import UsageError, suggest
from llmdrift.files.outputs import claim_input
from llmdrift.tables import limits
from llmdrift.terminal import note

_GZIP = b"\x1f\x8b"
_MARKS = {
    codecs.BOM_UTF32_LE: "utf-32",
    codecs.BOM_UTF32_BE: "utf-32",
    codecs.BOM_UTF8: "utf-8-sig",
    codecs.BOM_UTF16_LE: "utf-16",
    codecs.BOM_UTF16_BE: "utf-16",
}
_NOT_TEXT = {
    b"PK\x03\x04": "a zip archive or a workbook. Unpack it, or name it .xlsx",
    **dict.fromkeys(
        (_GZIP, b"BZh91AY", b"\xfd7zXZ", b"\x28\xb5\x2f\xfd"), "compressed. Unpack it first"
    ),
    b"\xd0\xcf\x11\xe0": "an old or password-protected Excel file. Save it as a plain .xlsx",
    b"%PDF-": "a PDF. Save the table as CSV",
    b"{\\rtf": "rich text. Save it as plain text",
    b"version https://git-lfs": "a Git LFS pointer. Run `git lfs pull`",
}
_CHUNK = 2**20
_UTF8_LETTER = re.compile(rb"[\xc2-\xc5][\x80-\xbf]|[\xe2-\xf4][\x80-\xbf]{2}")


def unpacked_name(path: PurePath) -> PurePath:
    """`test.jsonl` for `test.jsonl.gz`."""
    return path.with_suffix("") if path.suffix.lower() == ".gz" else path


@contextmanager
def _opened(path: Path) -> Iterator[IO[bytes]]:
    """The file's bytes, unpacked if it is gzipped."""
    with path.open("rb") as stream:
        try:
            packed = stream.peek(2).startswith(_GZIP)
            yield cast("IO[bytes]", gzip.GzipFile(fileobj=stream)) if packed else stream
        except (gzip.BadGzipFile, EOFError, zlib.error) as error:
            raise UsageError(f"{path} is damaged or cut short ({error}). Get it again.") from error


@lru_cache(16)
def _check_unpacked_size(path: Path, most_bytes: int, _changed: int) -> None:
    """The size that gzip states cannot be trusted."""
    with _opened(path) as stream:
        if isinstance(stream, gzip.GzipFile) and stream.seek(most_bytes + 1) > most_bytes:
            raise limits.exceeded(path, most_bytes, "unpacked bytes")


def check_file(path: Path, most_bytes: int = limits.FILE_BYTES) -> bytes:
    """Refuses what cannot be read, and returns the file's first bytes."""
    claim_input(path)
    try:
        if not path.exists():
            beside = [each.name for each in path.parent.glob(f"*{path.suffix}")]
            hint = suggest(path.name, beside) if beside else "Check the path."
            raise UsageError(f"There is no file {path}. {hint}")
        if not path.is_file():
            raise UsageError(f"{path} is a folder or a pipe. Name a file.")
        if path.stat().st_size > most_bytes:
            raise limits.exceeded(path, most_bytes, "bytes")
        _check_unpacked_size(path, most_bytes, path.stat().st_mtime_ns)
        with _opened(path) as stream:
            start = stream.read(4096)
    except OSError as error:
        raise UsageError(f"Cannot read {path}: {error.strerror}.") from error
    if not start:
        raise UsageError(f"{path} is empty.")
    return start


def refuse_binary(path: Path, start: bytes) -> None:
    for mark, what in _NOT_TEXT.items():
        if start.startswith(mark):
            raise UsageError(f"{path} is {what}.")


def lines_of(path: Path, encoding: str | None = None) -> Iterator[str]:
    """The file's lines, each ending in a line feed. `encoding` is for what is not Unicode."""
    encoding = _encoding(path, check_file(path), encoding, path.stat().st_mtime_ns)
    with _opened(path) as raw, io.TextIOWrapper(raw, encoding) as stream:
        try:
            while line := stream.readline(limits.LINE_CHARACTERS):
                if len(line) == limits.LINE_CHARACTERS:
                    raise limits.exceeded(path, limits.LINE_CHARACTERS, "characters in a line")
                yield line
        except UnicodeError as error:
            raise _undecodable(path, encoding) from error


def text_of(path: Path, most_bytes: int, encoding: str | None = None) -> str:
    encoding = _encoding(path, check_file(path, most_bytes), encoding, path.stat().st_mtime_ns)
    try:
        with _opened(path) as raw, io.TextIOWrapper(raw, encoding) as stream:
            return stream.read()
    except UnicodeError as error:
        raise _undecodable(path, encoding) from error


def _undecodable(path: Path, encoding: str) -> UsageError:
    return UsageError(f"{path} is cut short, or not all of it is {encoding}. Save it as UTF-8.")


def check_encoding(name: str) -> None:
    try:
        "a".encode(name)
    except (LookupError, ValueError):
        raise UsageError(
            f"Unknown encoding '{name}'. Give a name such as cp1251, shift_jis or gb18030."
        ) from None


@lru_cache(16)
def _encoding(path: Path, start: bytes, given: str | None, _changed: int) -> str:
    refuse_binary(path, start)
    for mark, encoding in _MARKS.items():
        if start.startswith(mark):
            return encoding
    even, odd = start[:64:2].count(0), start[1:64:2].count(0)
    if max(even, odd) > len(start[:64]) / 4 and min(even, odd) * 4 < max(even, odd):
        return "utf-16-le" if odd > even else "utf-16-be"
    trouble = _first_not_utf8(path)
    if trouble is None:
        return "utf-8"
    if given:
        return given
    _check_western(path, *trouble)
    note(f"{path} is not UTF-8: reading it as Windows-1252. --encoding names another.")
    return "cp1252"


def _first_not_utf8(path: Path) -> tuple[int, bytes] | None:
    """The line of the first byte that is not UTF-8, and the bytes around it."""
    decoder, line = codecs.getincrementaldecoder("utf-8")(), 1
    with _opened(path) as stream:
        try:
            while chunk := stream.read(_CHUNK):
                decoder.decode(chunk)
                line += chunk.count(b"\n")
            decoder.decode(b"", final=True)
        except UnicodeDecodeError as error:
            return line + error.object.count(b"\n", 0, error.start), error.object
    return None


def _check_western(path: Path, line: int, sample: bytes) -> None:
    """Nearly any bytes decode as Windows-1252, so look for signs that they are something else."""
    high = len(re.findall(rb"[\x80-\xff]", sample))
    in_runs = sum(map(len, re.findall(rb"[\x80-\xff]{4,}", sample)))
    if in_runs > high / 4 or _UTF8_LETTER.search(sample) or b"\0\0" in sample:
        raise UsageError(
            f"{path}, line {line}: the encoding is not UTF-8, UTF-16 or Windows-1252, or the "
            "file mixes two. Name it, as in --encoding cp1251, or save the file as UTF-8."
        )
