"""Attention over one packed sequence, in which each row sees only its own past.

The sequence holds a token for each row of each bucket, and then the unshared part of each new
prompt. Every other layer of the model works token by token, so it computes no padding.
"""

import math
from collections.abc import Sequence
from typing import Any

import torch
from torch.nn.functional import scaled_dot_product_attention
from transformers import AttentionInterface

from llmdrift.models.backends.hf.cache import KVBucket, Prompt

_NAME = "llmdrift_packed"


class _Part:
    """A stretch of the sequence. `attend` takes and returns [token, head, feature]."""

    def __init__(self, positions: Sequence[int], like: torch.Tensor) -> None:
        self.positions = torch.tensor(positions, device=like.device)
        self.span = max(positions) + 1
        self._dtype = like.dtype
        self._masks: dict[int | None, torch.Tensor] = {}

    def mask(self, window: int | None) -> torch.Tensor:
        if window not in self._masks:
            age = self.positions[:, None] - torch.arange(self.span, device=self.positions.device)
            hidden = (age < 0) | (age >= (window or self.span))
            zeros = torch.zeros_like(age, dtype=self._dtype)
            self._masks[window] = zeros.masked_fill_(hidden, -math.inf)
        return self._masks[window]


class NextTokens(_Part):
    def __init__(self, bucket: KVBucket) -> None:
        super().__init__(bucket.lengths, bucket.states)
        rows = len(bucket.lengths)
        self._slots = torch.arange(rows, device=bucket.states.device)
        self._states = bucket.states[:, :, :rows, :, : self.span]

    def attend(
        self, layer: int, query: torch.Tensor, new: torch.Tensor, scale: float, window: int | None
    ) -> torch.Tensor:
        states = self._states[layer]
        states[:, self._slots, :, self.positions] = new
        # Heads that share a key stand in for a run of queries, so the keys need no copies.
        grouped = torch.unflatten(query, 1, (states.shape[2], -1))
        mask = self.mask(window)[:, None, None]
        attended = scaled_dot_product_attention(grouped, states[0], states[1], mask, scale=scale)
        return attended.flatten(1, 2)


class NewPrompt(_Part):
    def __init__(self, prompt: Prompt) -> None:
        super().__init__(range(prompt.shared, len(prompt.tokens)), prompt.states)
        self._prompt = prompt

    def attend(
        self, layer: int, query: torch.Tensor, new: torch.Tensor, scale: float, window: int | None
    ) -> torch.Tensor:
        source, shared = self._prompt.source, self._prompt.shared
        states = self._prompt.states[layer]
        if source is not None:  # it may lie earlier in this sequence: its layer is done by now
            states[:, :, :shared] = source.states[layer, :, :, :shared]
        states[:, :, shared:] = new.permute(1, 2, 0, 3)
        causal = not shared and self.span <= (window or self.span)
        return scaled_dot_product_attention(
            query.transpose(0, 1)[None],
            states[:1],
            states[1:],
            None if causal else self.mask(window),
            is_causal=causal,
            scale=scale,
            enable_gqa=True,
        )[0].transpose(0, 1)


def use_packed_attention(model: Any) -> bool:
    """False if transformers declines, which it does with no more than a warning."""
    AttentionInterface.register(_NAME, _packed_attention)
    model.set_attn_implementation(_NAME)
    return bool(model.config._attn_implementation == _NAME)


def _packed_attention(
    module: Any,
    query: torch.Tensor,
    key: torch.Tensor,
    value: torch.Tensor,
    _mask: None,
    *,
    parts: Sequence[NextTokens | NewPrompt],
    scaling: float,
    sliding_window: int | None = None,
    **_: Any,
) -> tuple[torch.Tensor, None]:
    """Has the signature of transformers' attention functions. `parts` comes from the model call."""
    sizes = [len(part.positions) for part in parts]
    queries = torch.split(query[0].transpose(0, 1), sizes)
    states = torch.split(torch.cat([key, value]).permute(2, 0, 1, 3), sizes)
    attended = [
        part.attend(module.layer_idx, asking, new, scaling, sliding_window)
        for part, asking, new in zip(parts, queries, states, strict=True)
    ]
    return torch.cat(attended)[None], None
