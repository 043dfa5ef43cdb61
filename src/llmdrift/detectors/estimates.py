"""AUROC and EMG with intervals.

An *estimate* is an array: the measured value, and then its value in each bootstrap resample. A
domain's source texts are drawn once for all versions and detectors, so estimates can be averaged
and subtracted, and a difference keeps the precision of its pairing.
"""

import zlib
from bisect import bisect_left
from collections.abc import Collection, Iterable, Sequence
from functools import lru_cache
from itertools import accumulate
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from llmdrift.content import import_content
from llmdrift.detectors.data.pairs import TextFile
from llmdrift.detectors.options import PAPER_CONSTANTS, EmgOptions
from llmdrift.detectors.scoring import Scored

if TYPE_CHECKING:
    from metrics.auroc import scoring as auroc
    from metrics.emg import scoring as emg
else:
    auroc = import_content("metrics", "auroc.scoring")
    emg = import_content("metrics", "emg.scoring")

Estimate = NDArray[np.float64]
Measures = dict[str, Estimate]
Scores = dict[tuple[int, bool], float]
"""A file's scorable texts, by source number and whether the machine wrote it."""

LOW_RATES = tuple(auroc.FALSE_POSITIVE_RATES)


class Resampling:
    """The bootstrap's draws of each domain's source texts, which all families share."""

    def __init__(self, files: Sequence[TextFile], seed: int) -> None:
        by_domain: dict[str, set[int]] = {}
        for file in files:
            by_domain.setdefault(file.domain, set()).update(pair.index for pair in file.pairs)
        self._sources = {domain: sorted(indices) for domain, indices in by_domain.items()}
        self._seed = seed

    def measures(self, parts: Sequence[tuple[str, Scores]]) -> Measures | None:
        """Pools scores, each with its domain. None without both human and machine texts."""
        if len({is_machine for _, scores in parts for _, is_machine in scores}) < 2:
            return None
        domains = list(dict.fromkeys(domain for domain, scores in parts if scores))
        counts = [_draws(len(self._sources[domain]), domain, self._seed) for domain in domains]
        starts = dict(zip(domains, accumulate((len(c.T) for c in counts), initial=0), strict=False))
        rows = [
            (score, is_machine, starts[domain] + bisect_left(self._sources[domain], index))
            for domain, scores in parts
            for (index, is_machine), score in scores.items()
        ]
        values, machine, units = map(np.array, zip(*rows, strict=True))
        return auroc.resampled(values, machine, units, np.hstack(counts))


