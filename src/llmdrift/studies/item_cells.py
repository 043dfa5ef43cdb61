"""An item's cells in the form that `align` compares, to tell apart items that share a prompt."""

import json
from collections.abc import Iterable, Iterator
from typing import Any

from llmdrift.alignment import Cells
from llmdrift.studies.study import Study
from llmdrift.studies.tooling import Tooling
from llmdrift.tables.cells import as_id, as_json, fold
from llmdrift.tables.json_text import nested_or_text


def cell_text(cell: Any) -> str:
    """The same text for a value in any file format: a CSV file holds a list as text."""
    value = as_json(nested_or_text(cell))
    if isinstance(value, list | dict):
        return json.dumps(value, ensure_ascii=False, sort_keys=True)
    return as_id(value)


def sent_columns(study: Study) -> list[str]:
    """The folded names of the columns that shape a request."""
    filled_in = (column for question in study.questions for column in question.columns)
    names = [*filled_in, *filter(None, [study.spec.choices]), *Tooling._fields]
    return list(dict.fromkeys(map(fold, names)))


def item_cells(study: Study, positions: Iterable[int]) -> Iterator[Cells]:
    """Digests by folded column name: what is sent, the reference, then the rest but the id."""
    first = [*sent_columns(study), "reference", fold(study.spec.reference or "")]
    for at in positions:
        item = study.items[at]
        cells = {fold(name): cell for name, cell in item.row.items() if name != study.spec.id}
        cells.setdefault("reference", item.reference)  # a log's name for it
        cells = {name: cells[name] for name in first if name in cells} | cells
        yield {name: hash(cell_text(cell)) for name, cell in cells.items()}


def differ_in(rows: Iterable[Cells], columns: Iterable[str]) -> bool:
    names = list(columns)
    return len({tuple(map(cells.get, names)) for cells in rows}) > 1
