"""A versioned SQLite file that survives kill -9, a full disk and a second command."""

import sqlite3
import time
from collections.abc import Iterator, Sequence
from contextlib import closing, contextmanager
from pathlib import Path
from typing import Any

from llmdrift.errors import MeasurementError, UsageError
from llmdrift.files import home

Migrations = Sequence[Sequence[str]]

_WAIT_FOR_WRITER_SECONDS = 120
_WAIT_FOR_READER_SECONDS = 3


class Database:
    """`migrations[v]` holds the statements that turn format `v` into `v + 1`; 0 is no file."""

    def __init__(self, path: Path, migrations: Migrations) -> None:
        self.path = path
        with self.explained():
            self.connection = sqlite3.connect(
                path,
                timeout=_WAIT_FOR_WRITER_SECONDS,
                isolation_level=None,
                check_same_thread=False,
            )
            try:
                self._migrate(migrations)
            except BaseException:
                self.connection.close()
                raise

    def _migrate(self, migrations: Migrations) -> None:
        version = self._version(len(migrations))
        self._use_write_ahead_log()
        if version == len(migrations):
            return
        with self.transaction() as db:
            # Read again: another command may have migrated while this one waited.
            for step in migrations[self._version(len(migrations)) :]:
                for statement in step:
                    db.execute(statement)
            db.execute(f"PRAGMA user_version = {len(migrations)}")

    def _version(self, newest: int) -> int:
        version: int = self.connection.execute("PRAGMA user_version").fetchone()[0]
        if version > newest:
            raise UsageError(
                f"{self.path} has format {version}, from a newer llmdrift; this one reads up to "
                f"{newest}. Upgrade llmdrift, or set LLMDRIFT_HOME to another folder."
            )
        return version

    def _use_write_ahead_log(self) -> None:
        # SQLite does not wait for a lock while it switches journal mode.
        deadline = time.monotonic() + _WAIT_FOR_WRITER_SECONDS
        while True:
            try:
                self.connection.execute("PRAGMA journal_mode = WAL")
                break
            except sqlite3.OperationalError as error:
                if error.sqlite_errorcode != sqlite3.SQLITE_BUSY or time.monotonic() > deadline:
                    raise
                time.sleep(0.02)
        self.connection.execute("PRAGMA synchronous = NORMAL")

    def close(self) -> None:
        self.connection.close()

    def query(self, sql: str, *values: Any) -> Iterator[tuple[Any, ...]]:
        """Runs when the first row is asked for. Writes belong in a `transaction`."""
        with self.explained():
            yield from self.connection.execute(sql, values)

    def scrub(self) -> bool:
        """Rewrites the file without its free pages, and empties the write-ahead log.

        False if a reader in another process still holds the log, which then goes when it closes.
        """
        with self.explained():
            self.connection.execute("VACUUM")
            self.connection.execute(f"PRAGMA busy_timeout = {1000 * _WAIT_FOR_READER_SECONDS}")
            busy, *_ = self.connection.execute("PRAGMA wal_checkpoint(TRUNCATE)").fetchone()
            self.connection.execute(f"PRAGMA busy_timeout = {1000 * _WAIT_FOR_WRITER_SECONDS}")
        return not busy

    @contextmanager
    def transaction(self) -> Iterator[sqlite3.Connection]:
        with self.explained():
            self.connection.execute("BEGIN IMMEDIATE")
            with self.connection:
                yield self.connection

    @contextmanager
    def explained(self) -> Iterator[None]:
        try:
            yield
        except sqlite3.DatabaseError as error:
            raise MeasurementError(
                f"Cannot use the store {self.path}: {error}. {_way_out(error)}"
            ) from error


@contextmanager
def open_database(name: str, migrations: Migrations) -> Iterator[Database]:
    """`NAME.sqlite` under `LLMDRIFT_HOME`, brought up to the newest format."""
    with closing(Database(home() / f"{name}.sqlite", migrations)) as database:
        yield database


def _way_out(error: sqlite3.DatabaseError) -> str:
    name = getattr(error, "sqlite_errorname", "")
    if name.startswith(("SQLITE_FULL", "SQLITE_IOERR")):
        return "The disk may be full. What was stored is safe: free some space."
    if name.startswith(("SQLITE_BUSY", "SQLITE_LOCKED")):
        return "Another command is writing to it. Try again when that has finished."
    if name.startswith(("SQLITE_CORRUPT", "SQLITE_NOTADB")):
        return "The file is damaged. Restore it, or move it away to start a new store."
    return "Check its permissions and free space, or set LLMDRIFT_HOME to another folder."
