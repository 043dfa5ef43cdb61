"""Reads a version's pairs, from a published file or from the user's store."""

import json
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from llmdrift.detectors.benchmark import Family, Version, benchmark
from llmdrift.detectors.data import own
from llmdrift.detectors.data.own import Pair
from llmdrift.sources import fetch_all

Address = tuple[Family, Version, str]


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


def read_files(addresses: Sequence[Address]) -> list[TextFile]:
    sources = dict.fromkeys(version.files[domain] for _, version, domain in addresses)
    published = [source for source in sources if source]
    paths = dict(zip(published, fetch_all(published, benchmark().title), strict=True))

    def pairs(version: Version, domain: str) -> list[Pair]:
        source = version.files[domain]
        return _parse(paths[source], domain) if source else own.pairs(version.name, domain)

    return [
        TextFile(family, version, domain, pairs(version, domain))
        for family, version, domain in addresses
    ]


def _parse(path: Path, domain: str) -> list[Pair]:
    texts = json.loads(path.read_bytes())
    both = zip(texts["original"], texts["sampled"], strict=True)
    return [Pair(domain, index, human, machine) for index, (human, machine) in enumerate(both)]
