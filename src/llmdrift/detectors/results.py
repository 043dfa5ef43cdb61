"""The result of `detect` on families of versions."""

import json
from collections.abc import Collection, Iterator, Sequence
from dataclasses import asdict, dataclass, field
from datetime import UTC, datetime
from statistics import fmean
from typing import Any

from llmdrift.detectors import render
from llmdrift.detectors.benchmark import Version, benchmark
from llmdrift.detectors.data.pairs import TextFile
from llmdrift.detectors.estimates import (
    LOW_RATES,
    FamilyEstimates,
    estimates_by_family,
    overall,
    reported,
    value,
)
from llmdrift.detectors.options import PAPER_CONSTANTS, EmgOptions, Selection
from llmdrift.detectors.scoring import Scored, reconstruction_note
from llmdrift.detectors.store import RESULT_FORMAT
from llmdrift.figures import Plot, Table
from llmdrift.tables.cells import counted

Row = dict[str, Any]

_FEW_SOURCES = 10
"""Under this, a bootstrap interval is far too narrow."""


@dataclass(repr=False)
class Detection:
    """Prints as the command's tables. `to_dict()` is its JSON."""

    selection: Selection
    scored: Sequence[Scored]
    notes: list[str]
    created: str = field(default_factory=lambda: datetime.now(UTC).isoformat(timespec="seconds"))
    cells: list[Row] = field(default_factory=list)
    versions: list[Row] = field(default_factory=list)
    emg: list[Row] = field(default_factory=list)
    overall: list[Row] = field(default_factory=list)
    constants: EmgOptions = field(default_factory=EmgOptions)

    def to_dict(self) -> dict[str, Any]:
        return {
            "format": RESULT_FORMAT,
            "created": self.created,
            "selection": json.loads(json.dumps(asdict(self.selection))),
            "settings": {scores.detector: scores.settings for scores in self.scored},
            "cells": self.cells,
            "versions": self.versions,
            "emg": self.emg,
            "overall": self.overall,
            **asdict(self.constants),
            "notes": self.notes,
        }

    def tables(self) -> list[Table]:
        return render.tables(self.to_dict())

    def plot(self) -> Plot:
        return render.plot(self.to_dict())

    def items(self) -> Iterator[Row]:
        """A row for each detector and text. An unscorable text has a score of None."""
        for scored in self.scored:
            for file in scored.files:
                for pair in file.pairs:
                    for source, text in (("human", pair.human), ("machine", pair.machine)):
                        place = {"domain": file.domain, "index": pair.index, "source": source}
                        yield _head(scored, file) | place | {"score": scored.scores[text]}

    def __repr__(self) -> str:
        return render.detection(self.to_dict())


def summarize(
    selection: Selection,
    scored: Sequence[Scored],
    notes: list[str],
    seed: int,
    constants: EmgOptions = PAPER_CONSTANTS,
) -> Detection:
    result = Detection(selection, scored, [*notes], constants=constants)
    for scores in scored:
        cells, families = [], estimates_by_family(scores, seed).values()
        for estimates in families:
            cells += [_cell(scores, file, estimates) for file in estimates.files]
            result.versions += [
                _version(scores, version, estimates) for version in estimates.versions
            ]
            result.emg += _emg(scores, estimates, constants)
        result.cells += cells
        result.overall += _overall(scores, families, constants)
        result.notes += _notes(scores, cells)
    result.notes += dict.fromkeys([*_sharing_notes(result.versions), *_floor_notes(result)])
    _add_published(result)
    return result


def _head(scored: Scored, file: TextFile) -> Row:
    return {"detector": scored.detector, "family": file.family.name, "version": file.version.name}


def _cell(scored: Scored, file: TextFile, estimates: FamilyEstimates) -> Row:
    measures = estimates.cells[file.version.name].get(file.domain, {})
    texts = [text for pair in file.pairs for text in (pair.human, pair.machine)]
    row = _head(scored, file) | {"domain": file.domain, "n": len(file.pairs)}
    row |= reported("auroc", measures.get("auroc"))
    for name in LOW_RATES:
        row |= reported(name, measures.get(name), f"{name}_ci")
    return row | {
        "unscorable": sum(scored.scores[text] is None for text in texts),
        "cut": sum(text in scored.truncated for text in texts),
        "identical": file.identical,
    }


