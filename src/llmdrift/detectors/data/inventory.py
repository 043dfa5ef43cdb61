"""What there is: the families as declared, the flaws of their files, and the texts themselves."""

from collections.abc import Mapping, Sequence
from typing import Any

from llmdrift.detectors.benchmark import benchmark
from llmdrift.detectors.data import artefacts, flaws, own
from llmdrift.detectors.data.cleaning import NEXT_TO_NO_WORDS
from llmdrift.detectors.data.families import all_families
from llmdrift.detectors.data.files import TextFile, read_files
from llmdrift.detectors.data.selection import select
from llmdrift.detectors.options import Selection
from llmdrift.figures import Number, Table

Row = Mapping[str, Any]


def list_versions() -> list[Row]:
    """Downloads nothing. A version of the user's that is in no family comes last."""
    origins = own.origins()
    rows: list[Row] = [
        {
            "family": family.name,
            "pathway": family.pathway,
            "version": version.name,
            "role": version.role,
            "domains": list(version.files),
            "missing": [each for each in family.domains if each not in version.files],
            "origin": origins.get(version.name, benchmark().title),
        }
        for family in all_families().values()
        for version in family.versions
    ]
    placed = {row["version"] for row in rows}
    nowhere: Row = {"family": None, "pathway": None, "role": None, "missing": []}
    return rows + [
        {**nowhere, "version": name, "domains": domains, "origin": origins[name]}
        for name, domains in own.domains().items()
        if name not in placed
    ]


def version_notes() -> list[str]:
    """What is wrong with the user's own versions."""
    addresses = {
        (version.name, domain): (family, version, domain)
        for family in all_families().values()
        for version in family.versions
        for domain, source in version.files.items()
        if source is None
    }
    return list(flaws.doubled_openings(read_files(list(addresses.values()))))


def versions_table(rows: Sequence[Row]) -> Table:
    columns = ["family", "pathway", "version", "role", "origin"]
    lines = [[*(row[key] for key in columns), ", ".join(row["missing"])] for row in rows]
    return Table("Versions", [*columns, "missing"], lines)


def inspect_files(selection: Selection) -> dict[str, Any]:
    files, notes = select(selection)
    warned = () if selection.clean else artefacts.warnings(files)
    return {"files": list(map(describe, files)), "notes": [*notes, *warned]}


def describe(file: TextFile) -> Row:
    words = [len(text.split()) for pair in file.pairs for text in (pair.human, pair.machine)]
    return {
        "family": file.family.name,
        "version": file.version.name,
        "domain": file.domain,
        "pairs": len(file.pairs),
        "identical": file.identical,
        "fewest_words": min(words, default=0),
        "most_words": max(words, default=0),
        **artefacts.artefacts(file.pairs),
    }


def files_table(rows: Sequence[Row]) -> Table:
    plain = ["family", "version", "domain", "pairs", "fewest_words", "most_words", "identical"]
    plain += ["mostly_human", "lead_in"]
    lines = [
        [
            *(row[key] for key in plain),
            Number(row["copied"], form=".0%"),
            *map(Number, row["trivial_auroc"].values()),
        ]
        for row in rows
    ]
    header = [key.replace("_", " ") for key in (*plain, "copied", *artefacts.TRIVIAL)]
    note = (
        f"Mostly human: machine texts that add at most {NEXT_TO_NO_WORDS} words to the human "
        "opening. Lead in: those with a headline or a second copy of the opening in front. "
        "Copied: the mean share of a machine text's words that come from the human text, the "
        f"prompt included. The last {len(artefacts.TRIVIAL)} columns are the AUROC of a bare "
        "count: near 1 it marks the machine, near 0 the human."
    )
    return Table("Artefacts by file", header, lines, note)
