"""One step's new prompts, with one attention call for each group of similar length."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from itertools import accumulate

import numpy as np
import torch
from torch import Tensor
from torch.nn.functional import scaled_dot_product_attention

from llmdrift.models.backends.hf.attention import CausalMasks, aligned
from llmdrift.models.backends.hf.cache import Prompt
from llmdrift.models.local.batching import rows_within
from llmdrift.models.local.devices import sent_to
from llmdrift.models.local.prefixes import Indices

_KEYS_PER_CALL = 32768


class Prefill:
    """Keeps the keys and values of the whole step in one arena, where each prompt has its places.

    The computed tokens come first, in the order of the sequence. After them come copies of the
    openings that are shared with the prompts of earlier steps.
    """

    def __init__(self, prompts: Sequence[Prompt], like: Tensor) -> None:
        """A prompt comes after its source, if that is of this step too."""
        groups = list(_groups(prompts))
        self.prompts = [prompt for group in groups for prompt in group]
        """In the order of the sequence."""
        self.tokens = [token for prompt in self.prompts for token in prompt.tokens[prompt.shared :]]
        self.ends = list(accumulate(len(prompt.tokens) - prompt.shared for prompt in self.prompts))
        """Where in `tokens` each prompt ends."""
        positions = np.concatenate([np.arange(p.shared, len(p.tokens)) for p in self.prompts])
        self.positions = torch.from_numpy(positions).to(like.device)
        self._places: dict[Prompt, Indices] = {}
        self._arena = self._lay_out(prompts, like)
        self._groups = [_Group(group, self._places, like) for group in groups]

    def attend(
        self, layer: int, query: Tensor, new: Tensor, scale: float, window: int | None
    ) -> Tensor:
        states = self._arena[layer]
        states[: len(new)] = new
        return torch.cat([group.attend(query, states, scale, window) for group in self._groups])

    def states_of(self, prompt: Prompt) -> Tensor:
        """After the forward pass: a copy, laid out as one row of the KV cache."""
        places = sent_to(self._arena.device, torch.from_numpy(self._places[prompt]))
        return self._arena.index_select(1, places).permute(0, 2, 3, 1, 4)

    def _lay_out(self, prompts: Sequence[Prompt], like: Tensor) -> Tensor:
        """The arena: [layer, place, key or value, head, feature]."""
        borrowed: dict[Prompt, int] = defaultdict(int)
        for prompt in prompts:
            if prompt.source and prompt.source.states is not None:
                borrowed[prompt.source] = max(borrowed[prompt.source], prompt.shared)
        layers, both, heads, _, features = like.shape
        start = len(self.tokens)
        arena = like.new_empty(layers, start + sum(borrowed.values()), both, heads, features)
        for source, count in borrowed.items():
            assert source.states is not None
            arena[:, start : start + count] = source.states[..., :count, :].permute(0, 3, 1, 2, 4)
            self._places[source] = np.arange(start, start + count)
            start += count
        ends = dict(zip(self.prompts, self.ends, strict=True))
        for prompt in prompts:
            places = np.arange(ends[prompt] - len(prompt.tokens), ends[prompt])
            if prompt.source:
                places[: prompt.shared] = self._places[prompt.source][: prompt.shared]
            self._places[prompt] = places
        return arena


class _Group:
    """Prompts that are padded on the right to one shape, by repeating their last token."""

    def __init__(self, prompts: list[Prompt], places: dict[Prompt, Indices], like: Tensor) -> None:
        def padded(rows: list[Indices], width: int) -> Tensor:
            wide = [row[np.minimum(np.arange(width), len(row) - 1)] for row in rows]
            return torch.from_numpy(np.stack(wide)).to(like.device)

        own = [places[prompt][prompt.shared :] for prompt in prompts]
        width, longest = max(map(len, own)), max(len(prompt.tokens) for prompt in prompts)
        self._whole = not any(prompt.shared for prompt in prompts)
        self._span = longest if self._whole else aligned(longest)
        self._queries = padded(own, width)
        self._keys = padded([places[prompt] for prompt in prompts], self._span)
        positions = padded([np.arange(p.shared, len(p.tokens)) for p in prompts], width)
        self._masks = CausalMasks(positions[:, None], self._span, like.dtype)
        real = np.concatenate([at * width + np.arange(len(row)) for at, row in enumerate(own)])
        self._real = torch.from_numpy(real).to(like.device)

    def attend(self, query: Tensor, states: Tensor, scale: float, window: int | None) -> Tensor:
        queries = query[self._queries].transpose(1, 2)
        both = states[self._keys].permute(2, 0, 3, 1, 4)
        causal = self._whole and self._span <= (window or self._span)
        if not query.is_cpu:  # there, not every fused kernel takes grouped-query attention
            both = both.repeat_interleave(queries.shape[1] // both.shape[2], 2)
        attended = scaled_dot_product_attention(
            queries,
            both[0],
            both[1],
            None if causal else self._masks[window],
            is_causal=causal,
            scale=scale,
            enable_gqa=query.is_cpu,
        )
        return attended.transpose(1, 2).flatten(0, 1)[self._real]


def _groups(prompts: Sequence[Prompt]) -> Iterator[list[Prompt]]:
    """Within a group, padding at most doubles the queries and the keys."""
    alike = defaultdict(list)
    for prompt in prompts:
        length = len(prompt.tokens)
        alike[(length - prompt.shared).bit_length(), length.bit_length()].append(prompt)
    for (_, bits), group in alike.items():
        rows = rows_within(_KEYS_PER_CALL, 1 << bits)
        yield from (group[start : start + rows] for start in range(0, len(group), rows))
