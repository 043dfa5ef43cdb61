"""The output file of OpenAI's Batch API. Only the input file has the prompts."""

import json
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

from llmdrift.errors import UsageError
from llmdrift.logs.log import (
    Entry,
    ImportOptions,
    Log,
    settings_from,
    tooling_columns,
    utc_time,
)
from llmdrift.models.http.decoding import tool_call
from llmdrift.records import Content, Message, Reply
from llmdrift.redaction import redact
from llmdrift.tables import as_id, as_text
from llmdrift.tables.cells import counted, some
from llmdrift.tables.chat import chat_tool_calls, content_text
from llmdrift.tables.json_text import json_values
from llmdrift.terminal import note

KEYS = ("custom_id",)

_PROMPT_FIELDS = ("messages", "input", "prompt")
_TOKEN_LIMITS = ("max_completion_tokens", "max_output_tokens", "max_tokens")
_TOOLING_FIELDS = ("tools", "tool_choice", "response_format", "text")
_TURN_FIELDS = ("tool_calls", "tool_call_id", "name")


def recognises(first: Mapping[str, Any]) -> bool:
    return "custom_id" in first and bool(first.keys() & {"response", "error", "body"})


def entries(path: Path, options: ImportOptions) -> Iterator[Entry]:
    log = Log(path, path.stem)
    prompts = _prompts(options.requests, log) if options.requests else {}
    unanswered, unasked = dict.fromkeys(prompts), []
    for _, line in json_values(path):
        if "body" in line:
            raise UsageError(f"{path} is a Batch input. Import the output, with --requests {path}")
        item, response = as_id(line["custom_id"]), line.get("response") or {}
        body = response.get("body") or {"error": line.get("error") or "the line has no response"}
        reply = _reply(response.get("status_code", 200), body)
        log.model = log.model or reply.model
        log.created = log.created or utc_time(body.get("created", body.get("created_at")))
        unanswered.pop(item, None)
        if prompts and item not in prompts:
            unasked.append(item)
        prompt, tooling = prompts.get(item, ("", {}))
        yield Entry(log, item, prompt, reply, columns=tooling)
    for item in unanswered:
        prompt, tooling = prompts[item]
        yield Entry(log, item, prompt, Reply(error=f"no line in {path.name}"), columns=tooling)
    for ids, only_in in ((list(unanswered), options.requests), (unasked, path)):
        if ids:
            note(f"{counted(len(ids), 'id')} only in {only_in}: {some(ids)}.")


def _prompts(path: Path, log: Log) -> dict[str, tuple[str | list[Message], dict[str, Any]]]:
    """By id: the prompt, and the tools and schema that went with it."""
    prompts: dict[str, tuple[str | list[Message], dict[str, Any]]] = {}
    for number, line in json_values(path):
        if not isinstance(line, dict) or not {"custom_id", "body"} <= line.keys():
            raise UsageError(f"{path}, line {number}: a Batch request has `custom_id` and `body`.")
        item, body = as_id(line["custom_id"]), dict(line["body"])
        if item in prompts:
            raise UsageError(
                f"{path}, line {number}: the custom_id {some([item])} stands twice, so its reply "
                "could answer either request. Give the input file that was really sent."
            )
        asked = [body.pop(name) for name in _PROMPT_FIELDS if name in body]
        prompts[item] = _as_prompt(next(iter(asked), "")), tooling_columns(body)
        for name in ("model", *(_TOOLING_FIELDS if tooling_columns(body) else ())):
            body.pop(name, None)
        log.settings = log.settings or settings_from(body, _TOKEN_LIMITS)
    return prompts


def _as_prompt(asked: Any) -> str | list[Message]:
    if not isinstance(asked, list):
        return as_text(asked)
    messages: list[Message] = []
    for step in asked:
        if step.get("type") == "function_call":  # the Responses API's form of a history
            if not messages or messages[-1]["role"] != "assistant":
                messages.append({"role": "assistant", "content": ""})
            call = tool_call(step.get("call_id"), step["name"], step["arguments"])
            messages[-1]["tool_calls"] = [
                *messages[-1].get("tool_calls", ()),
                *chat_tool_calls([call]),
            ]
        elif step.get("type") == "function_call_output":
            output = _content(step["output"])
            messages.append({"role": "tool", "content": output, "tool_call_id": step["call_id"]})
        elif "role" in step:
            more: Any = {name: step[name] for name in _TURN_FIELDS if step.get(name)}
            turn = {"role": as_text(step["role"]), "content": _content(step.get("content"))}
            messages.append(turn | more)
    return messages


def _content(content: Any) -> Content:
    """Text, unless there is an image or another part to keep."""
    if not isinstance(content, list) or all("text" in part for part in content):
        return content_text(content)
    return [_part(part) for part in content]


def _part(part: Mapping[str, Any]) -> Mapping[str, Any]:
    if part.get("type") == "input_image" and part.get("image_url"):
        return {"type": "image_url", "image_url": {"url": part["image_url"]}}
    return {"type": "text", "text": part["text"]} if "text" in part else part


def _reply(status: int, body: Mapping[str, Any]) -> Reply:
    """A batch may have gone to /v1/chat/completions, /v1/completions or /v1/responses."""
    from llmdrift.models.backends.openai import CHAT
    from llmdrift.models.backends.responses import RESPONSES

    if body.get("object") == "text_completion":
        choices = [{**choice, "message": {"content": choice["text"]}} for choice in body["choices"]]
        body = {**body, "choices": choices}
    api = RESPONSES if body.get("object") == "response" else CHAT
    reply = api.read(status, {}, json.dumps(body).encode())
    return reply if isinstance(reply, Reply) else Reply(error=redact(reply.message))
