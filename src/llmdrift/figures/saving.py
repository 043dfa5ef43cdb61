"""The flags `--table` and `--plot`, which every command with figures shares."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Protocol

from llmdrift.errors import UsageError
from llmdrift.figures.chart import Plot
from llmdrift.figures.formats import as_latex, as_markdown, as_records
from llmdrift.figures.svg import as_svg
from llmdrift.figures.table import Table
from llmdrift.files import check_writable, write_text
from llmdrift.files.outputs import claim_output, write_output
from llmdrift.options import OptionGroup, option

_WRITERS = {".md": as_markdown, ".tex": as_latex}
_SUFFIXES = {"--table": (".csv", *_WRITERS), "--plot": (".svg",)}


def save_tables(path: str | Path, tables: Sequence[Table]) -> None:
    """As CSV, Markdown or LaTeX, by the name's ending: `.csv`, `.md` or `.tex`."""
    from llmdrift.tables import write_rows

    target = _checked("--table", path)
    if write := _WRITERS.get(target.suffix.lower()):
        write_text(target, "\n\n".join(map(write, tables)) + "\n")
    else:
        write_rows(target, as_records(tables))


def save_plot(path: str | Path, plot: Plot) -> None:
    write_text(_checked("--plot", path), as_svg(plot))


def _checked(flag: str, name: str | Path) -> Path:
    path = Path(name).expanduser()
    if path.suffix.lower() not in _SUFFIXES[flag]:
        raise UsageError(
            f"{flag} cannot tell what format {path} should have. "
            f"End its name in: {', '.join(_SUFFIXES[flag])}."
        )
    check_writable(path)
    return path


class HasFigures(Protocol):
    def tables(self) -> Sequence[Table]: ...

    def plot(self) -> Plot: ...


@dataclass(frozen=True)
class FigureFiles(OptionGroup):
    """Where a result's figures go."""

    topic = "Output"

    table: tuple[str, ...] = option(
        (), "Write the tables as .csv, .md or .tex. Repeatable.", metavar="FILE"
    )
    plot: str | None = option(None, "Draw the result as .svg.", metavar="FILE")

    def check(self, others: Iterable[str | Path | None] = ()) -> None:
        """Before any work is paid for. `others` are what else the command reads or writes."""
        taken, named = list(others), [("--table", name) for name in self.table]
        for flag, name in [*named, ("--plot", self.plot)] if self.plot else named:
            claim_output(flag, _checked(flag, name), taken)

    def write(self, result: HasFigures) -> None:
        for name in self.table:
            write_output(Path(name).expanduser(), lambda path: save_tables(path, result.tables()))
        if self.plot:
            write_output(Path(self.plot).expanduser(), lambda path: save_plot(path, result.plot()))
