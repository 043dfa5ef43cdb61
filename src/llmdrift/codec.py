"""A `Reply` as JSON values by field name, for the store, exports, imports and workers."""

from collections.abc import Iterable, Iterator, Mapping
from dataclasses import asdict, fields
from types import NoneType
from typing import Any

from llmdrift.errors import UsageError
from llmdrift.records import Reply, ToolCall

EXPORT_MARK = "llmdrift_export"
"""The first key of an exported run. Its value is the format's version."""
EXPORT_FORMAT = 2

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


def encode_reply(reply: Reply) -> dict[str, Any]:
    """Fields that are not set are left out, so a new field changes nothing that was written."""
    values = {name: value for name in REPLY_FIELDS if (value := getattr(reply, name)) is not None}
    if calls := values.pop("tool_calls", None):
        values["tool_calls"] = [asdict(call) for call in calls]
    return values


def decode_reply(values: Mapping[str, Any]) -> Reply:
    """Raises TypeError for a field that a reply or a tool call cannot have."""
    if "tool_calls" in values:
        values = {**values, "tool_calls": tuple(_calls(values["tool_calls"] or ()))}
    return Reply(**values)


def check_export_format(version: object, path: object) -> None:
    if type(version) is not int or not 1 <= version <= EXPORT_FORMAT:
        raise UsageError(
            f"{path} has export format {version}, and this llmdrift reads up to format "
            f"{EXPORT_FORMAT}. Upgrade llmdrift."
        )


def _calls(listed: Iterable[Mapping[str, Any]]) -> Iterator[ToolCall]:
    for each in listed:
        call = ToolCall(**each)
        if not all(isinstance(text, str) for text in (call.id, call.name, call.arguments)):
            raise TypeError("a tool call's id, name and arguments are text")
        yield call
