"""The released name of `from_table`."""

from llmdrift.studies.from_table import rows_for, table_study

__all__ = ["rows_for", "table_study"]
