"""Results in a notebook: as a DataFrame, and as the text that the terminal shows."""

from abc import ABC, abstractmethod
from collections.abc import Iterator
from html import escape
from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    import pandas


class Displayed(ABC):
    @abstractmethod
    def item_rows(self) -> Iterator[dict[str, Any]]: ...

    def to_pandas(self) -> "pandas.DataFrame":
        """A row for each item: what `--items` writes."""
        import pandas

        return pandas.DataFrame(self.item_rows())

    def __str__(self) -> str:
        # Looked up by name, as the reports are built on the results and not the other way round.
        text: str = import_module("llmdrift.reports.console.plain").as_text(self)
        return text

    def _repr_html_(self) -> str:
        return f"<pre>{escape(str(self))}</pre>"

    def _repr_pretty_(self, printer: Any, cycle: bool) -> None:
        printer.text(str(self))