def _version(scored: Scored, version: Version, estimates: FamilyEstimates) -> Row:
    files = [file for file in estimates.files if file.version.name == version.name]
    reference = None if version.role == "base" else version.repeat_of or estimates.family.base.name
    known = reference if reference in estimates.cells else None
    change = estimates.change(version.name, known) if known else None
    return {
        **_head(scored, files[0]),
        "role": version.role,
        "domains": list(estimates.cells[version.name]),
        "n": sum(len(file.pairs) for file in files),
        **reported("auroc", estimates.auroc(version.name)),
        "compared_with": reference,
        **reported("change", change, "change_ci"),
        "shared": estimates.shared_sources(version.name, known) if known else None,
    }


def _emg(scored: Scored, estimates: FamilyEstimates, constants: EmgOptions) -> list[Row]:
    """No row without the base and a later version."""
    if (measures := estimates.emg(constants)) is None:
        return []
    names = [estimates.family.base.name, *estimates.later]
    row = {
        "detector": scored.detector,
        "family": estimates.family.name,
        **reported("emg", measures["emg"]),
        "mean_change": value(measures["mean_change"]),
        "volatility": value(measures["volatility"]),
        **reported("auroc", estimates.mean_auroc(names), "auroc_ci"),
        "base_auroc": value(estimates.auroc(names[0])),
        "n": sum(len(file.pairs) for file in estimates.files if file.version.name in names),
        "shared": sum(estimates.shared_sources(version, names[0]) for version in estimates.later),
    }
    return [row]


def _overall(
    scored: Scored, families: Collection[FamilyEstimates], constants: EmgOptions
) -> list[Row]:
    """No row without a later version."""
    measures = overall(families, constants)
    if measures["auroc"] is None:
        return []
    pairs = sum(len(file.pairs) for file in scored.files if file.version.role == "later")
    row: Row = {"detector": scored.detector, "n": pairs}
    for name, estimate in measures.items():
        row |= reported(name, estimate, "ci" if name == "auroc" else f"{name}_ci")
    return [row]


def _add_published(result: Detection) -> None:
    """Adds the paper's figures where it measured the same thing: the same versions' raw texts."""
    published, selection = benchmark().published(), result.selection
    same_texts = not (selection.clean or selection.drop_identical)
    for row in result.versions:
        printed = published.auroc.get((row["detector"], row["family"], row["version"]), {})
        row["published"] = None
        if same_texts and printed and row["domains"]:
            by_domain = [printed[domain] for domain in row["domains"]]
            every = len(by_domain) == len(benchmark().domains)
            row["published"] = printed[None] if every else fmean(by_domain)
    families = {file.family.name: file.family for file in result.scored[0].files}
    whole = same_texts and not (selection.domain or selection.version)
    for row in result.emg:
        unchanged = benchmark().families.get(row["family"]) == families[row["family"]]
        comparable = whole and unchanged and result.constants == PAPER_CONSTANTS
        row["published"] = (
            published.emg.get((row["detector"], row["family"])) if comparable else None
        )
    if any(row["published"] is not None for row in [*result.versions, *result.emg]):
        result.notes.append(f"published: as printed by {benchmark().title}. {published.caveat}")


def _sharing_notes(versions: Sequence[Row]) -> Iterator[str]:
    for row in versions:
        names = f"{row['version']} and {row['compared_with']}"
        if row["shared"] == 0:
            yield f"{names} share no source text that was scored, so no change can be measured."
        elif row["shared"] is not None and row["shared"] < _FEW_SOURCES:
            yield (
                f"{names} share only {counted(row['shared'], 'source text')}: too few to trust "
                "the change or its interval."
            )


def _floor_notes(result: Detection) -> Iterator[str]:
    repeated = {row["compared_with"] for row in result.versions if row["role"] == "repeat"}
    for file in result.scored[0].files if result.selection.noise_floor else ():
        if file.version.role != "repeat" and not (file.published or file.version.name in repeated):
            yield (
                f"{file.version.name} has no noise floor. Add its texts a second time, under "
                f"another --version, with --repeat-of {file.version.name}."
            )


def _notes(scored: Scored, cells: Sequence[Row]) -> Iterator[str]:
    texts, unscorable, cut = (
        sum(cell[key] for cell in cells) for key in ("n", "unscorable", "cut")
    )
    if unscorable:
        yield (
            f"{scored.detector}: {unscorable:,} of {2 * texts:,} texts were unscorable, "
            "and are left out."
        )
    if cut:
        yield (
            f"{scored.detector}: {cut:,} of {2 * texts:,} texts were cut at --max-tokens or at the "
            "model's context window."
        )
    if scored.settings.get("reconstruction"):
        yield reconstruction_note(scored.detector)
    if families := scored.settings.get("train_family"):
        yield (
            f"{scored.detector}: trained on the base version of {', '.join(families)}. "
            "The source texts used for that are not scored in any version."
        )
