"""What `evobench list`, `inspect` and `show` report: versions, their files, and one source text."""

from collections.abc import Mapping, Sequence
from typing import Any

from llmdrift.detectors.benchmark import benchmark
from llmdrift.detectors.data import flaws, own
from llmdrift.detectors.data.cleaning import NEXT_TO_NO_WORDS, normalize
from llmdrift.detectors.data.families import all_families
from llmdrift.detectors.data.pairs import TextFile
from llmdrift.detectors.data.selection import read_files, select
from llmdrift.detectors.options import Selection
from llmdrift.errors import UsageError
from llmdrift.figures import Number, Table
from llmdrift.figures.formats import wrapped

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
            "missing": [domain for domain in family.domains if domain not in version.files],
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
    warned = () if selection.clean else flaws.artefact_warnings(files)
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
        **flaws.artefacts(file.pairs),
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
    header = [key.replace("_", " ") for key in (*plain, "copied", *flaws.TRIVIAL)]
    note = (
        f"Mostly human: machine texts that add at most {NEXT_TO_NO_WORDS} words to the human "
        "opening. Lead in: those with a headline or a second copy of the opening in front. "
        "Copied: the mean share of a machine text's words that come from the human text, the "
        f"prompt included. The last {len(flaws.TRIVIAL)} columns are the AUROC of a bare "
        "count: near 1 it marks the machine, near 0 the human."
    )
    return Table("Artefacts by file", header, lines, note)


def side_by_side(
    selection: Selection, index: int | None = None, find: str = "", show_sensitive: bool = False
) -> dict[str, Any]:
    """The first selected source that has the number `index`, and `find` in its human text."""
    files, _ = select(selection)
    domain, number = _first_source(files, index, find)
    declared = benchmark().domains.get(domain)
    if declared and declared.sensitive and not show_sensitive:
        raise UsageError(f"{domain} holds offensive text. Pass --show-sensitive to see it.")
    pairs = {
        file.version.name: pair
        for file in files
        for pair in file.pairs
        if pair.source == (domain, number)
    }
    return {
        "domain": domain,
        "index": number,
        "human": max((pair.human for pair in pairs.values()), key=len),
        "versions": [{"version": name, "machine": pair.machine} for name, pair in pairs.items()],
    }


def _first_source(files: Sequence[TextFile], index: int | None, find: str) -> tuple[str, int]:
    wanted = normalize(find).casefold()
    for pair in (pair for file in files for pair in file.pairs):
        if index in (None, pair.index) and wanted in normalize(pair.human).casefold():
            return pair.domain, pair.index
    raise UsageError(
        "No selected source text has that --index, or the words to --find. "
        "Sources are numbered from 0, and `llmdrift evobench inspect` counts them."
    )


def source_table(source: Mapping[str, Any]) -> Table:
    rows = [[row["version"], row["machine"]] for row in source["versions"]]
    title = f"Source text {source['index']} of {source['domain']}"
    return Table(title, ["writer", "text"], [["human", source["human"]], *rows])


def source_text(source: Mapping[str, Any]) -> str:
    """Line breaks are kept, since they are one of the things that change."""
    table = source_table(source)
    blocks = (
        "\n".join([writer, *(wrapped(line, "  ") for line in text.splitlines())])
        for writer, text in table.lines()[1:]
    )
    return "\n\n".join([table.title, *blocks])
