"""The looks of each watch. Their replies are ordinary runs in the store."""

import json
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import asdict, dataclass
from typing import Any, Literal

from llmdrift.store import Database, open_database

Status = Literal["baseline", "steady", "alarm", "invalid"]

_FORMAT_1 = (
    "CREATE TABLE looks (watch TEXT NOT NULL, run TEXT NOT NULL UNIQUE, look TEXT NOT NULL)",
    "CREATE TABLE unsent (watch TEXT NOT NULL, run TEXT NOT NULL UNIQUE)",
)


@dataclass(frozen=True)
class Alarm:
    study: str
    measure: str
    verdict: Literal["regressed", "improved", "changed"]
    before: float
    after: float
    p_value: float
    began_run: str
    began: str
    """When the first look that shows the change was taken."""

    def __str__(self) -> str:
        return (
            f"{self.study} {self.verdict}: {self.measure} went from {self.before:.1%} to "
            f"{self.after:.1%}, most likely from the look of {self.began} on."
        )


@dataclass(frozen=True)
class Look:
    run: str
    created: str
    status: Status
    studies: Sequence[Mapping[str, Any]]
    """Each study's `study`, `measure`, `n`, `score`, `ci` and `outcomes`."""
    served: Mapping[str, Sequence[str]]
    alarms: Sequence[Alarm] = ()
    notices: Sequence[str] = ()


class History:
    def __init__(self, database: Database, watch: str) -> None:
        self._database = database
        self._watch = watch

    def looks(self) -> list[Look]:
        """Oldest first."""
        stored = [json.loads(text) for text in self._column("look", "looks")]
        return [Look(**{**each, "alarms": [Alarm(**a) for a in each["alarms"]]}) for each in stored]

    def add(self, look: Look, to_send: bool) -> None:
        with self._database.transaction() as db:
            values = (self._watch, look.run, json.dumps(asdict(look)))
            db.execute("INSERT INTO looks VALUES (?, ?, ?)", values)
            if to_send:
                db.execute("INSERT INTO unsent VALUES (?, ?)", values[:2])

    def unsent(self) -> list[Look]:
        """The looks that a webhook has yet to hear of."""
        runs = set(self._column("run", "unsent"))
        return [look for look in self.looks() if look.run in runs] if runs else []

    def mark_sent(self, look: Look) -> None:
        with self._database.transaction() as db:
            db.execute("DELETE FROM unsent WHERE run = ?", (look.run,))

    def _column(self, column: str, table: str) -> list[str]:
        query = f"SELECT {column} FROM {table} WHERE watch = ? ORDER BY rowid"
        return [value for (value,) in self._database.query(query, self._watch)]


@contextmanager
def open_history(watch: str) -> Iterator[History]:
    with open_database("watches", (_FORMAT_1,)) as database:
        yield History(database, watch)


def since_last_alarm(looks: Sequence[Look]) -> list[Look]:
    """The valid looks that the next is tested against.

    The look that raised an alarm was picked for being extreme, so it would be a biased baseline.
    """
    start = max((i + 1 for i, look in enumerate(looks) if look.status == "alarm"), default=0)
    return [look for look in looks[start:] if look.status != "invalid"]
