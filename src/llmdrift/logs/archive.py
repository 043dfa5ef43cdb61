"""JSON files inside a zip archive, read in place and within the size limit."""

import struct
import zipfile
import zlib
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from llmdrift.errors import UsageError
from llmdrift.tables import limits
from llmdrift.tables.json_text import parse_json

_ZSTANDARD = 93
_LOCAL_HEADER = struct.Struct("<26xHH")


@contextmanager
def _opened(path: Path) -> Iterator[zipfile.ZipFile]:
    try:
        with zipfile.ZipFile(path) as archive:
            yield archive
    except (zipfile.BadZipFile, OSError, EOFError, RuntimeError, zlib.error, struct.error) as error:
        raise UsageError(f"{path} is damaged or cut short ({error}). Copy it again.") from error


def member_names(path: Path) -> list[str]:
    """Each name once: a member that was written again replaces the earlier one."""
    with _opened(path) as archive:
        return list(dict.fromkeys(archive.namelist()))


def json_members(path: Path, names: Iterable[str]) -> Iterator[Any]:
    with _opened(path) as archive:
        if sum(member.file_size for member in archive.infolist()) > limits.FILE_BYTES:
            raise limits.exceeded(path, limits.FILE_BYTES, "unpacked bytes")
        for member in map(archive.getinfo, names):
            where = f"{path} ({member.filename})"
            if member.file_size > limits.WHOLE_BYTES:
                raise limits.exceeded(where, limits.WHOLE_BYTES, "unpacked bytes")
            yield parse_json(_unpacked(path, archive, member).decode(errors="replace"), where)


def _unpacked(path: Path, archive: zipfile.ZipFile, member: zipfile.ZipInfo) -> bytes:
    if member.compress_type != _ZSTANDARD:
        with archive.open(member) as stream:
            return stream.read(member.file_size)
    import pyarrow as pa  # zipfile reads Zstandard only from Python 3.14

    with path.open("rb") as file:
        file.seek(member.header_offset)
        file.seek(sum(_LOCAL_HEADER.unpack(file.read(_LOCAL_HEADER.size))), 1)
        packed = pa.py_buffer(file.read(min(member.compress_size, limits.WHOLE_BYTES)))
    data: bytes = pa.input_stream(packed, compression="zstd").read(member.file_size)
    if zlib.crc32(data) != member.CRC:
        raise zipfile.BadZipFile(f"wrong checksum for {member.filename}")
    return data
