"""Tables as people save them: CSV, TSV, JSON, JSON Lines, xlsx, parquet and Hub datasets."""

from llmdrift.tables.cells import as_id, as_text, fold
from llmdrift.tables.read import Table, is_table, read_table, stream_table
from llmdrift.tables.write import check_format, write_rows

__all__ = [
    "Table",
    "as_id",
    "as_text",
    "check_format",
    "fold",
    "is_table",
    "read_table",
    "stream_table",
    "write_rows",
]
