"""Runs transformers' response parser so that a malformed reply is still a reply."""

import json
import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import Any

from llmdrift.models.backends.hf.prompts import Tools
from llmdrift.records import ToolCall

Template = Mapping[str, Any]
"""A `response_template`, as transformers defines it."""

_REASONING_FIELDS = ("reasoning_content", "reasoning", "thinking")
_NAME = re.compile(r'"name"\s*:\s*"([^"\\]*)"')


@dataclass(frozen=True)
class Response:
    text: str
    reasoning: str | None = None
    tool_calls: tuple[ToolCall, ...] = ()


def parse(
    template: Template, written: str, tools: Tools, prompt: str = "", opened: str = ""
) -> Response:
    """`opened` is the tag of a reasoning block that the prompt ends with, such as `<think>`."""
    from transformers.utils.chat_parsing import parse_response
    from transformers.utils.chat_parsing.response_templates import load_response_template

    calls = template["fields"].get("tool_calls", {})
    in_json = calls.get("content") == "json"
    if in_json:
        lenient = {
            **calls,
            "content_args": {**calls.get("content_args", {}), "allow_non_json": True},
        }
        template = {**template, "fields": {**template["fields"], "tool_calls": lenient}}
    # Casting by the schema is for formats without types. In JSON it would hide a wrong one.
    casts: Any = None if in_json else list(tools)
    loaded = load_response_template(dict(template))
    # Short of its anchor, the parser would take the whole prompt for the start of the reply.
    prefix = prompt if loaded.start_anchor_re.search(prompt) else opened
    try:
        message = parse_response(written, loaded, prefix=prefix, tools=casts)
        found = list(_calls(message.get("tool_calls") or []))
    except (ValueError, KeyError, TypeError, RecursionError):
        if not tools:
            return Response(opened + written)
        message, found = {}, [_broken(written)]
    reasoning = next(filter(None, map(message.get, _REASONING_FIELDS)), None)
    numbered = (ToolCall(f"call_{at}", *call) for at, call in enumerate(found))
    return Response(
        str(message.get("content") or "").strip(), reasoning and str(reasoning), tuple(numbered)
    )


def _calls(value: Any) -> Iterator[tuple[str, str]]:
    """Each call's name and arguments."""
    if isinstance(value, list):
        for each in value:
            yield from _calls(each)
    elif isinstance(value, dict) and "function" in value and "name" not in value:
        yield from _calls(value["function"])
    elif isinstance(value, dict) and isinstance(value.get("name"), str):
        arguments = value.get("arguments", value.get("parameters", {}))
        text = (
            arguments if isinstance(arguments, str) else json.dumps(arguments, ensure_ascii=False)
        )
        yield value["name"], text
    else:
        yield _broken(value if isinstance(value, str) else json.dumps(value, ensure_ascii=False))


def _broken(written: str) -> tuple[str, str]:
    named = _NAME.search(written)
    return named[1] if named else "", written
