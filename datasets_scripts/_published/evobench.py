"""EvoBench's Tables 1 and 2 as printed, and whether the second follows from the first."""

from typing import Any

from llmdrift.content import import_content
from llmdrift.figures import Chart, Dot, Plot, Table
from llmdrift.reproduce import Check, Reproduction, status_of

from ..evobench import catalogue

CREDIT = catalogue.CREDIT
SETTINGS = catalogue.SETTINGS
# Table 1 gives changes to three significant figures.
TOLERANCE = 0.02
# (detector, version): (the change that was meant, why).
MISPRINTS = {
    ("fast-detectgpt", "claude-3-5-sonnet-20241022"): (
        -9.37,
        "Table 1 prints -0.37 for 2024-10-22, a misprint of -9.37: it falls from 0.85 to 0.76.",
    )
}
DISCREPANCIES = {("fast-detectgpt", "pruning"), ("radar", "fine-tuning"), ("radar", "pruning")}


def published_auroc() -> list[dict[str, Any]]:
    """Table 1, each family's base first."""
    return [
        {
            **{key: row[key] for key in ("detector", "family", "version")},
            "auroc": float(row["auroc"]),
            "domains": {domain: float(row[domain]) for domain in catalogue.BENCHMARK.domains},
        }
        for row in catalogue.table(1)
    ]


def published_emg() -> list[dict[str, Any]]:
    """Table 2."""
    return [
        {"detector": row["detector"], "family": family, "emg": float(row[family])}
        for row in catalogue.table(2)
        for family in list(row)[1:]
    ]


def reproduce() -> Reproduction:
    groups: dict[tuple[str, str], list[dict[str, str]]] = {}
    for row in catalogue.table(1):
        groups.setdefault((row["detector"], row["family"]), []).append(row)
    printed = {(row["detector"], row["family"]): row["emg"] for row in published_emg()}
    checks = [_check(key, rows[1:], printed[key]) for key, rows in groups.items()]
    beside = Table(
        "AUROC beside EMG, as published",
        ("Detector", "Family", "Base AUROC", "Later versions' AUROC", "EMG"),
        [
            (*key, base["auroc"], " ".join(row["auroc"] for row in later), f"{printed[key]:+.2f}")
            for key, (base, *later) in groups.items()
        ],
        "The paper gives AUROCs for these two detectors only, and publishes no scores. "
        "`llmdrift detect` measures them anew.",
    )
    return Reproduction(
        "evobench", "EvoBench (Yu et al., 2025): EMG from Table 1", checks, [beside], _figure_2()
    )


def _figure_2() -> Plot:
    panels: dict[str, list[Dot]] = {}
    for row in published_auroc():
        dot = Dot(row["version"], row["detector"], row["auroc"])
        panels.setdefault(row["family"], []).append(dot)
    return Plot(
        "Mean AUROC across versions, as published by Yu et al. (2025)",
        [Chart(family, dots, joined=True) for family, dots in panels.items()],
        "Figure 2, redrawn from Table 1. `llmdrift detect --plot` sets measured figures beside it.",
        shared_axis=True,
    )


def _check(key: tuple[str, str], later: list[dict[str, str]], printed: float) -> Check:
    read = [
        MISPRINTS.get((row["detector"], row["version"]), (float(row["change_points"]), ""))
        for row in later
    ]
    from_changes = import_content("metrics", "emg.scoring").from_changes
    recomputed = float(from_changes([points / 100 for points, _ in read])["emg"])
    status, note = status_of(printed, recomputed, TOLERANCE), "".join(why for _, why in read)
    if status == "mismatch" and key in DISCREPANCIES:
        status, note = "known discrepancy", "Table 2's figure does not follow from Table 1's rows."
    return Check("evobench", f"EMG on {key[1]}", key[0], printed, recomputed, status, note, 3)
