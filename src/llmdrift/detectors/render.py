"""The result of `detect` as tables and a plot."""

from collections.abc import Iterator, Mapping, Sequence
from itertools import groupby
from typing import Any

from llmdrift.document import Document, Section
from llmdrift.figures import Cell, Chart, Dot, Number, Plot, Table

Row = Mapping[str, Any]

COIN_FLIP = "Read EMG with AUROC: a coin flip never changes, so its EMG is 0."


def points(change: float | None, interval: Sequence[float] | None) -> Number:
    """A change in AUROC, in points."""
    return Number(change, interval, "+.1f").scaled(100)


def page(tables: Sequence[Table], notes: Sequence[str]) -> str:
    """For a terminal."""
    from llmdrift.document.terminal import UNWRAPPED, as_text

    sections = [*map(Section.of_table, tables), Section("", account=notes)]
    return as_text(Document("", sections), UNWRAPPED).strip()


def label(detector: str, settings: Mapping[str, Row]) -> str:
    return f"{detector} (reconstruction)" if settings[detector].get("reconstruction") else detector


def detection(result: Row) -> str:
    return page(tables(result), [*result["notes"], *([COIN_FLIP] if result["emg"] else [])])


def tables(result: Row) -> list[Table]:
    shown = list(_families(result))
    if result["emg"]:
        shown.append(_emg(result))
    if len({row["family"] for row in result["emg"]}) > 1:
        shown.append(_overall(result))
    return shown


def _families(result: Row) -> Iterator[Table]:
    for key, group in groupby(result["versions"], lambda row: (row["detector"], row["family"])):
        versions = list(group)
        cells = {
            (cell["version"], cell["domain"]): cell["auroc"]
            for cell in result["cells"]
            if (cell["detector"], cell["family"]) == key
        }
        domains = list(dict.fromkeys(domain for _, domain in cells))
        rows: list[list[Cell]] = [
            [
                _version(row),
                row["n"],
                *(Number(cells.get((row["version"], domain))) for domain in domains),
                Number(row["auroc"], row["ci"]),
                points(row["change"], row["change_ci"]),
                row["shared"],
            ]
            for row in versions
        ]
        header = ["version", "pairs", *domains, "mean [95%]", "change, points", "shared sources"]
        title = f"AUROC of {label(key[0], result['settings'])} on {key[1]}"
        yield _beside_published(Table(title, header, rows), versions)


def _beside_published(table: Table, rows: Sequence[Row]) -> Table:
    if all(row["published"] is None for row in rows):
        return table
    both = zip(table.rows, rows, strict=True)
    lines = [[*line, Number(row["published"], form=".2f")] for line, row in both]
    return Table(table.title, [*table.header, "published"], lines)


def _version(row: Row) -> str:
    if row["role"] == "repeat":
        return f"{row['version']}: {row['compared_with']} (again)"
    return str(row["version"]) if row["role"] == "later" else f"{row['version']} ({row['role']})"


def _emg(result: Row) -> Table:
    rows = [
        [
            label(row["detector"], result["settings"]),
            row["family"],
            Number(row["auroc"], row["auroc_ci"]),
            Number(row["emg"], row["ci"], "+.2f"),
        ]
        for row in result["emg"]
    ]
    header = ["detector", "family", "AUROC [95%]", "EMG [95%]"]
    return _beside_published(Table("Across versions", header, rows), result["emg"])


def _overall(result: Row) -> Table:
    rows = [
        [
            label(row["detector"], result["settings"]),
            row["n"],
            Number(row["auroc"], row["ci"]),
            points(row["change"], row["change_ci"]),
            Number(row["emg"], row["emg_ci"], "+.2f"),
            Number(row["tpr_at_1_fpr"], row["tpr_at_1_fpr_ci"], ".2f"),
        ]
        for row in result["overall"]
    ]
    header = ["detector", "pairs", "AUROC [95%]", "change, points", "mean EMG", "TPR at 1% FPR"]
    return Table("All later versions", header, rows)


def plot(result: Row) -> Plot:
    """AUROC along each family's versions, as in the paper's Figure 2."""
    dots: dict[str, list[Dot]] = {}
    for row in result["versions"]:
        series = label(row["detector"], result["settings"])
        panel = dots.setdefault(row["family"], [])
        if row["auroc"] is not None:
            panel.append(Dot(_version(row), series, row["auroc"], row["ci"]))
        if row["published"] is not None:
            panel.append(Dot(_version(row), f"{series}, published", row["published"]))
    compared = any(row["published"] is not None for row in result["versions"])
    clean = ", on clean texts" if result["selection"]["clean"] else ""
    return Plot(
        f"Mean AUROC over domains, with 95% intervals{clean}",
        [Chart(family, own, rules=[0.5], joined=True) for family, own in dots.items()],
        "The published figures come from other models and sample sizes." if compared else "",
        shared_axis=True,
    )
