"""The output file of OpenAI's Batch API. Only the input file has the prompts."""

import json
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

from llmdrift.errors import UsageError
from llmdrift.logs.log import Entry, ImportOptions, Log, moment, settings_from
from llmdrift.records import Message, Reply
from llmdrift.redaction import redact
from llmdrift.tables import as_id, as_text
from llmdrift.tables.cells import counted, some
from llmdrift.tables.chat import content_text
from llmdrift.tables.json_text import json_values
from llmdrift.terminal import note

KEYS = ("custom_id",)

_PROMPT_FIELDS = ("messages", "input", "prompt")
_TOKEN_LIMITS = ("max_completion_tokens", "max_output_tokens", "max_tokens")
_INCOMPLETE = {"max_output_tokens": "length", "content_filter": "content_filter"}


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
        log.created = log.created or moment(body.get("created", body.get("created_at")))
        unanswered.pop(item, None)
        if prompts and item not in prompts:
            unasked.append(item)
        yield Entry(log, item, prompts.get(item, ""), reply)
    for item in unanswered:
        yield Entry(log, item, prompts[item], Reply(error=f"no line in {path.name}"))
    for ids, only_in in ((list(unanswered), options.requests), (unasked, path)):
        if ids:
            note(f"{counted(len(ids), 'id')} only in {only_in}: {some(ids)}.")


def _prompts(path: Path, log: Log) -> dict[str, str | list[Message]]:
    prompts = {}
    for number, line in json_values(path):
        if not isinstance(line, dict) or not {"custom_id", "body"} <= line.keys():
            raise UsageError(f"{path}, line {number}: a Batch request has `custom_id` and `body`.")
        body = dict(line["body"])
        asked = [body.pop(name) for name in _PROMPT_FIELDS if name in body]
        prompts[as_id(line["custom_id"])] = _as_prompt(next(iter(asked), ""))
        body.pop("model", None)
        log.settings = log.settings or settings_from(body, _TOKEN_LIMITS)
    return prompts


def _as_prompt(asked: Any) -> str | list[Message]:
    if not isinstance(asked, list):
        return as_text(asked)
    said = [each for each in asked if "role" in each]
    return [Message(role=as_text(m["role"]), content=content_text(m.get("content"))) for m in said]


def _reply(status: int, body: Mapping[str, Any]) -> Reply:
    from llmdrift.models.backends.openai import CHAT

    reply = CHAT.read(status, {}, json.dumps(_as_chat_completion(body)).encode())
    return reply if isinstance(reply, Reply) else Reply(error=redact(reply.message))


def _as_chat_completion(body: Mapping[str, Any]) -> Mapping[str, Any]:
    """A batch may also have gone to /v1/completions or /v1/responses."""
    if body.get("object") == "text_completion":
        choices = [{**each, "message": {"content": each["text"]}} for each in body["choices"]]
        return {**body, "choices": choices}
    if body.get("object") != "response":
        return body
    messages = [each for each in body.get("output") or () if each.get("type") == "message"]
    parts = [part for message in messages for part in message["content"]]
    refusal = "".join(part.get("refusal") or "" for part in parts)
    finish = _INCOMPLETE.get((body.get("incomplete_details") or {}).get("reason", ""), "stop")
    usage = body.get("usage") or {}
    return {
        **body,
        "choices": [{"message": {"content": parts, "refusal": refusal}, "finish_reason": finish}],
        "usage": {
            "prompt_tokens": usage.get("input_tokens"),
            "completion_tokens": usage.get("output_tokens"),
        },
    }
