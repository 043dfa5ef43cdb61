"""A seeded random order of source texts, which every version shares."""

import hashlib
from collections.abc import Iterable

from llmdrift.detectors.data.own import Pair


def shuffled(pairs: Iterable[Pair], seed: int) -> list[Pair]:
    """A pair's place depends on its source alone, so a larger sample holds every smaller one."""

    def place(pair: Pair) -> bytes:
        return hashlib.sha256(f"{seed}/{pair.domain}/{pair.index}".encode()).digest()

    return sorted(pairs, key=place)
