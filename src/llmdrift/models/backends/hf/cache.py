"""A KV cache for rows that start and end at any time.

One row's states are a tensor of [layer, key or value, head, position, feature].
"""

from collections import Counter, deque
from collections.abc import Hashable, Iterable
from dataclasses import dataclass
from itertools import takewhile

import torch

_SMALLEST_BUCKET = 64
_PROMPTS_KEPT = 32
_PROMPT_TOKENS_KEPT = 8192


@dataclass(eq=False)
class Prompt:
    """The states of its first `shared` positions are those of `source`, and are not computed."""

    tokens: list[int]
    source: "Prompt | None"
    shared: int
    states: torch.Tensor | None = None
    """Set once they are computed, and only while a later prompt may share them."""


class PrefixCache:
    """The last few prompts, whose opening, such as a system prompt, the next may share."""

    def __init__(self) -> None:
        self._kept: deque[Prompt] = deque(maxlen=_PROMPTS_KEPT)

    def __contains__(self, prompt: Prompt) -> bool:
        return prompt in self._kept

    def add(self, tokens: list[int]) -> Prompt:
        opening = tokens[:-1]  # the last token is always computed: its logits are wanted
        overlaps = [(_overlap(opening, kept.tokens), kept) for kept in self._kept]
        shared, source = max(overlaps, key=lambda overlap: overlap[0], default=(0, None))
        prompt = Prompt(tokens, source if shared else None, shared)
        while self._kept and sum(len(kept.tokens) for kept in self._kept) > _PROMPT_TOKENS_KEPT:
            self._kept.popleft()
        self._kept.append(prompt)
        return prompt


def _overlap(one: list[int], other: list[int]) -> int:
    return sum(takewhile(bool, map(int.__eq__, one, other)))


def capacity_for(length: int) -> int:
    """The bucket that has room for one token more."""
    return max(1 << length.bit_length(), _SMALLEST_BUCKET)


class KVBucket:
    """Rows of similar length in one tensor, so that one attention call serves them all."""

    def __init__(self, like: torch.Tensor, capacity: int) -> None:
        layers, both, heads, _, features = like.shape
        self.capacity = capacity
        self.states = like.new_empty(layers, both, 0, heads, capacity, features)
        self.owners: list[Hashable] = []
        self.lengths: list[int] = []

    def reserve(self, more: int) -> None:
        layers, both, slots, *rest = self.states.shape
        used = len(self.owners)
        if used + more > slots:
            wider = self.states.new_empty(layers, both, max(used + more, slots * 3 // 2), *rest)
            wider[:, :, :used] = self.states[:, :, :used]
            self.states = wider

    def put(self, owner: Hashable, states: torch.Tensor) -> None:
        self.reserve(1)
        slot, length = len(self.owners), states.shape[-2]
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

    def __init__(self, like: torch.Tensor) -> None:
        self._like = like
        self._by_capacity: dict[int, KVBucket] = {}

    def reserve(self, lengths: Iterable[int]) -> None:
        """Makes room for rows that come together, so that each bucket grows once."""
        for capacity, rows in Counter(map(capacity_for, lengths)).items():
            self._bucket(capacity).reserve(rows)

    def put(self, owner: Hashable, states: torch.Tensor) -> None:
        self._bucket(capacity_for(states.shape[-2])).put(owner, states)

    def tidy(self, alive: Iterable[Hashable]) -> list[KVBucket]:
        """Drops rows that ended and moves full ones up. Each row then has room for a token."""
        keep = set(alive)
        for bucket in list(self._by_capacity.values()):
            rows = list(enumerate(zip(bucket.owners, bucket.lengths, strict=True)))
            self.reserve(n for _, (owner, n) in rows if n == bucket.capacity and owner in keep)
            for slot, (owner, length) in reversed(rows):
                if owner in keep and length == bucket.capacity:
                    self.put(owner, bucket.states[:, :, slot])
                if owner not in keep or length == bucket.capacity:
                    bucket.remove(slot)
        self._by_capacity = {b.capacity: b for b in self._by_capacity.values() if b.owners}
        return list(self._by_capacity.values())

    def _bucket(self, capacity: int) -> KVBucket:
        if capacity not in self._by_capacity:
            self._by_capacity[capacity] = KVBucket(self._like, capacity)
        return self._by_capacity[capacity]
