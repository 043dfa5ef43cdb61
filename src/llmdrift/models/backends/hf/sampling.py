"""Chooses a batch's next tokens. A seeded request has its own randomness, whatever its batch."""

import hashlib
import json
import secrets
from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence
from typing import Any

import torch
from torch import Tensor

from llmdrift.models.local.devices import sent_to
from llmdrift.records import Request

# In the order of `generate`. Field: (its class in transformers, the value that turns it off).
_PENALTIES = {
    "repetition_penalty": ("RepetitionPenaltyLogitsProcessor", 1),
    "no_repeat_ngram_size": ("NoRepeatNGramLogitsProcessor", 0),
}
_FILTERS = {
    "top_k": ("TopKLogitsWarper", 0),
    "top_p": ("TopPLogitsWarper", 1),
    "min_p": ("MinPLogitsWarper", 0),
}
_COLDEST = 1e-5  # below this, dividing by the temperature overflows and means greedy anyway


class Sampler:
    def __init__(self, request: Request, extra: Mapping[str, Any], before: list[int]) -> None:
        """`before` is what the decoder sees ahead of the reply."""
        self.temperature = request.settings.temperature or 0.0
        self.greedy = self.temperature < _COLDEST
        self.filters = _processors(_FILTERS, extra)
        self.kind = (self.temperature, *map(extra.get, _FILTERS))
        """Rows of one kind are sampled together."""
        self._before = before
        self._seed = _seed_of(request)
        self._penalties = _processors(_PENALTIES, extra)
        self._presence = extra.get("presence_penalty", 0)
        self._frequency = extra.get("frequency_penalty", 0)
        self.penalised = bool(self._penalties or self._presence or self._frequency)
        self._generator: torch.Generator | None = None

    def rewind(self) -> None:
        self._generator = None

    def generator(self, device: torch.device) -> torch.Generator | None:
        """None without a seed."""
        if self._generator is None and self._seed is not None:
            self._generator = torch.Generator(device).manual_seed(self._seed)
        return self._generator

    def penalise(self, scores: Tensor, written: list[int]) -> None:
        """Changes one row of scores in place."""

        def on_device(values: list[Any], dtype: torch.dtype = torch.long) -> Any:
            return sent_to(scores.device, torch.tensor(values, dtype=dtype))

        for penalty in self._penalties:
            scores.copy_(penalty(on_device([self._before + written]), scores[None])[0])
        if written and (self._presence or self._frequency):
            counts = Counter(written)
            costs = [self._presence + self._frequency * count for count in counts.values()]
            scores[on_device(list(counts))] -= on_device(costs, scores.dtype)


def choose(logits: Tensor, samplers: Sequence[Sampler], written: Sequence[list[int]]) -> list[int]:
    """A token for each row, or -1 where the logits are no numbers. Waits for the device once."""
    peaks, tokens = logits.max(-1)
    kinds = defaultdict(list)
    for row, sampler in enumerate(samplers):
        if sampler.penalised or not sampler.greedy:
            kinds[sampler.kind].append(row)
    for rows in kinds.values():
        index = sent_to(logits.device, torch.tensor(rows))
        scores = logits[index].float()
        for at, row in enumerate(rows):
            if samplers[row].penalised:
                samplers[row].penalise(scores[at], written[row])
        tokens[index] = _draw(scores, [samplers[row] for row in rows])
    return tokens.masked_fill_(~peaks.isfinite(), -1).tolist()


def _draw(scores: Tensor, samplers: Sequence[Sampler]) -> Tensor:
    """The exponential race that `torch.multinomial` runs, with each row's own generator."""
    if samplers[0].greedy:
        return scores.argmax(-1)
    scores /= samplers[0].temperature
    for narrow in samplers[0].filters:
        scores = narrow(None, scores)
    noise = torch.empty_like(scores)
    generators = [sampler.generator(scores.device) for sampler in samplers]
    if any(own is None for own in generators):
        fresh = torch.Generator(scores.device).manual_seed(secrets.randbits(63))
        noise.exponential_(generator=fresh)
    for row, generator in enumerate(generators):
        if generator is not None:
            noise[row].exponential_(generator=generator)
    return scores.softmax(-1).div_(noise).argmax(-1)


def _seed_of(request: Request) -> int | None:
    """A seed for this item and repeat. One seed for all items would correlate their errors."""
    if request.settings.seed is None:
        return None
    asked = [request.settings.seed, request.repeat, request.item_id, request.role, request.prompt]
    return int.from_bytes(hashlib.sha256(json.dumps(asked).encode()).digest()[:7])


def _processors(known: Mapping[str, tuple[str, int]], extra: Mapping[str, Any]) -> list[Any]:
    import transformers

    return [
        getattr(transformers, kind)(float(value) if name == "repetition_penalty" else value)
        for name, (kind, off) in known.items()
        if (value := extra.get(name, off)) != off
    ]
