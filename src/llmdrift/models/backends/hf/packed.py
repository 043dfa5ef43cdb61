"""Continuous batching: a row leaves as its reply ends, and the next prompt takes its place."""

from typing import cast

import torch

from llmdrift.models.backends.hf.attention import NewPrompt, NextTokens
from llmdrift.models.backends.hf.cache import KVCache, Prompt, RecentPrompts
from llmdrift.models.backends.hf.generator import Generation, Generator
from llmdrift.models.backends.hf.loaded import Loaded
from llmdrift.models.base import Deliver

# Past its memory a GPU raises an error, but a CPU process is killed: so there, stay well short.
_CPU_CACHE_BYTES = 3 << 30


class PackedGenerator(Generator):
    """For a model on which `use_packed_attention` has succeeded."""

    def __init__(self, loaded: Loaded, batch_size: int | None) -> None:
        super().__init__(loaded, batch_size or 64)
        config = loaded.model.config
        heads = config.num_attention_heads
        features = getattr(config, "head_dim", None) or config.hidden_size // heads
        shared_heads = getattr(config, "num_key_value_heads", None) or heads
        self._token_states = torch.empty(
            (config.num_hidden_layers, 2, shared_heads, 1, features),
            dtype=loaded.model.dtype,
            device=loaded.device,
        )
        self._prompt_tokens_per_step = 512 if loaded.device == "cpu" else 8192
        self._cache, self._recent = KVCache(), RecentPrompts()

    def clear(self) -> None:
        if self.running:  # a step was cut short, and left states half written
            self._recent = RecentPrompts()
        self._cache = KVCache()
        super().clear()

    def _room(self) -> int:
        return self.batch_size - len(self.running) - len(self.waiting)

    def _step(self, deliver: Deliver) -> None:
        buckets = self._cache.tidy(self.running)
        going_on = [cast(Generation, owner) for bucket in buckets for owner in bucket.owners]
        new = self._admit()
        parts: list[NextTokens | NewPrompt] = [*map(NextTokens, buckets)]
        parts += map(NewPrompt, new.values())
        tokens = [generation.written[-1] for generation in going_on]
        last_of_row = list(range(len(tokens)))
        for prompt in new.values():
            tokens += prompt.tokens[prompt.shared :]
            last_of_row.append(len(tokens) - 1)
        logits = self.loaded.model(
            input_ids=torch.tensor([tokens], device=self.loaded.device),
            position_ids=torch.cat([part.positions for part in parts])[None],
            logits_to_keep=torch.tensor(last_of_row, device=self.loaded.device),
            use_cache=False,
            parts=parts,
        ).logits[0]
        for bucket in buckets:
            bucket.lengths = [length + 1 for length in bucket.lengths]
        self._write([*going_on, *new], logits, deliver)
        for generation, prompt in new.items():
            prompt.source = None  # or each prompt would keep all earlier ones in memory
            if generation in self.running:
                self._cache.put(generation, prompt.states)

    def _admit(self) -> dict[Generation, Prompt]:
        new: dict[Generation, Prompt] = {}
        layers, both, heads, _, features = self._token_states.shape
        budget = self._prompt_tokens_per_step
        while self.waiting and budget > 0 and self._fits(self.waiting[0]):
            generation = self._start_next()
            states = self._token_states.new_empty(
                layers, both, heads, len(generation.tokens), features
            )
            new[generation] = self._recent.add(generation.tokens, states)
            budget -= len(generation.tokens) - new[generation].shared
        return new

    def _fits(self, generation: Generation) -> bool:
        if not self.running or self.loaded.device != "cpu":
            return len(self.running) < self.batch_size
        tokens = sum(len(row.tokens) + row.limit for row in (generation, *self.running))
        roomy = tokens * self._token_states.nbytes <= _CPU_CACHE_BYTES
        return roomy and len(self.running) < self.batch_size
