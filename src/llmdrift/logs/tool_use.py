"""Other tools' tool calls and tools, in the shapes that a run stores."""

from collections.abc import Iterable, Mapping
from typing import Any

from llmdrift.records import ToolCall

TOOLING_FIELDS = ("tools", "tool_choice", "response_format", "text")
"""The fields of a request that `tooling_of` reads."""


def in_history(calls: Iterable[ToolCall]) -> list[dict[str, Any]]:
    """The `tool_calls` of an assistant's turn."""
    return [
        {"id": c.id, "type": "function", "function": {"name": c.name, "arguments": c.arguments}}
        for c in calls
    ]


def tooling_of(request: Mapping[str, Any] | None) -> dict[str, Any]:
    """The columns of an item that hold what a request in OpenAI's shapes offered the model."""
    request, columns = request or {}, {}
    if isinstance(tools := request.get("tools"), list) and tools:
        columns["tools"] = tools
        columns |= {"tool_choice": request["tool_choice"]} if request.get("tool_choice") else {}
    shape = request.get("response_format") or (request.get("text") or {}).get("format")
    if isinstance(shape, dict) and (schema := shape.get("json_schema", shape).get("schema")):
        columns["response_schema"] = schema
    return columns
