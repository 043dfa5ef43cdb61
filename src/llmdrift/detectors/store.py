"""`detectors.sqlite`: what each model measured of each text, and the results of `detect`.

A stopped run resumes from the measurements, and a repeated one loads no model. The leaderboard
shows the results.
"""

import hashlib
import json
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from sqlite3 import Connection
from typing import Any

from llmdrift.models.local import launch
from llmdrift.store import open_database
from llmdrift.terminal import progress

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

Job = Callable[[], dict[str, bytes]]
"""One batch of work, giving a value for each of its texts."""
Setup = Mapping[str, Any]
"""Everything but the text that a value depends on."""

RESULT_FORMAT = 1


@contextmanager
def _open() -> Iterator[Connection]:
    with open_database("detectors", _MIGRATIONS) as database, database.transaction() as connection:
        yield connection


def recall(setup: Setup, texts: Iterable[str]) -> dict[str, bytes]:
    """The stored value of each text that has one."""
    query = "SELECT value FROM measurements WHERE setup = ? AND text_sha256 = ?"

    def read() -> dict[str, bytes]:
        with _open() as db:
            known = db.execute("SELECT id FROM setups WHERE setup = ?", [_json(setup)]).fetchone()
            if known is None:
                return {}
            rows = {text: db.execute(query, (known[0], digest(text))).fetchone() for text in texts}
        return {text: row[0] for text, row in rows.items() if row}

    return launch.from_first(read)


def keep(setup: Setup, values: Mapping[str, bytes]) -> None:
    if not launch.is_first():
        return
    with _open() as db:
        db.execute("INSERT OR IGNORE INTO setups (setup) VALUES (?)", [_json(setup)])
        db.executemany(
            "INSERT OR IGNORE INTO measurements SELECT id, ?, ? FROM setups WHERE setup = ?",
            [(digest(text), value, _json(setup)) for text, value in values.items()],
        )


def measure(
    title: str, setup: Setup, texts: Sequence[str], jobs: Iterable[Job]
) -> dict[str, bytes]:
    """Runs the jobs, and stores each one's values as soon as it ends."""
    measured: dict[str, bytes] = {}
    with progress(title, len(texts)) as advance:
        for values in launch.spread(jobs):
            keep(setup, values)
            measured |= values
            advance(len(values) if launch.is_first() else 0)
    return measured


def digest(text: str) -> bytes:
    return hashlib.sha256(text.encode("utf-8", "surrogatepass")).digest()


def _json(setup: Setup) -> str:
    return json.dumps(setup, sort_keys=True)


def store_result(result: Mapping[str, Any]) -> None:
    """Replaces an earlier result of the same selection and settings."""
    constants = [result.get("emg_regularizer"), result.get("emg_scale")]
    key = json.dumps([result["selection"], result["settings"], constants], sort_keys=True)
    with _open() as db:
        row = (key, result["created"], json.dumps(result, allow_nan=False))
        db.execute("INSERT OR REPLACE INTO results VALUES (?, ?, ?)", row)


def stored_results() -> list[dict[str, Any]]:
    """Oldest first. Each is what `llmdrift detect --json` printed."""
    with _open() as db:
        return [
            json.loads(row[0]) for row in db.execute("SELECT result FROM results ORDER BY rowid")
        ]
