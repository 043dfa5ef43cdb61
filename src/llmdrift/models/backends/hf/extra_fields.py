"""The `--extra` fields that a local model takes. Needs no torch, so mistakes are caught at once."""

import math
from collections.abc import Callable, Mapping
from typing import Any

from llmdrift.errors import UsageError, suggest


def _number(value: Any) -> bool:
    return type(value) in (int, float) and math.isfinite(value)


def _count(value: Any) -> bool:
    return type(value) is int and value >= 0


def _texts(value: Any) -> bool:
    texts = value if isinstance(value, list | tuple) else [value]
    return all(isinstance(text, str) and text for text in texts)


_FIELDS: dict[str, tuple[str, Callable[[Any], bool]]] = {
    "top_p": ("a number above 0, at most 1", lambda value: _number(value) and 0 < value <= 1),
    "top_k": ("a whole number, 0 for no limit", _count),
    "min_p": ("a number from 0 to 1", lambda value: _number(value) and 0 <= value <= 1),
    "repetition_penalty": ("a number above 0", lambda value: _number(value) and value > 0),
    "presence_penalty": ("a number", _number),
    "frequency_penalty": ("a number", _number),
    "no_repeat_ngram_size": ("a whole number, 0 for no limit", _count),
    "stop": ("a text or a list of texts, none empty", _texts),
    "apply_chat_template": ("true or false", lambda value: isinstance(value, bool)),
    "target_delimiter": ("a text", lambda value: isinstance(value, str)),
    "chat_template_kwargs": ("an object", lambda value: isinstance(value, Mapping)),
}
_FOR_SCORING = ("apply_chat_template", "target_delimiter")
_FOR_REPLIES = _FIELDS.keys() - {*_FOR_SCORING, "chat_template_kwargs"}


def check_extra(extra: Mapping[str, Any], scoring: bool | None = None) -> dict[str, Any]:
    """The fields that are set. A field that would have no effect is refused, never dropped.

    `scoring` says whether the request has continuations to score, where that is known.
    """
    given = {name: value for name, value in extra.items() if value is not None}
    for name, value in given.items():
        if name not in _FIELDS:
            raise UsageError(f"An hf: model has no extra field '{name}'. {suggest(name, _FIELDS)}")
        if scoring is not None and name in (_FOR_REPLIES if scoring else _FOR_SCORING):
            use = "replies that are generated" if scoring else "--metric log-likelihood"
            raise UsageError(f"The extra field '{name}' is only for {use}. Leave it out.")
        expected, holds = _FIELDS[name]
        if not holds(value):
            raise UsageError(f"The extra field '{name}' must be {expected}, not {value!r}.")
    return given
