"""What one forward pass says about each token: all that a one-pass detector may need."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.float64]

OWN_COLUMNS = 4
"""The columns that the scorer gives alone. A sampling model adds two."""


@dataclass(frozen=True)
class TokenStats:
    """One value for each token after the first. p is the scorer; q the sampler, by default p."""

    log_p: Floats
    rank: Floats
    """From 1: one more than the number of likelier tokens."""
    entropy: Floats
    expected: Floats
    """E_q[log p]."""
    variance: Floats
    """Var_q[log p]."""
    truncated: bool = False
    """The text went on beyond the token limit."""

    def __len__(self) -> int:
        return len(self.log_p)


def pack(columns: NDArray[np.float32], truncated: bool) -> bytes:
    """`columns` is tokens × (log p, rank, entropy, variance[, E_q[log p], Var_q[log p]])."""
    return bytes([truncated, columns.shape[1]]) + columns.astype("<f4").tobytes()


def unpack(packed: bytes) -> TokenStats:
    log_p, rank, entropy, variance, *sampled = _columns(packed).T.astype(np.float64)
    expected, variance = sampled or (-entropy, variance)
    return TokenStats(log_p, rank, entropy, expected, variance, bool(packed[0]))


def without_sampler(packed: bytes) -> bytes:
    return pack(_columns(packed)[:, :OWN_COLUMNS], bool(packed[0]))


def _columns(packed: bytes) -> NDArray[np.float32]:
    return np.frombuffer(packed[2:], "<f4").reshape(-1, packed[1])
