"""What a request needs from a back end besides text turns. See `Model.accepts`."""

from collections.abc import Iterator

from llmdrift.records import Request

FEATURES = {
    "tools": "tools",
    "tool_choice": "a tool_choice",
    "response_schema": "a response schema",
    "tool_turns": "tool calls or tool results in its history",
    "images": "an image",
    "audio": "audio",
    "files": "a file",
    "other_parts": "a content part of an unknown type",
    "logprobs": "a request for log-probabilities",
    "continuations": "continuations to score",
}
"""Each feature's name, and how a message words it."""

_PARTS = {"image_url": "images", "input_audio": "audio", "file": "files"}
_TEXT_PARTS = ("text", "refusal")


def features_of(request: Request) -> Iterator[str]:
    settings = request.settings
    wanted = {
        "tools": settings.tools,
        "tool_choice": settings.tool_choice not in (None, "auto"),
        "response_schema": settings.response_schema is not None,
        "logprobs": settings.top_logprobs,
        "continuations": request.continuations,
    }
    yield from (name for name, value in wanted.items() if value)
    for message in request.messages:
        if message["role"] == "tool" or message.get("tool_calls"):
            yield "tool_turns"
        if isinstance(content := message["content"], list | tuple):
            kinds = (part.get("type", "text") for part in content)
            yield from (_PARTS.get(k, "other_parts") for k in kinds if k not in _TEXT_PARTS)
