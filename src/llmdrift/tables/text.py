"""Opens a text file: Unicode, else in the encoding that the user names, else Windows-1252."""

import codecs
import gzip
import io
import json
import re
import zipfile
import zlib
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from functools import lru_cache
from pathlib import Path, PurePath
from typing import IO, cast

from llmdrift.errors import UsageError, suggest
from llmdrift.files.outputs import claim_input
from llmdrift.tables import limits
from llmdrift.terminal import note

JSON_SUFFIXES = (".json", ".jsonl", ".ndjson")
TABLE_SUFFIXES = (".csv", ".tsv", ".txt", *JSON_SUFFIXES, ".xlsx", ".xlsm", ".xls", ".parquet")

_GZIP = b"\x1f\x8b"
_BESIDE_A_TABLE = (".", "readme", "license", "licence")
"""How the names of other files in a zip begin. macOS adds `._NAME` for each file."""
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
_NAME_THE_ENCODING = "Name its encoding, as in --encoding cp1251, or save the file as UTF-8."
_UTF8_LETTER = re.compile(rb"[\xc2-\xc5][\x80-\xbf]|[\xe2-\xf4][\x80-\xbf]{2}")


def unpacked_name(path: PurePath) -> PurePath:
    """`test.jsonl` for `test.jsonl.gz`, and for a zip whose one table has that name."""
    if len(tables := tables_in_zip(path)) == 1:
        return PurePath(tables[0])
    return path.with_suffix("") if path.suffix.lower() == ".gz" else path


def tables_in_zip(path: PurePath) -> list[str]:
    """Empty for any other file."""
    names = []
    if path.suffix.lower() == ".zip":
        with suppress(OSError, zipfile.BadZipFile), zipfile.ZipFile(Path(path).expanduser()) as z:
            names = z.namelist()
    tables = (name for name in names if name.lower().endswith(TABLE_SUFFIXES))
    return [name for name in tables if not PurePath(name).name.lower().startswith(_BESIDE_A_TABLE)]


@contextmanager
def opened(path: Path) -> Iterator[IO[bytes]]:
    """The file's bytes, unpacked if it is gzipped, or is a zip that holds one table."""
    with path.open("rb") as stream:
        try:
            if len(tables := tables_in_zip(path)) == 1:
                yield _member(path, stream, tables[0])
            else:
                packed = stream.peek(2).startswith(_GZIP)
                yield cast("IO[bytes]", gzip.GzipFile(fileobj=stream)) if packed else stream
        except (gzip.BadGzipFile, zipfile.BadZipFile, EOFError, zlib.error) as error:
            raise UsageError(f"{path} is damaged or cut short ({error}). Get it again.") from error


def _member(path: Path, archive: IO[bytes], name: str) -> IO[bytes]:
    try:
        return zipfile.ZipFile(archive).open(name)
    except RuntimeError as error:
        raise UsageError(
            f"{path} has a password, or is packed in an unusual way. Unpack it first."
        ) from error


@lru_cache(16)
def _check_unpacked_size(path: Path, most_bytes: int, _modified: int) -> None:
    """Unpacks the file, since the size that it states cannot be trusted."""
    with opened(path) as stream:
        is_packed = isinstance(stream, gzip.GzipFile | zipfile.ZipExtFile)
        if is_packed and stream.seek(most_bytes + 1) > most_bytes:
            raise limits.exceeded(path, most_bytes, "unpacked bytes")


def check_file(path: Path, most_bytes: int = limits.FILE_BYTES) -> bytes:
    """Refuses what cannot be read, and returns the file's first bytes."""
    claim_input(path)
    try:
        if not path.exists():
            beside = [other.name for other in path.parent.glob(f"*{path.suffix}")]
            hint = suggest(path.name, beside) if beside else "Check the path."
            raise UsageError(f"There is no file {path}. {hint}")
        if not path.is_file():
            raise UsageError(f"{path} is a folder or a pipe. Name a file.")
        if path.stat().st_size > most_bytes:
            raise limits.exceeded(path, most_bytes, "bytes")
        _check_unpacked_size(path, most_bytes, path.stat().st_mtime_ns)
        with opened(path) as stream:
            start = stream.read(4096)
    except OSError as error:
        raise UsageError(f"Cannot read {path}: {error.strerror}.") from error
    if not start:
        raise UsageError(f"{path} is empty.")
    return start


def lines_of(path: Path, encoding: str | None = None) -> Iterator[str]:
    """The file's lines, each ending in a line feed. `encoding` is for what is not Unicode."""
    with _decoded(path, limits.FILE_BYTES, encoding) as stream:
        while line := stream.readline(limits.LINE_CHARACTERS):
            if len(line) == limits.LINE_CHARACTERS:
                raise limits.exceeded(path, limits.LINE_CHARACTERS, "characters in a line")
            yield line


def text_of(path: Path, most_bytes: int, encoding: str | None = None) -> str:
    with _decoded(path, most_bytes, encoding) as stream:
        return stream.read()


def check_encoding(name: str) -> None:
    try:
        "a".encode(name)
    except (LookupError, ValueError):
        raise UsageError(
            f"Unknown encoding '{name}'. Give a name such as cp1251, shift_jis or gb18030."
        ) from None


@contextmanager
def _decoded(path: Path, most_bytes: int, given: str | None) -> Iterator[IO[str]]:
    encoding = _encoding(path, check_file(path, most_bytes), given, path.stat().st_mtime_ns)
    try:
        with opened(path) as raw, io.TextIOWrapper(raw, encoding) as stream:
            yield stream
    except UnicodeError as error:
        raise UsageError(
            f"{path} is cut short, or not all of it is {encoding}. {_NAME_THE_ENCODING}"
        ) from error


@lru_cache(16)
def _encoding(path: Path, start: bytes, given: str | None, _modified: int) -> str:
    """No statistical detector is asked: it would read French as Czech, without a word."""
    for mark, what in _NOT_TEXT.items():
        if start.startswith(mark):
            raise UsageError(f"{path} is {what}.")
    if (unicode := json.detect_encoding(start)) != "utf-8":  # by the BOM, or else by NUL bytes
        return unicode
    decoder, line = codecs.getincrementaldecoder("utf-8")(), 1
    with opened(path) as stream:
        try:
            while chunk := stream.read(2**20):
                line += decoder.decode(chunk).count("\n")
            decoder.decode(b"", final=True)
        except UnicodeDecodeError as error:
            line += error.object.count(b"\n", 0, error.start)
            return given or _windows_1252(path, line, error.object)
    return "utf-8"


def _windows_1252(path: Path, line: int, sample: bytes) -> str:
    """Nearly any bytes decode as Windows-1252, so refuse UTF-8 letters and words of accents."""
    high, in_runs = (len(b"".join(re.findall(rb"[\x80-\xff]{%d,}" % n, sample))) for n in (1, 4))
    if in_runs > high / 4 or _UTF8_LETTER.search(sample) or b"\0\0" in sample:
        raise UsageError(
            f"{path}, line {line}: the encoding is not UTF-8, UTF-16 or "
            f"Windows-1252, or the file mixes two. {_NAME_THE_ENCODING}"
        )
    note(f"{path} is not UTF-8: reading it as Windows-1252. --encoding names another.")
    return "cp1252"
