"""Values as SQLite holds them. A reply's column has the name of its field."""

import json
import sys
from collections.abc import Callable, Mapping
from functools import lru_cache
from typing import Any

from llmdrift.codec import JSON_TYPES, REPLY_FIELDS, decode_reply, encode_reply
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


def _as_is(value: Any) -> Any:
    return value


def _interned(value: Any) -> str:
    return sys.intern(unpack(value))


_CONVERSIONS: Mapping[type, tuple[Callable[[Any], Any], Callable[[Any], Any]]] = {
    str: (pack, unpack),
    int: (_as_is, _as_is),
    dict: (to_json, json.loads),
    list: (to_json, json.loads),
}
_WRITERS = {name: _CONVERSIONS[JSON_TYPES[name][0]][0] for name in REPLY_FIELDS}
_READERS = {name: _CONVERSIONS[JSON_TYPES[name][0]][1] for name in REPLY_FIELDS}
# A million replies name the same model, and have the same few logged scores: keep one copy.
_READERS |= dict.fromkeys(("finish_reason", "model", "fingerprint"), _interned)
_READERS["extra"] = lru_cache(1024)(json.loads)


def reply_values(slot: Slot, reply: Reply) -> list[Any]:
    """In the order of `REPLY_COLUMNS`."""
    given = encode_reply(reply)
    values = [write(given[name]) if name in given else None for name, write in _WRITERS.items()]
    return [pack(slot[0]), pack(slot[1]), slot[2], *values]


def reply_from(row: tuple[Any, ...]) -> tuple[Slot, Reply]:
    columns = zip(REPLY_FIELDS, row[3:], strict=True)
    given = {name: _READERS[name](value) for name, value in columns if value is not None}
    return (unpack(row[0]), unpack(row[1]), row[2]), decode_reply(given)
