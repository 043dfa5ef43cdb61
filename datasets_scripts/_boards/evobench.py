"""The figures of Yu et al. (2025)."""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from llmdrift.reports.leaderboard.charts import Chart, Point, Series, evenly
from llmdrift.reports.leaderboard.detectors import SORTS, colour_of, version_ticks
from llmdrift.reports.leaderboard.parts import Board, Cell, Column, Row

from .._published import evobench as paper

VIEW = "detectors"

_PAIRS_A_VERSION = "150 pairs a domain and version"


def boards() -> Iterator[Board]:
    emg = {(row["detector"], row["family"]): row["emg"] for row in paper.published_emg()}
    versions = _versions(paper.published_auroc())
    families = list(dict.fromkeys(family for _, family in emg))
    rows = [
        Row(name, "", [_emg(emg[name, f], versions.get(f, {}).get(name)) for f in families])
        for name in dict.fromkeys(name for name, _ in emg)
    ]
    settings = f"5 domains · {_PAIRS_A_VERSION}"
    columns = [Column(family, SORTS[1:], settings) for family in families]
    note = (
        f"Yu et al., 2025, Table 2. {paper.SETTINGS} It gives AUROC for two detectors only, and "
        "EMG alone says nothing of quality: a coin flip has an EMG of 0."
    )
    yield Board("EvoBench's EMG", "published", note, "Detector", columns, rows)


def _emg(emg: float, versions: Sequence[Mapping[str, Any]] | None) -> Cell:
    aurocs = [row["auroc"] for row in versions or ()]
    lines = [f"AUROC {min(aurocs):.2f} to {max(aurocs):.2f}"] if aurocs else []
    return Cell([emg], f"{emg:+.2f}", "150 a file", lines=lines)


def charts() -> Iterator[Chart]:
    settings = f"Yu et al., 2025, Table 1 · 5 domains · {_PAIRS_A_VERSION} · the paper's scorers"
    for family, detectors in _versions(paper.published_auroc()).items():
        names = list(dict.fromkeys(row["version"] for rows in detectors.values() for row in rows))
        at = dict(zip(names, evenly(len(names)), strict=True))
        series = [
            Series(name, colour_of(name), [_point(row, at[row["version"]]) for row in rows])
            for name, rows in detectors.items()
        ]
        ticks = version_ticks(names)
        yield Chart(family, "AUROC", "published", settings, series, ticks, "", of_versions=True)


def _point(row: Mapping[str, Any], position: float) -> Point:
    return Point(position, row["version"], row["auroc"], None, "150 a file")


def _versions(rows: Sequence[Mapping[str, Any]]) -> dict[str, dict[str, list[Mapping[str, Any]]]]:
    """By family, then by detector."""
    grouped: dict[str, dict[str, list[Mapping[str, Any]]]] = defaultdict(dict)
    for row in rows:
        grouped[row["family"]].setdefault(row["detector"], []).append(row)
    return grouped
