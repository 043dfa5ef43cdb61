"""Reads the texts to judge: a file is one text, unless it is a table."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from llmdrift.detectors.data.cleaning import well_formed
from llmdrift.errors import UsageError
from llmdrift.tables import Table, as_text, is_table, read_table
from llmdrift.tables.text import text_of

_MOST_BYTES = 2**24
_LABELS = {
    **dict.fromkeys(("human", "0", "false", "no", "real", "original"), "human"),
    **dict.fromkeys(("machine", "1", "true", "yes", "fake", "ai", "llm", "generated"), "machine"),
}


@dataclass(frozen=True)
class Text:
    name: str
    """The file, and for a table the row."""
    text: str
    label: str | None = None
    """`human` or `machine`, where it is known."""


def read_texts(
    files: Sequence[str | Path], text_column: str | None = None, label_column: str | None = None
) -> list[Text]:
    texts: list[Text] = []
    for name in dict.fromkeys(map(str, files)):
        if is_table(name) and not name.lower().endswith(".txt"):
            table = read_table(name, expect=(text_column or "text",))
            texts += _rows(table, text_column, label_column)
        else:
            texts.append(Text(name, _plain_text(Path(name).expanduser())))
    return texts


def _plain_text(path: Path) -> str:
    """An empty file among many is one more text that is too short."""
    if path.is_file() and not path.stat().st_size:
        return ""
    text = text_of(path, _MOST_BYTES)
    if "\0" in text:
        raise UsageError(f"{path} is not a text file. Save its text as .txt.")
    return text.strip()


def _rows(table: Table, text_column: str | None, label_column: str | None) -> Iterator[Text]:
    only = table.columns[0] if len(table.columns) == 1 else "text"
    texts = table.column(text_column or only, "Name the texts' column with --text-column.")
    labels = table.column(label_column) if label_column else table.find("label")
    ids = table.find("id")
    for at, row in enumerate(table.rows):
        place = table.place(at)
        own_id = as_text(row.get(ids)) if ids else ""
        label = _label(row.get(labels), place) if labels else None
        name = f"{table.name}, id {own_id}" if own_id else place
        yield Text(name, well_formed(as_text(row.get(texts))), label)


def _label(cell: Any, place: str) -> str | None:
    written = as_text(cell).strip().lower().removesuffix(".0")
    if written and written not in _LABELS:
        raise UsageError(
            f"{place}: the label {as_text(cell)[:40]!r} is neither human nor machine. "
            "Write human or 0, machine or 1, or leave it empty."
        )
    return _LABELS.get(written)
