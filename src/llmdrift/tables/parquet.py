"""A parquet file, in batches."""

import json
from pathlib import Path
from typing import Any

from llmdrift.errors import UsageError
from llmdrift.tables import limits
from llmdrift.tables.cells import BadCell, Records, as_json
from llmdrift.tables.text import opened


def read_parquet(path: Path) -> Records:
    import pyarrow as pa
    import pyarrow.parquet as pq

    try:
        with opened(path) as stream, pq.ParquetFile(stream) as file:
            if file.metadata.num_rows > limits.ROWS:
                raise limits.exceeded(path, limits.ROWS, "rows")
            classes = _class_names(file.schema_arrow.metadata or {})
            rows = (row for batch in file.iter_batches(4096) for row in batch.to_pylist())
            for number, row in enumerate(rows, 1):
                record = {name: _cell(value) for name, value in row.items()}
                for name, names in classes.items():
                    record[name] = names.get(record[name])
                yield number, record
    except (pa.ArrowException, OSError, UnicodeError, OverflowError) as error:
        raise UsageError(f"{path} is damaged, or is no parquet file: {error}") from error


def _cell(value: Any) -> Any:
    if not isinstance(value, bytes):
        return as_json(value)
    try:
        return value.decode()
    except UnicodeError:
        return BadCell("A cell holds binary data instead of text.")


def _class_names(metadata: dict[bytes, bytes]) -> dict[str, dict[int, str]]:
    """`datasets` stores a class as its number, but a model answers with its name."""
    try:
        features = json.loads(metadata[b"huggingface"])["info"]["features"]
        return {
            column: dict(enumerate(feature["names"]))
            for column, feature in features.items()
            if isinstance(feature, dict) and feature.get("_type") == "ClassLabel"
        }
    except (KeyError, TypeError, ValueError, AttributeError):
        return {}
