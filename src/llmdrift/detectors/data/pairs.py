"""A human text with its machine counterpart, and a file of such pairs."""

import hashlib
from collections.abc import Iterable, Sequence
from dataclasses import dataclass

from llmdrift.detectors.benchmark import Family, Version

Address = tuple[Family, Version, str]
"""Names a file by its family, version and domain."""


SourceKey = tuple[str, int]
"""A source text's domain and number."""


@dataclass(frozen=True)
class Pair:
    domain: str
    index: int
    """The source text within the domain: the same in every version."""
    human: str
    machine: str

    @property
    def source(self) -> SourceKey:
        return self.domain, self.index

    @property
    def identical(self) -> bool:
        return self.human == self.machine


@dataclass(frozen=True)
class TextFile:
    """One version's pairs in one domain."""

    family: Family
    version: Version
    domain: str
    pairs: Sequence[Pair]

    @property
    def identical(self) -> int:
        return sum(pair.identical for pair in self.pairs)

    @property
    def published(self) -> bool:
        return self.version.files[self.domain] is not None

    @property
    def name(self) -> str:
        return f"{self.version.name} {self.domain}"


def shuffled(pairs: Iterable[Pair], seed: int) -> list[Pair]:
    """A seeded order that depends on each pair's source alone.

    All versions therefore share the order, and a larger sample holds every smaller one.
    """

    def place(pair: Pair) -> bytes:
        return hashlib.sha256(f"{seed}/{pair.domain}/{pair.index}".encode()).digest()

    return sorted(pairs, key=place)
