"""A setting of a check or a rubric that may take its value from the item's row."""

from collections.abc import Callable, Collection
from typing import Any

from llmdrift.answers import references
from llmdrift.errors import UsageError
from llmdrift.records import Row
from llmdrift.studies.template import Template, as_text, filled


class RowValue:
    """A template, as prompts have. If it is just one column, it gives that cell as it is."""

    def __init__(self, source: str, columns: Collection[str], owner: str) -> None:
        try:
            self._template = Template(source, columns)
        except UsageError as error:
            raise UsageError(str(error).replace("The prompt", owner, 1)) from None

    @property
    def is_cell(self) -> bool:
        return self._template.only_column is not None

    def apart(self, row: Row) -> tuple[str, dict[str, str]]:
        """The text with its placeholders, and the cell for each. Empty if that makes no text."""
        if not self._template.render(row).strip():
            return "", {}
        cells = {f"{{{path}}}": filled(path, row) for path in self._template.paths}
        return self._template.unfilled(), cells

    def of(self, row: Row, quote: Callable[[str], str] = str) -> Any:
        """None if a cell that it needs is empty. `quote` is applied to cells amid other text."""
        cells = {name: row.get(name) for name in self._template.names}
        if any(not as_text(cell).strip() for cell in cells.values()):
            return None
        if self._template.only_column:
            return cells[self._template.only_column]
        return self._template.render({name: quote(as_text(cell)) for name, cell in cells.items()})


def as_list(cell: Any) -> list[Any]:
    """A spreadsheet holds a list as text. Any other value, such as "[1]", is a list of one."""
    if isinstance(cell, str) and (cell == "[]" or '"' in cell or "'" in cell):
        members = [] if cell == "[]" else references.as_list(cell)
        return [cell] if members is None else members
    return list(cell) if isinstance(cell, list | tuple) else [cell]
