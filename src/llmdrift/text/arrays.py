"""Hashing and grouping on NumPy arrays. Hashes are the same in every process."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

Bools = NDArray[np.bool_]
Floats = NDArray[np.float64]
Ints = NDArray[np.int64]
Keys = NDArray[np.uint64]

OWNER_BITS = 16
"""`tally` packs a key and its owner into one word, so an owner's number has this many bits."""

_ODD = np.uint64(0x9E3779B97F4A7C15)
_MIXER = np.uint64(0xBF58476D1CE4E5B9)


def chain(first: Keys, second: NDArray[Any] | int) -> Keys:
    """The hash of one key followed by another."""
    mixed: Keys = first * _ODD + np.asarray(second).astype(np.uint64, copy=False)
    mixed ^= mixed >> np.uint64(29)
    mixed *= _MIXER
    mixed ^= mixed >> np.uint64(32)
    return mixed


def short(keys: Keys) -> Keys:
    """Keys as `tally` returns them."""
    return keys >> np.uint64(OWNER_BITS)


def tally(keys: Keys, owners: Ints) -> tuple[Keys, Ints, Ints]:
    """Each distinct key and owner, sorted in that order, with how often it occurs."""
    bits = np.uint64(OWNER_BITS)
    packed = (short(keys) << bits) | owners.astype(np.uint64)
    packed.sort()
    starts = run_starts(packed)
    distinct = packed[starts]
    owner = (distinct & np.uint64((1 << OWNER_BITS) - 1)).astype(np.int64)
    return distinct >> bits, owner, run_lengths(starts, len(packed))


def run_starts(*columns: NDArray[Any]) -> Ints:
    """Where each run of equal rows begins."""
    new = np.zeros(len(columns[0]), dtype=bool)
    new[:1] = True
    for column in columns:
        new[1:] |= column[1:] != column[:-1]
    return np.flatnonzero(new)


def run_lengths(starts: Ints, total: int) -> Ints:
    return np.diff(starts, append=total)


def run_sums(values: NDArray[Any], starts: Ints) -> NDArray[Any]:
    return np.add.reduceat(values, starts) if len(starts) else values[:0]


def run_numbers(starts: Ints, total: int) -> Ints:
    """For each row, the number of its run."""
    return np.repeat(np.arange(len(starts)), run_lengths(starts, total))


def sums(index: Ints, values: NDArray[Any] | None, size: int) -> Floats:
    return np.bincount(index, values, size).astype(np.float64, copy=False)


def ratio(top: NDArray[Any], bottom: NDArray[Any]) -> Floats:
    """Zero where there is nothing to divide by."""
    quotient: Floats = top / np.where(bottom == 0, 1, bottom)
    return quotient
