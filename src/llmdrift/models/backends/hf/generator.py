"""A reply as it is written, token by token, however the logits are computed."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, field

import torch

from llmdrift.models.backends.hf import prompts
from llmdrift.models.backends.hf.batcher import Batcher, Job
from llmdrift.models.backends.hf.decoding import check_extra
from llmdrift.models.backends.hf.sampling import Sampler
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
    def _prepare(self, request: Request) -> Generation:
        loaded, settings = self.loaded, request.settings
        extra = check_extra(settings.extra)
        variables = extra.get("chat_template_kwargs", {})
        text = prompts.render(loaded.tokenizer, request.messages, variables)
        tokens = prompts.encode_prompt(loaded.tokenizer, text)
        prompts.check_length(tokens, loaded.context if loaded.seq2seq else loaded.context - 1)
        room = loaded.context - (1 if loaded.seq2seq else len(tokens))
        limit = min(settings.max_tokens or DEFAULT_MAX_TOKENS, room)
        sampler = Sampler(request, extra)
        sent = {"prompt": text, "temperature": sampler.temperature, "max_tokens": limit, **extra}
        asked = {"seed": settings.seed, "top_logprobs": settings.top_logprobs}
        sent |= {name: value for name, value in asked.items() if value is not None}
        stop = extra.get("stop", ())
        stops = (stop,) if isinstance(stop, str) else tuple(stop)
        return Generation(request, tokens, sent, limit, sampler, stops)

    def _write(
        self, generations: Sequence[Generation], logits: torch.Tensor, deliver: Deliver
    ) -> None:
        """Adds a token to each generation, and delivers those that end with it."""
        peaks, likeliest = logits.max(-1)
        for generation, row, peak, token in zip(
            generations, logits, peaks.tolist(), likeliest.tolist(), strict=True
        ):
            if not math.isfinite(peak):
                self._finish(generation, deliver, error=self._not_a_number)
                continue
            if not generation.written and (count := generation.request.settings.top_logprobs):
                generation.top_logprobs = self._top_logprobs(row, count)
            if not generation.sampler.takes_likeliest:
                before = [] if self.loaded.seq2seq else generation.tokens
                token = generation.sampler.choose(row, before, generation.written)
            generation.written.append(token)
            if reason := self._finish_reason(generation):
                self._deliver(generation, reason, deliver)

    def _finish_reason(self, generation: Generation) -> str | None:
        if generation.written[-1] in self.loaded.end_tokens:
            return "stop"
        if generation.stops:
            # A token is at least a byte, so a new match lies within this many.
            reach = 4 * max(map(len, generation.stops)) + 1
            tail = self._text(generation.written[-reach:])
            if any(stop in tail for stop in generation.stops):
                return "stop"
        return "length" if len(generation.written) >= generation.limit else None

    def _deliver(self, generation: Generation, reason: str, deliver: Deliver) -> None:
        text = self._text(
            [token for token in generation.written if token not in self.loaded.end_tokens]
        )
        end = min((text.index(stop) for stop in generation.stops if stop in text), default=None)
        self._finish(
            generation,
            deliver,
            text=text[:end],
            finish_reason=reason,
            completion_tokens=len(generation.written),
            extra={"top_logprobs": generation.top_logprobs} if generation.top_logprobs else None,
        )

    def _text(self, tokens: list[int], *, special: bool = False) -> str:
        return str(
            self.loaded.tokenizer.decode(
                tokens, skip_special_tokens=not special, clean_up_tokenization_spaces=False
            )
        )

    def _top_logprobs(self, logits: torch.Tensor, count: int) -> dict[str, float]:
        values, tokens = logits.float().log_softmax(-1).topk(min(count, len(logits)))
        top: dict[str, float] = {}
        for token, value in zip(tokens.tolist(), values.tolist(), strict=True):
            if math.isfinite(value):  # of tokens that read the same, the likeliest stands
                top.setdefault(self._text([token], special=True), value)
        return top