class FamilyEstimates:
    """One detector on one family."""

    def __init__(
        self, scored: Scored, family: str, seed: int, drawn: Sequence[TextFile] = ()
    ) -> None:
        """`drawn` names the files whose sources are resampled, to pair with another selection."""
        self.files = [file for file in scored.files if file.family.name == family]
        self.family = self.files[0].family
        self.versions = list({file.version.name: file.version for file in self.files}.values())
        self.resampling = Resampling(drawn or scored.files, seed)
        self.scores: dict[str, dict[str, Scores]] = {v.name: {} for v in self.versions}
        """By version and domain."""
        self.cells: dict[str, dict[str, Measures]] = {v.name: {} for v in self.versions}
        """By version and domain. A cell with no scorable text on one side is absent."""
        for file in self.files:
            scores = self.scores[file.version.name][file.domain] = _scores(scored, file)
            if measures := self.resampling.measures([(file.domain, scores)]):
                self.cells[file.version.name][file.domain] = measures

    @property
    def later(self) -> list[str]:
        return [version.name for version in self.versions if version.role == "later"]

    def auroc(self, version: str) -> Estimate | None:
        return mean(cell["auroc"] for cell in self.cells.get(version, {}).values())

    def mean_auroc(self, versions: Iterable[str]) -> Estimate | None:
        return mean(map(self.auroc, versions))

    def change(self, version: str, reference: str) -> Estimate | None:
        """The change in AUROC on the sources that both versions have: sources differ in ease."""
        return mean(
            difference(*(self._auroc_on(side, domain, keys) for side in (version, reference)))
            for domain, keys in self._shared(version, reference).items()
        )

    def shared_sources(self, version: str, reference: str) -> int:
        shared = self._shared(version, reference).values()
        return sum(len({index for index, _ in keys}) for keys in shared)

    def changes(self) -> list[Estimate]:
        """The change from the base, for each later version that shares sources with it."""
        changes = (self.change(version, self.family.base.name) for version in self.later)
        return [change for change in changes if change is not None]

    def emg(self, constants: EmgOptions = PAPER_CONSTANTS) -> Measures | None:
        if not (changes := self.changes()):
            return None
        return emg.from_changes(np.stack(changes), constants.emg_regularizer, constants.emg_scale)

    def _shared(self, version: str, reference: str) -> dict[str, set[tuple[int, bool]]]:
        mine, theirs = self.scores[version], self.scores.get(reference, {})
        common = {domain: mine[domain].keys() & theirs.get(domain, {}).keys() for domain in mine}
        return {domain: keys for domain, keys in common.items() if len({m for _, m in keys}) == 2}

    def _auroc_on(self, version: str, domain: str, keys: set[tuple[int, bool]]) -> Estimate | None:
        scores, measures = self.scores[version][domain], self.cells[version].get(domain)
        if len(keys) < len(scores):
            measures = self.resampling.measures([(domain, {key: scores[key] for key in keys})])
        return measures["auroc"] if measures else None


def unpaired(scores: Sequence[float], machine: Sequence[bool], seed: int) -> dict[str, Any]:
    """AUROC and the true-positive rates, with intervals, of texts that have no partners."""
    return auroc.auroc(scores, machine, seed=seed)


def estimates_by_family(scored: Scored, seed: int) -> dict[str, FamilyEstimates]:
    names = dict.fromkeys(file.family.name for file in scored.files)
    return {name: FamilyEstimates(scored, name, seed) for name in names}


def overall(
    families: Collection[FamilyEstimates], constants: EmgOptions = PAPER_CONSTANTS
) -> dict[str, Estimate | None]:
    """Means over later versions; for EMG, over families. TPR has one threshold for all texts."""
    later = [(family, version) for family in families for version in family.later]
    parts = [part for family, version in later for part in family.scores[version].items()]
    pooled = next(iter(families)).resampling.measures(parts) or {}
    emgs = (family.emg(constants) for family in families)
    return {
        "auroc": mean(family.auroc(version) for family, version in later),
        "change": mean(change for family in families for change in family.changes()),
        "emg": mean(measures["emg"] for measures in emgs if measures),
        **{name: pooled.get(name) for name in LOW_RATES},
    }


def _scores(scored: Scored, file: TextFile) -> Scores:
    return {
        (pair.index, is_machine): score
        for pair in file.pairs
        for is_machine, text in ((False, pair.human), (True, pair.machine))
        if (score := scored.scores[text]) is not None
    }


@lru_cache(maxsize=16)
def _draws(sources: int, domain: str, seed: int) -> NDArray[np.uint8]:
    return auroc.draw_counts(sources, [seed, zlib.crc32(domain.encode())])


def mean(estimates: Iterable[Estimate | None]) -> Estimate | None:
    present = [estimate for estimate in estimates if estimate is not None]
    return np.stack(present).mean(axis=0) if present else None


def difference(one: Estimate | None, other: Estimate | None) -> Estimate | None:
    return None if one is None or other is None else one - other


def value(estimate: Estimate | None) -> float | None:
    return None if estimate is None else float(estimate[0])


def reported(name: str, estimate: Estimate | None, interval: str = "ci") -> dict[str, Any]:
    return {name: value(estimate), interval: None if estimate is None else auroc.interval(estimate)}
