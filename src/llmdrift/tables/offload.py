"""Keeps the text of a very large run's replies on disk, so that memory doesn't depend on it."""

import tempfile
import weakref
from functools import cached_property
from typing import Any

from llmdrift.codec import REPLY_FIELDS, decode_reply, encode_reply, field_values
from llmdrift.records import Reply
from llmdrift.tables.spool import no_scratch_space

CHARACTERS_IN_MEMORY = 10_000_000
_SIZE_BITS = 32
_TEXT = REPLY_FIELDS.index("text")


class _TextFile:
    """A scratch file, closed when the last reply that lies in it is gone."""

    def __init__(self) -> None:
        self._file = tempfile.TemporaryFile()  # noqa: SIM115
        self._end = 0
        weakref.finalize(self, self._file.close)

    def write(self, text: str) -> int:
        """The text's start and size, as one number: a tuple would cost more than short texts."""
        data = text.encode(errors="surrogatepass")
        if self._file.tell() != self._end:
            self._file.seek(self._end)
        self._file.write(data)
        place = self._end << _SIZE_BITS | len(data)
        self._end += len(data)
        return place

    def read(self, place: int) -> str:
        start, size = divmod(place, 1 << _SIZE_BITS)
        self._file.seek(start)
        return self._file.read(size).decode(errors="surrogatepass")


class OffloadedReply(Reply):
    """Reads its text from disk. Its copies, by `replace` or `pickle`, hold theirs in memory."""

    __slots__ = ("_file",)
    _file: _TextFile
    _held: Any = vars(Reply)["text"]
    """The field's own slot: a place in the file, or the text of a copy."""

    @property
    def text(self) -> str:
        held: int | str = self._held
        return held if isinstance(held, str) else self._file.read(held)

    @text.setter
    def text(self, value: int | str) -> None:
        object.__setattr__(self, "_held", value)

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Reply) and encode_reply(self) == encode_reply(other)

    __hash__ = Reply.__hash__

    def __reduce__(self) -> tuple[Any, ...]:
        return decode_reply, (encode_reply(self),)


class Offloader:
    """Call it with each reply, and keep what it returns. Small runs pass through unchanged."""

    def __init__(self) -> None:
        self._characters = 0

    def __call__(self, reply: Reply) -> Reply:
        self._characters += len(reply.text)
        if self._characters < CHARACTERS_IN_MEMORY or len(reply.text) < 16:
            return reply
        values = list(field_values(reply))
        try:
            values[_TEXT] = self._file.write(reply.text)
        except OSError as error:
            raise no_scratch_space(error) from error
        moved = OffloadedReply(*values)
        object.__setattr__(moved, "_file", self._file)
        return moved

    @cached_property
    def _file(self) -> _TextFile:
        return _TextFile()
