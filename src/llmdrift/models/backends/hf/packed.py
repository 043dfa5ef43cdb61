"""Continuous batching: a row leaves as its reply ends, and the next prompt takes its place."""

from typing import cast

import torch

from llmdrift.models.backends.hf.attention import Decode, Stretch
from llmdrift.models.backends.hf.batcher import Loaded
from llmdrift.models.backends.hf.cache import KVCache, PrefixCache, Prompt, capacity_for
from llmdrift.models.backends.hf.generator import Generation, Generator
from llmdrift.models.backends.hf.prefill import Prefill
from llmdrift.models.base import Deliver
from llmdrift.models.local import devices

# Past its memory a GPU raises an error, but a CPU process is killed: so there, stay well short.
_CPU_CACHE_BYTES = 3 << 30
# A bucket that grows is held twice for a moment, beside the one that its rows are leaving.
_SHARE_OF_FREE_MEMORY = 1 / 3
_ROWS = 64
_ROWS_BY_MEMORY = 1024


class PackedGenerator(Generator):
    """For a model on which `use_packed_attention` has succeeded."""

    def __init__(self, loaded: Loaded, batch_size: int | None) -> None:
        free = devices.free_bytes(loaded.device)
        super().__init__(loaded, batch_size or (_ROWS if free is None else _ROWS_BY_MEMORY))
        config = loaded.model.config.get_text_config()
        heads = config.num_attention_heads
        features = getattr(config, "head_dim", None) or config.hidden_size // heads
        shared_heads = getattr(config, "num_key_value_heads", None) or heads
        self._token_states = torch.empty(
            (config.num_hidden_layers, 2, shared_heads, 1, features),
            dtype=loaded.model.dtype,
            device=loaded.device,
        )
        self._reserves_whole_buckets = free is not None
        room = _CPU_CACHE_BYTES if free is None else int(free * _SHARE_OF_FREE_MEMORY)
        self._cache_tokens = room // self._token_states.nbytes
        self._prompt_tokens_per_step = 512 if loaded.device == "cpu" else 8192
        self._cache, self._prefixes = KVCache(self._token_states), PrefixCache()

    def clear(self) -> None:
        if self.running:  # a step was cut short, and left prompts without their states
            self._prefixes = PrefixCache()
        self._cache = KVCache(self._token_states)
        super().clear()

    def _room(self) -> int:
        return self.batch_size - len(self.running) - len(self.waiting)

    def _step(self, deliver: Deliver) -> None:
        buckets = self._cache.tidy(self.running)
        rows = [cast(Generation, owner) for bucket in buckets for owner in bucket.owners]
        tokens = [generation.written[-1] for generation in rows]
        last_of_row = list(range(len(tokens)))
        parts: list[Stretch] = [*map(Decode, buckets)]
        if new := self._admit():
            prefill = Prefill(list(new), self._token_states)
            rows += (new[prompt] for prompt in prefill.prompts)
            last_of_row += (len(tokens) + end - 1 for end in prefill.ends)
            tokens += prefill.tokens
            parts.append(prefill)
        logits = self.loaded.model(
            input_ids=torch.tensor([tokens], device=self.loaded.device),
            position_ids=torch.cat([part.positions for part in parts])[None],
            logits_to_keep=torch.tensor(last_of_row, device=self.loaded.device),
            use_cache=False,
            parts=parts,
        ).logits[0]
        parts.clear()  # their views would keep a bucket's old tensor alive as it grows
        for bucket in buckets:
            bucket.lengths = [length + 1 for length in bucket.lengths]
        if new:
            self._keep_states(prefill, new)
        self._write(rows, logits, deliver)

    def _admit(self) -> dict[Prompt, Generation]:
        new: dict[Prompt, Generation] = {}
        budget = self._prompt_tokens_per_step
        room = self._cache_tokens - sum(map(self._needs, self.running)) if self.waiting else 0
        while self.waiting and budget > 0 and len(self.running) < self.batch_size:
            room -= self._needs(self.waiting[0])
            if room < 0 and self.running:
                break
            generation = self._start_next()
            prompt = self._prefixes.add(generation.tokens)
            new[prompt] = generation
            budget -= len(prompt.tokens) - prompt.shared
        return new

    def _needs(self, generation: Generation) -> int:
        """The most places that it can come to hold in the KV cache."""
        length = len(generation.tokens) + generation.limit
        return capacity_for(length - 2) if self._reserves_whole_buckets else length

    def _keep_states(self, prefill: Prefill, new: dict[Prompt, Generation]) -> None:
        self._cache.reserve(len(job.tokens) for job in new.values() if job.limit > 1)
        for prompt, generation in new.items():
            prompt.source = None  # or each prompt would keep all earlier ones in memory
            goes_on, recent = generation.limit > 1, prompt in self._prefixes
            if goes_on or recent:
                states = prefill.states_of(prompt)
                prompt.states = states if recent else None
                if goes_on:
                    self._cache.put(generation, states)
