"""The snapshots of each watch, and their scores. The replies are ordinary runs in the store."""

import json
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import asdict, replace
from itertools import takewhile
from typing import Any, Literal

from llmdrift.files import home
from llmdrift.monitor.probe import MEASURE, RELEASED_MEASURE
from llmdrift.monitor.timeline import Alarm, EventKind, OpenAlarm, Snapshot, compare_command
from llmdrift.store import Database, open_database

_FORMAT_1 = (
    "CREATE TABLE looks (watch TEXT NOT NULL, run TEXT NOT NULL UNIQUE, look TEXT NOT NULL)",
    "CREATE TABLE unsent (watch TEXT NOT NULL, run TEXT NOT NULL UNIQUE)",
)
_FORMAT_2 = (
    "CREATE TABLE watches (watch TEXT PRIMARY KEY, setup TEXT NOT NULL, last_due TEXT)",
    "CREATE TABLE scores (run TEXT, study TEXT, scores BLOB NOT NULL, PRIMARY KEY (run, study))",
    "CREATE TABLE sketches (run TEXT, study TEXT, sketch TEXT NOT NULL, PRIMARY KEY (run, study))",
    # Format 1 quoted the error, which may repeat a prompt.
    "UPDATE looks SET look = json_replace(look, '$.notices[0]', "
    "'Too many items failed for this look to count.') "
    "WHERE json_extract(look, '$.status') = 'invalid'",
)
_NAME = "watches"

StudyTable = Literal["scores", "sketches"]


class History:
    def __init__(self, database: Database, watch: str) -> None:
        self._database = database
        self.watch = watch

    def snapshots(self) -> list[Snapshot]:
        """Oldest first."""
        snapshots: list[Snapshot] = []
        for text in self._column("look", "looks"):
            snapshots.append(_decoded(json.loads(text), snapshots))
        return snapshots

    def add(self, snapshot: Snapshot, to_send: bool) -> None:
        """Replaces any snapshot of the same run."""
        with self._database.transaction() as db:
            values = (self.watch, snapshot.run, json.dumps(asdict(snapshot)))
            db.execute("INSERT OR REPLACE INTO looks VALUES (?, ?, ?)", values)
            if to_send:
                db.execute("INSERT OR IGNORE INTO unsent VALUES (?, ?)", values[:2])
                due = snapshot.created, self.watch
                db.execute("UPDATE watches SET last_due = ? WHERE watch = ?", due)

    def correct(self, run: str, summary: Mapping[str, Any]) -> None:
        """Puts a study's new score in a look, or a new reader would show as a step in the plot."""
        with self._database.transaction() as db:
            [(text,)] = db.execute("SELECT look FROM looks WHERE run = ?", (run,))
            look = json.loads(text)
            studies = [summary if s["study"] == summary["study"] else s for s in look["studies"]]
            text = json.dumps({**look, "studies": studies})
            db.execute("UPDATE looks SET look = ? WHERE run = ?", (text, run))

    def unsent(self) -> set[str]:
        """The runs that a webhook has yet to hear of."""
        return set(self._column("run", "unsent"))

    def mark_sent(self, snapshot: Snapshot) -> None:
        with self._database.transaction() as db:
            db.execute("DELETE FROM unsent WHERE run = ?", (snapshot.run,))

    def last_due(self) -> str | None:
        """The time of the newest look that was queued for a webhook."""
        return next(iter(self._column("last_due", "watches")), None)

    def save_setup(self, setup: str) -> None:
        with self._database.transaction() as db:
            db.execute(
                "INSERT INTO watches (watch, setup) VALUES (?, ?) "
                "ON CONFLICT DO UPDATE SET setup = excluded.setup",
                (self.watch, setup),
            )

    def load(self, table: StudyTable, run: str, study: str) -> Any:
        """What was saved, or None."""
        query = f"SELECT * FROM {table} WHERE run = ? AND study = ?"
        return next((row[-1] for row in self._database.query(query, run, ascii(study))), None)

    def save(self, table: StudyTable, run: str, study: str, value: str | bytes) -> None:
        with self._database.transaction() as db:
            statement = f"INSERT OR REPLACE INTO {table} VALUES (?, ?, ?)"
            db.execute(statement, (run, ascii(study), value))  # a file's name may be no UTF-8

    def _column(self, column: str, table: str) -> list[str]:
        query = f"SELECT {column} FROM {table} WHERE watch = ? ORDER BY rowid"
        return [value for (value,) in self._database.query(query, self.watch)]


@contextmanager
def open_watches() -> Iterator[Database]:
    with open_database(_NAME, (_FORMAT_1, _FORMAT_2)) as database:
        yield database


def setups(database: Database) -> dict[str, str | None]:
    """Each watch's setup, the most recently used first. Format 1 kept none."""
    query = (
        "SELECT watch, setup FROM looks LEFT JOIN watches USING (watch) "
        "GROUP BY watch ORDER BY max(looks.rowid) DESC"
    )
    return dict(database.query(query))


def scrub_watches() -> None:
    """Takes the errors that format 1 quoted off the disk. Later formats hold no text of a run."""
    if (home() / f"{_NAME}.sqlite").exists():
        with open_watches() as database:
            database.scrub()


def _decoded(stored: Mapping[str, Any], earlier: Sequence[Snapshot]) -> Snapshot:
    snapshot = Snapshot(**{**stored, "alarms": [Alarm(**alarm) for alarm in stored["alarms"]]})
    if "unresolved" in stored:
        return replace(snapshot, unresolved=[OpenAlarm(**alarm) for alarm in stored["unresolved"]])
    events: list[EventKind] = ["served" for _ in snapshot.notices]
    return replace(
        snapshot,
        alarms=[_with_command(alarm, snapshot.run, earlier) for alarm in snapshot.alarms],
        events=events if snapshot.valid else ["outage", *events[1:]],
        unresolved=_left_by_format_1(earlier[-1].pending if earlier else (), snapshot.alarms),
    )


def _with_command(alarm: Alarm, run: str, earlier: Sequence[Snapshot]) -> Alarm:
    before = [s.run for s in takewhile(lambda s: s.run != alarm.began_run, earlier) if s.valid]
    return replace(alarm, compare=compare_command(before[-1], run)) if before else alarm


def _left_by_format_1(pending: Iterable[OpenAlarm], alarms: Sequence[Alarm]) -> list[OpenAlarm]:
    """Format 1 took a new baseline unasked. Its alarms stay open until a look sees a recovery."""
    open_alarms = {(alarm.study, alarm.measure): alarm for alarm in pending}
    for alarm in alarms:
        if alarm.measure == RELEASED_MEASURE:
            alarm = replace(alarm, measure=MEASURE.name)
        first = open_alarms.get(key := (alarm.study, alarm.measure), OpenAlarm.of(alarm))
        open_alarms[key] = replace(first, now=alarm.after, level_run=alarm.began_run)
    return list(open_alarms.values())
