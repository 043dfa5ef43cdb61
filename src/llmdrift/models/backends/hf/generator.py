"""A reply as it is written, token by token, however the logits are computed."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

import torch

from llmdrift.models.backends.hf import prompts
from llmdrift.models.backends.hf.batcher import Batcher, Job, Loaded
from llmdrift.models.backends.hf.extra_fields import check_extra
from llmdrift.models.backends.hf.responses import ResponseReader, implied_tokens
from llmdrift.models.backends.hf.sampling import Sampler, choose
from llmdrift.models.base import Deliver
from llmdrift.records import Request

DEFAULT_MAX_TOKENS = 512


@dataclass(eq=False)
class Generation(Job):
    limit: int
    sampler: Sampler
    stops: tuple[str, ...]
    written: list[int] = field(default_factory=list)
    top_logprobs: dict[str, float] | None = None

    def start(self) -> None:
        super().start()
        self.written.clear()
        self.sampler.rewind()


class Generator(Batcher[Generation]):
    def __init__(self, loaded: Loaded, batch_size: int) -> None:
        super().__init__(loaded, batch_size)
        self._template = prompts.ChatTemplate(loaded.tokenizer)
        self._reader = ResponseReader(loaded.tokenizer, loaded.model.config)

    def _prepare(self, request: Request) -> Generation:
        loaded, settings = self.loaded, request.settings
        extra = check_extra(settings.extra, scoring=False)
        text = self._template.render(request)
        tokens = prompts.encode_prompt(loaded.tokenizer, text)
        prompts.check_length(tokens, loaded.context if loaded.seq2seq else loaded.context - 1)
        room = loaded.context - (1 if loaded.seq2seq else len(tokens))
        limit = min(settings.max_tokens or DEFAULT_MAX_TOKENS, room)
        sampler = Sampler(request, extra, [] if loaded.seq2seq else tokens)
        sent = {"prompt": text, "temperature": sampler.temperature, "max_tokens": limit, **extra}
        asked = {"seed": settings.seed, "top_logprobs": settings.top_logprobs}
        sent |= {name: value for name, value in asked.items() if value is not None}
        stop = extra.get("stop", ())
        stops = (stop,) if isinstance(stop, str) else tuple(stop)
        return Generation(request, tokens, sent, limit, sampler, stops)

    def _write(self, rows: Sequence[Generation], logits: torch.Tensor, deliver: Deliver) -> None:
        """Adds a token to each row, and delivers those that end with it."""
        self._note_top_logprobs(rows, logits)
        tokens = choose(logits, [row.sampler for row in rows], [row.written for row in rows])
        for row, token in zip(rows, tokens, strict=True):
            if token < 0:
                self._finish(row, deliver, error=self._not_a_number)
                continue
            row.written.append(token)
            if reason := self._finish_reason(row):
                self._deliver(row, reason, deliver)

    def _finish_reason(self, row: Generation) -> str | None:
        if row.written[-1] in self.loaded.end_tokens:
            return "stop"
        if row.stops:
            # A token is at least a byte, so a new match lies within this many.
            reach = 4 * max(map(len, row.stops)) + 1
            tail = self._reader.text(row.written[-reach:])
            if any(stop in tail for stop in row.stops):
                return "stop"
        return "length" if len(row.written) >= row.limit else None

    def _deliver(self, row: Generation, reason: str, deliver: Deliver) -> None:
        tokenizer = self.loaded.tokenizer
        said = [token for token in row.written if token not in self.loaded.end_tokens]
        response = self._reader.read(
            said, row.sent["prompt"], prompts.tools_of(row.request), row.stops
        )
        reason = "tool_calls" if response.tool_calls and reason == "stop" else reason
        implied = implied_tokens(tokenizer, response.text, reason) == row.written
        extra: dict[str, Any] = {
            "top_logprobs": row.top_logprobs,
            "reasoning": response.reasoning,
            "token_ids": None if implied or self.loaded.seq2seq else list(row.written),
        }
        thought = response.reasoning and tokenizer.tokenize(response.reasoning)
        self._finish(
            row,
            deliver,
            text=response.text,
            finish_reason=reason,
            completion_tokens=len(row.written),
            extra={name: value for name, value in extra.items() if value} or None,
            tool_calls=response.tool_calls,
            reasoning_tokens=min(len(thought), len(row.written)) if thought else None,
        )

    def _note_top_logprobs(self, rows: Sequence[Generation], logits: torch.Tensor) -> None:
        """Of each reply's first token."""
        counts = {
            at: count
            for at, row in enumerate(rows)
            if not row.written and (count := row.request.settings.top_logprobs)
        }
        if not counts:
            return
        most = min(max(counts.values()), logits.shape[1])
        top = logits[list(counts)].float().log_softmax(-1).topk(most)
        for at, tokens, values in zip(counts, top[1].tolist(), top[0].tolist(), strict=True):
            rows[at].top_logprobs = by_token = dict[str, float]()
            for token, value in zip(tokens[: counts[at]], values, strict=False):
                if math.isfinite(value):  # of tokens that read the same, the likeliest stands
                    by_token.setdefault(self._reader.text([token], special=True), value)
