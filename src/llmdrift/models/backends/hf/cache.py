"""Keys and values, for rows that start and end at any time.

One row's states are a tensor of [layer, key or value, head, position, feature].
"""

from collections import deque
from collections.abc import Hashable, Iterable
from dataclasses import dataclass
from itertools import takewhile

import torch

_SMALLEST_BUCKET = 64
_PROMPTS_KEPT = 32
_PROMPT_TOKENS_KEPT = 8192


@dataclass(eq=False)
class Prompt:
    """A prompt's states. The first `shared` positions are copied from `source`, not computed."""

    tokens: list[int]
    source: "Prompt | None"
    shared: int
    states: torch.Tensor


class RecentPrompts:
    """The last few prompts, whose opening, such as a system prompt, the next may share."""

    def __init__(self) -> None:
        self._kept: deque[Prompt] = deque(maxlen=_PROMPTS_KEPT)

    def add(self, tokens: list[int], states: torch.Tensor) -> Prompt:
        # The last token is always computed: its logits are wanted.
        overlaps = [(_overlap(tokens[:-1], kept.tokens), kept) for kept in self._kept]
        shared, source = max(overlaps, key=lambda overlap: overlap[0], default=(0, None))
        prompt = Prompt(tokens, source if shared else None, shared, states)
        while self._kept and sum(len(kept.tokens) for kept in self._kept) > _PROMPT_TOKENS_KEPT:
            self._kept.popleft()
        self._kept.append(prompt)
        return prompt


def _overlap(one: list[int], other: list[int]) -> int:
    return sum(takewhile(bool, map(int.__eq__, one, other)))


class KVBucket:
    """Rows of like length, side by side with no gaps, so that one call attends over them all."""

    def __init__(self, like: torch.Tensor, capacity: int) -> None:
        layers, both, heads, _, features = like.shape
        self.capacity = capacity
        self.states = like.new_empty(layers, both, 1, heads, capacity, features)
        self.owners: list[Hashable] = []
        self.lengths: list[int] = []

    def put(self, owner: Hashable, states: torch.Tensor) -> None:
        slot, length = len(self.owners), states.shape[-2]
        if slot == self.states.shape[2]:
            layers, both, _, *rest = self.states.shape
            wider = self.states.new_empty(layers, both, 2 * slot, *rest)
            wider[:, :, :slot] = self.states
            self.states = wider
        self.states[:, :, slot, :, :length] = states
        self.states[:, :, slot, :, length:] = 0  # a mask hides any number, but not a stray NaN
        self.owners.append(owner)
        self.lengths.append(length)

    def remove(self, slot: int) -> None:
        last = len(self.owners) - 1
        if slot != last:
            self.states[:, :, slot] = self.states[:, :, last]
            self.owners[slot], self.lengths[slot] = self.owners[last], self.lengths[last]
        del self.owners[last], self.lengths[last]


class KVCache:
    """A bucket for each power of two, so that one long row does not pad all the short ones."""

    def __init__(self) -> None:
        self._by_capacity: dict[int, KVBucket] = {}

    def put(self, owner: Hashable, states: torch.Tensor) -> None:
        capacity = max(1 << states.shape[-2].bit_length(), _SMALLEST_BUCKET)
        if capacity not in self._by_capacity:
            self._by_capacity[capacity] = KVBucket(states, capacity)
        self._by_capacity[capacity].put(owner, states)

    def tidy(self, alive: Iterable[Hashable]) -> list[KVBucket]:
        """Drops rows that ended and moves full ones up. Each row then has room for a token."""
        keep = set(alive)
        for bucket in list(self._by_capacity.values()):
            for slot in reversed(range(len(bucket.owners))):
                owner, full = bucket.owners[slot], bucket.lengths[slot] == bucket.capacity
                if owner in keep and full:
                    self.put(owner, bucket.states[:, :, slot])
                if owner not in keep or full:
                    bucket.remove(slot)
        self._by_capacity = {s.capacity: s for s in self._by_capacity.values() if s.owners}
        return list(self._by_capacity.values())
