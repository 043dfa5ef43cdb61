"""Attention over one packed sequence, in which each row sees only its own past.

The sequence holds a token for each row of each bucket (decode), and then the unshared part of each
new prompt (prefill). Every other layer works token by token, so it computes no padding.
"""

import math
from collections.abc import Sequence
from typing import Any, Protocol

import torch
from torch import Tensor
from torch.nn.functional import scaled_dot_product_attention
from transformers import AttentionInterface

from llmdrift.models.backends.hf.cache import KVBucket

_NAME = "llmdrift_packed"
_ALIGNMENT = 16  # CUDA's kernel would copy a mask of another width in every layer


class Stretch(Protocol):
    """A part of the sequence."""

    positions: Tensor

    def attend(
        self, layer: int, query: Tensor, new: Tensor, scale: float, window: int | None
    ) -> Tensor:
        """Takes and gives [token, head, feature]. `new` has [key or value] after the token."""


class CausalMasks:
    """For queries at `positions`, over `span` keys: one mask for each sliding window."""

    def __init__(self, positions: Tensor, span: int, dtype: torch.dtype) -> None:
        self._positions, self._span, self._dtype = positions, span, dtype
        self._masks: dict[int | None, Tensor] = {}

    def __getitem__(self, window: int | None) -> Tensor:
        if window not in self._masks:
            keys = torch.arange(self._span, device=self._positions.device)
            queries = self._positions[..., None]
            hidden = (keys > queries) | (keys <= queries - (window or self._span))
            zeros = torch.zeros_like(hidden, dtype=self._dtype)
            self._masks[window] = zeros.masked_fill_(hidden, -math.inf)
        return self._masks[window]


def aligned(span: int) -> int:
    return -(-span // _ALIGNMENT) * _ALIGNMENT


class Decode:
    """The next token of each row of a bucket."""

    def __init__(self, bucket: KVBucket) -> None:
        rows, span, device = len(bucket.lengths), max(bucket.lengths) + 1, bucket.states.device
        span = span if device.type == "cpu" else aligned(span)
        self.positions = torch.tensor(bucket.lengths, device=device)
        self._masks = CausalMasks(self.positions[:, None, None], span, bucket.states.dtype)
        self._slots = torch.arange(rows, device=device)
        self._states = bucket.states[:, :, :rows, :, :span]

    def attend(
        self, layer: int, query: Tensor, new: Tensor, scale: float, window: int | None
    ) -> Tensor:
        states = self._states[layer]
        states[:, self._slots, :, self.positions] = new
        keys, values = states
        # Heads that share a key stand in for a run of queries, so the keys need no copies.
        grouped = torch.unflatten(query, 1, (keys.shape[1], -1))
        attended = scaled_dot_product_attention(
            grouped, keys, values, self._masks[window], scale=scale
        )
        return attended.flatten(1, 2)


def use_packed_attention(model: Any) -> bool:
    """False if transformers declines, which it does with no more than a warning."""
    AttentionInterface.register(_NAME, _packed_attention)
    config = model.config.get_text_config()
    model.set_attn_implementation(_NAME if config is model.config else {"text_config": _NAME})
    return bool(config._attn_implementation == _NAME)


def _packed_attention(
    module: Any,
    query: Tensor,
    key: Tensor,
    value: Tensor,
    _mask: None,
    *,
    parts: Sequence[Stretch],
    scaling: float,
    sliding_window: int | None = None,
    **_: Any,
) -> tuple[Tensor, None]:
    """Has the signature of transformers' attention functions. `parts` comes from the model call."""
    sizes = [len(part.positions) for part in parts]
    queries = torch.split(query[0].transpose(0, 1), sizes)
    states = torch.split(torch.cat([key, value]).permute(2, 0, 1, 3), sizes)
    attended = [
        part.attend(module.layer_idx, asking, new, scaling, sliding_window)
        for part, asking, new in zip(parts, queries, states, strict=True)
    ]
    return (attended[0] if len(attended) == 1 else torch.cat(attended))[None], None
