"""Plans batches in which a repeated text, or a shared beginning, is computed once.

A causal model's state at a position depends only on the tokens up to it. So all positions that end
the same prefix are one *node*, and a text that is a prefix of another needs no row of its own.
"""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from itertools import groupby

import numpy as np
from numpy.typing import NDArray

Tokens = tuple[int, ...]
Indices = NDArray[np.int64]

# Rows that open with this many equal tokens are kept in one batch, whatever their lengths.
_SHARED_OPENING = 6


@dataclass(frozen=True)
class Layout:
    """One batch. Its rows are padded on the right, where no real token can see the padding."""

    tokens: Indices
    """Rows × positions."""
    nodes: Indices
    """Rows × positions: the node at each position."""
    first: Indices
    """For each node, where it first stands in the flattened batch."""
    paths: dict[Tokens, Indices]
    """The nodes of each sequence, in order."""

    @property
    def children(self) -> Indices:
        """The nodes that have a token before them."""
        return np.flatnonzero(self.first % self.tokens.shape[1])

    def parents(self, children: Indices) -> Indices:
        return self.nodes.ravel()[self.first[children] - 1]


def plan(sequences: Iterable[Tokens], budget: int) -> list[Layout]:
    """Batches of at most `budget` padded tokens, or of one row; the longest rows go first."""
    prefixes = _prefixes_by_row(sequences)
    groups = [
        list(rows) for _, rows in groupby(sorted(prefixes), lambda row: row[:_SHARED_OPENING])
    ]
    groups.sort(key=lambda rows: -max(map(len, rows)))
    return [_layout(sorted(rows), prefixes) for rows in _batches(groups, budget)]


def _prefixes_by_row(sequences: Iterable[Tokens]) -> dict[Tokens, list[Tokens]]:
    """Maps each sequence that no other extends to the given sequences that are its prefixes."""
    prefixes: dict[Tokens, list[Tokens]] = {}
    row: Tokens = ()
    for sequence in sorted(set(sequences), reverse=True):
        if row[: len(sequence)] != sequence:
            row = sequence
        prefixes.setdefault(row, []).append(sequence)
    return prefixes


def _batches(groups: list[list[Tokens]], budget: int) -> Iterator[list[Tokens]]:
    batch: list[Tokens] = []
    for group in groups:
        if batch and _padded_size(batch + group) > budget:
            yield batch
            batch = []
        for row in group:
            if batch and _padded_size([*batch, row]) > budget:
                yield batch
                batch = []
            batch.append(row)
    if batch:
        yield batch


def _padded_size(rows: list[Tokens]) -> int:
    return len(rows) * max(map(len, rows))


def _layout(rows: list[Tokens], prefixes: dict[Tokens, list[Tokens]]) -> Layout:
    """In sorted rows, the longest beginning that a row shares is with the row above."""
    width = max(map(len, rows))
    tokens, nodes = np.zeros((2, len(rows), width), np.int64)
    first: list[int] = []
    paths: dict[Tokens, Indices] = {}
    for number, row in enumerate(rows):
        above = rows[number - 1] if number else ()
        pairs = enumerate(zip(above, row, strict=False))
        shared = next((position for position, (one, other) in pairs if one != other), 0)
        tokens[number, : len(row)] = row
        nodes[number, :shared] = nodes[number - 1, :shared]
        nodes[number, shared : len(row)] = np.arange(len(row) - shared) + len(first)
        first += range(number * width + shared, number * width + len(row))
        paths |= {prefix: nodes[number, : len(prefix)] for prefix in prefixes[row]}
    return Layout(tokens, nodes, np.array(first), paths)
