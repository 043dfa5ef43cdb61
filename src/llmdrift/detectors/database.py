"""The detectors' SQLite files under `LLMDRIFT_HOME`."""

from collections.abc import Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager
from sqlite3 import Connection

from llmdrift.store import open_database

_MIGRATIONS = [
    [
        # `setup` is JSON: what was measured, by which weights, in which precision.
        "CREATE TABLE setups (id INTEGER PRIMARY KEY, setup TEXT NOT NULL UNIQUE)",
        """CREATE TABLE measurements (
            setup INTEGER NOT NULL REFERENCES setups,
            text_sha256 BLOB NOT NULL,
            value BLOB NOT NULL,
            PRIMARY KEY (setup, text_sha256)
        )""",
        "CREATE TABLE results (key TEXT PRIMARY KEY, created TEXT NOT NULL, result TEXT NOT NULL)",
    ]
]


@contextmanager
def transaction(name: str, migrations: Sequence[Sequence[str]]) -> Iterator[Connection]:
    with open_database(name, migrations) as database, database.transaction() as connection:
        yield connection


def detector_store() -> AbstractContextManager[Connection]:
    return transaction("detectors", _MIGRATIONS)
