"""Values as SQLite holds them. A reply's column has the name of its field."""

import json
import sys
from collections.abc import Callable
from functools import lru_cache
from typing import Any

from llmdrift.codec import JSON_TYPES, REPLY_FIELDS, decode_calls, encode_calls, field_values
from llmdrift.records import Reply, Slot

REPLY_COLUMNS = ("item", "role", "repeat", *REPLY_FIELDS)
to_json: Callable[[Any], str] = json.JSONEncoder(separators=(",", ":"), default=str).encode


def pack(text: str | None) -> str | bytes | None:
    """Text with a lone surrogate is no valid UTF-8, so it is kept as a blob."""
    if text is None or text.isascii():
        return text
    try:
        text.encode()
    except UnicodeEncodeError:
        return text.encode(errors="surrogatepass")
    return text


def unpack(value: Any) -> Any:
    return value.decode(errors="surrogatepass") if type(value) is bytes else value


def _interned(value: Any) -> str:
    return sys.intern(unpack(value))


Conversions = dict[str, Callable[[Any], Any]]
_TEXTS, _MAPPINGS = ([n for n in REPLY_FIELDS if kind in JSON_TYPES[n]] for kind in (str, dict))
_WRITERS: Conversions = {
    **dict.fromkeys(_TEXTS, pack),
    **dict.fromkeys(_MAPPINGS, to_json),
    "tool_calls": lambda calls: to_json(encode_calls(calls)) if calls else None,
}
_READERS: Conversions = {
    **dict.fromkeys(_TEXTS, unpack),
    **dict.fromkeys(_MAPPINGS, json.loads),
    # A million replies name the same model, and have the same few logged scores: keep one copy.
    **dict.fromkeys(("finish_reason", "model", "fingerprint"), _interned),
    "extra": lru_cache(1024)(json.loads),
    "tool_calls": lambda text: decode_calls(json.loads(text)),
}
# Looked up by position once, as this runs for every reply.
_WRITES = [(REPLY_FIELDS.index(name), write) for name, write in _WRITERS.items()]
_READS = [
    (REPLY_FIELDS.index(name), read, getattr(Reply(), name)) for name, read in _READERS.items()
]


def reply_values(slot: Slot, reply: Reply) -> tuple[Any, ...]:
    """In the order of `REPLY_COLUMNS`."""
    values = list(field_values(reply))
    for at, write in _WRITES:
        if values[at] is not None:
            values[at] = write(values[at])
    return pack(slot[0]), pack(slot[1]), slot[2], *values


def reply_from(row: tuple[Any, ...]) -> tuple[Slot, Reply]:
    item, role, repeat, *values = row
    for at, read, unset in _READS:
        values[at] = unset if values[at] is None else read(values[at])
    return (unpack(item), unpack(role), repeat), Reply(*values)
