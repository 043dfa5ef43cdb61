"""One source text across a family's versions."""

from collections.abc import Mapping, Sequence
from typing import Any

from llmdrift.detectors.benchmark import benchmark
from llmdrift.detectors.data.cleaning import normalize
from llmdrift.detectors.data.files import TextFile
from llmdrift.detectors.data.selection import select
from llmdrift.detectors.options import Selection
from llmdrift.errors import UsageError
from llmdrift.figures import Table
from llmdrift.figures.formats import wrapped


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


def as_table(found: Mapping[str, Any]) -> Table:
    rows = [[each["version"], each["machine"]] for each in found["versions"]]
    title = f"Source text {found['index']} of {found['domain']}"
    return Table(title, ["writer", "text"], [["human", found["human"]], *rows])


def as_text(found: Mapping[str, Any]) -> str:
    """Line breaks are kept, since they are one of the things that change."""
    table = as_table(found)
    blocks = (
        "\n".join([writer, *(wrapped(line, "  ") for line in text.splitlines())])
        for writer, text in table.lines()[1:]
    )
    return "\n\n".join([table.title, *blocks])
