"""A `Reply` as JSON values by field name, for the store, exports, imports and workers."""

from collections.abc import Callable, Iterable, Mapping
from dataclasses import asdict, astuple, fields
from operator import attrgetter
from types import NoneType
from typing import Any

from llmdrift.errors import UsageError
from llmdrift.records import Reply, ToolCall

EXPORT_MARK = "llmdrift_export"
"""The first key of an exported run. Its value is the format's version."""
EXPORT_FORMAT = 3

REPLY_FIELDS = tuple(each.name for each in fields(Reply))

JSON_TYPES: Mapping[str, tuple[type, ...]] = {
    "text": (str,),
    **dict.fromkeys(("finish_reason", "error", "model", "fingerprint"), (str, NoneType)),
    **dict.fromkeys(("prompt_tokens", "completion_tokens", "reasoning_tokens"), (int, NoneType)),
    "seconds": (int, float, NoneType),
    **dict.fromkeys(("sent", "extra"), (dict, NoneType)),
    "tool_calls": (list, NoneType),
}
"""What each field may be in a file that someone else wrote."""


field_values: Callable[[Reply], tuple[Any, ...]] = attrgetter(*REPLY_FIELDS)


def encode_reply(reply: Reply) -> dict[str, Any]:
    """Fields that are not set are left out, so a new field changes nothing that was written."""
    named = zip(REPLY_FIELDS, field_values(reply), strict=True)
    values = {name: value for name, value in named if value is not None}
    if calls := values.pop("tool_calls", None):
        values["tool_calls"] = encode_calls(calls)
    return values


def decode_reply(values: Mapping[str, Any]) -> Reply:
    """Raises TypeError for a field that a reply or a tool call cannot have."""
    if "tool_calls" in values:
        values = {**values, "tool_calls": decode_calls(values["tool_calls"] or ())}
    return Reply(**values)


def encode_calls(calls: Iterable[ToolCall]) -> list[dict[str, str]]:
    return [asdict(call) for call in calls]


def decode_calls(listed: Iterable[Mapping[str, Any]]) -> tuple[ToolCall, ...]:
    calls = tuple(ToolCall(**each) for each in listed)
    if not all(isinstance(text, str) for call in calls for text in astuple(call)):
        raise TypeError("a tool call's id, name and arguments are text")
    return calls


def check_export_format(version: object, path: object) -> None:
    if type(version) is not int or not 1 <= version <= EXPORT_FORMAT:
        raise UsageError(
            f"{path} has export format {version}, and this llmdrift reads up to format "
            f"{EXPORT_FORMAT}. Upgrade llmdrift."
        )
