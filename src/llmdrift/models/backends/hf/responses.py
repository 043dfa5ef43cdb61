"""From the tokens that a model wrote to its reply: text, reasoning and tool calls."""

import re
from collections.abc import Sequence
from dataclasses import replace
from functools import cached_property
from typing import Any

from llmdrift.answers import final_text, thinking_unclosed
from llmdrift.models.backends.hf.prompts import Tools
from llmdrift.models.backends.hf.response_templates import (
    Response,
    Template,
    own_template,
    parse,
    tool_call_template,
)
from llmdrift.records import Reply

_LAST_TAG = re.compile(r"(?:<[^<>]+>|\[\w+\]|◁\w+▷)\s*\Z")
_TAG_REACH = 64


class ResponseReader:
    def __init__(self, tokenizer: Any, config: Any) -> None:
        self._tokenizer, self._config = tokenizer, config
        added = tokenizer.added_tokens_decoder
        self._special = {id: token.content for id, token in added.items() if token.special}
        # Without these marks, scratch work would pass for the answer.
        self._marks = {
            id for id, tag in self._special.items() if final_text(f"a{tag}b") != f"a{tag}b"
        }
        self._own_template = own_template(tokenizer)

    @cached_property
    def call_template(self) -> Template | None:
        return tool_call_template(self._tokenizer, self._config)

    def text(self, tokens: list[int], *, special: bool = False) -> str:
        return str(
            self._tokenizer.decode(
                tokens, skip_special_tokens=not special, clean_up_tokenization_spaces=False
            )
        )

    def read(self, tokens: list[int], prompt: str, tools: Tools, stops: Sequence[str]) -> Response:
        """`tokens` are without the end token."""
        marked = not self._special.keys().isdisjoint(tokens)
        template = self.call_template if tools else self._own_template if marked else None
        opened = self._opened_block(prompt)
        if template is None:
            kept = [token for token in tokens if token in self._marks or token not in self._special]
            text = _until(self.text(kept, special=not self._marks.isdisjoint(kept)), stops)
            # Put back the tag that the template opened, or unfinished reasoning reads as an answer.
            return Response(opened + text if opened and thinking_unclosed(opened + text) else text)
        response = parse(
            template, _until(self.text(tokens, special=True), stops), tools, prompt, opened
        )
        text = response.text
        for token in (self._special.keys() - self._marks) & set(tokens):
            text = text.replace(self._special[token], "")
        return replace(response, text=text.strip())

    def _opened_block(self, prompt: str) -> str:
        """The tag of a reasoning block that the chat template began, as DeepSeek-R1's does."""
        last = self._tokenizer.chat_template and _LAST_TAG.search(prompt[-_TAG_REACH:])
        return last[0] if last and thinking_unclosed(last[0]) else ""


def implied_tokens(tokenizer: Any, text: str, finish_reason: str | None) -> list[int]:
    """The tokens of a reply's text. A reply stores `token_ids` only if re-tokenizing differs."""
    tokens: list[int] = tokenizer(text, add_special_tokens=False, verbose=False)["input_ids"]
    ended = finish_reason == "stop" and tokenizer.eos_token_id is not None
    return [*tokens, tokenizer.eos_token_id] if ended else tokens


def written_tokens(tokenizer: Any, reply: Reply) -> list[int]:
    """The tokens of an `hf:` reply, with the one that ended it."""
    kept = (reply.extra or {}).get("token_ids")
    return list(kept) if kept else implied_tokens(tokenizer, reply.text, reply.finish_reason)


def _until(text: str, stops: Sequence[str]) -> str:
    return text[: min((text.index(stop) for stop in stops if stop in text), default=None)]
