"""A table from rows in memory: dicts, a pandas DataFrame or a `datasets.Dataset`."""

from collections.abc import Iterable, Mapping
from typing import Any

from llmdrift.errors import UsageError
from llmdrift.tables import limits
from llmdrift.tables.cells import as_json
from llmdrift.tables.json_text import as_records, rows_of_columns
from llmdrift.tables.read import Table


def table_of(rows: Any, name: str) -> Table:
    """The rows are copied. A row that is plain text is a prompt."""
    try:
        plain = [as_json({"prompt": row} if isinstance(row, str) else row) for row in _rows(rows)]
    except RecursionError:
        raise limits.too_deep(f"A row of {name}") from None
    if not plain:
        raise UsageError(f"{name} has no rows. Give at least one, with a prompt.")
    return Table.of(name, "row", as_records(enumerate(plain), f"{name}, row"))


def _rows(rows: Any) -> Iterable[Any]:
    """Tells the libraries' tables apart by their methods, so that none has to be imported."""
    if hasattr(rows, "with_format") and hasattr(rows, "features"):
        return _dataset_rows(rows)
    if hasattr(rows, "iloc") and hasattr(rows, "columns"):
        return _frame_rows(rows)
    if hasattr(rows, "to_pylist"):  # Arrow
        return list(rows.to_pylist())
    if hasattr(rows, "to_dicts"):  # Polars
        return list(rows.to_dicts())
    if isinstance(rows, Mapping):
        return _column_rows(rows)
    if isinstance(rows, str | bytes) or not isinstance(rows, Iterable):
        raise UsageError(
            f"Rows are a list of dicts, a DataFrame or a Dataset, not {type(rows).__name__}."
        )
    return rows


def _dataset_rows(dataset: Any) -> Iterable[Any]:
    """`datasets` stores a class as its number, but a model answers with its name."""
    features = (dataset.features or {}).items()
    classes = {name: dict(enumerate(f.names)) for name, f in features if hasattr(f, "int2str")}
    for row in dataset.with_format(None):
        yield {**row, **{name: names.get(row[name]) for name, names in classes.items()}}


def _frame_rows(frame: Any) -> Iterable[Any]:
    if any(frame.index.names) and not set(frame.index.names) & set(frame.columns):
        frame = frame.reset_index()
    if len(twice := frame.columns[frame.columns.duplicated()]):
        raise UsageError(f"More than one column is named '{twice[0]}'. Rename or delete one.")
    return list(frame.astype(object).where(frame.notna(), None).to_dict("records"))


def _column_rows(columns: Mapping[Any, Any]) -> Iterable[Any]:
    if any(hasattr(split, "with_format") for split in columns.values()):
        raise UsageError(f"Pick one split of the dataset, as in dataset[{next(iter(columns))!r}].")
    if (rows := rows_of_columns(as_json(columns))) is None:
        raise UsageError("A dict must hold a list for each column, all of one length.")
    return rows
