"""Removes runs, and with them all the text that only they account for."""

import hashlib
import json
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from sqlite3 import Connection

from llmdrift.records import Item
from llmdrift.store.columns import to_json, unpack
from llmdrift.store.database import Database
from llmdrift.studies.template import as_text

_UNUSED = "NOT IN (SELECT study FROM parts UNION SELECT study FROM decisions)"


@dataclass(frozen=True)
class Deletion:
    replies: int
    items: int
    judgments: int
    scrubbed: bool
    """False if another command is reading the store: the text is then gone once that ends."""


def subject_digest(subject: str | Item) -> bytes:
    """Ties a judgment to a reply's text or to an item, without a second copy of either."""
    text = subject if isinstance(subject, str) else to_json(subject.row)
    return hashlib.sha256(text.encode(errors="surrogatepass")).digest()


def delete_runs(database: Database, runs: Sequence[str]) -> Deletion:
    with database.explained():
        database.connection.execute("PRAGMA secure_delete = ON")
    with database.transaction() as db:
        judgments = _remove_judgments(db, runs)
        replies, items = remove_runs(db, runs)
    return Deletion(replies, items, judgments, database.scrub())


def remove_runs(db: Connection, runs: Sequence[str]) -> tuple[int, int]:
    """Returns how many replies and items went."""
    replies = db.executemany(
        "DELETE FROM replies WHERE part IN (SELECT id FROM parts WHERE run = ?)", zip(runs)
    ).rowcount
    db.executemany("DELETE FROM decisions WHERE 'run:' || ? IN (baseline, candidate)", zip(runs))
    db.executemany("DELETE FROM batch_jobs WHERE run = ?", zip(runs))
    db.executemany("DELETE FROM parts WHERE run = ?", zip(runs))
    db.executemany("DELETE FROM runs WHERE id = ?", zip(runs))
    return replies, remove_unused_studies(db)


def remove_unused_studies(db: Connection) -> int:
    """Returns how many items went."""
    unused = db.execute(f"SELECT id FROM studies WHERE id {_UNUSED}").fetchall()
    items = db.executemany("DELETE FROM items WHERE study = ?", unused).rowcount
    db.executemany("DELETE FROM studies WHERE id = ?", unused)
    return items


def _remove_judgments(db: Connection, runs: Sequence[str]) -> int:
    """A judgment stays only if another run has the same item, and the same reply to it."""
    judged = {digest for (digest,) in db.execute("SELECT DISTINCT sha256 FROM judged")}
    if not judged:
        return 0
    parts = db.execute("SELECT id, study, run FROM parts").fetchall()
    leaving = {
        held for part, study, run in parts if run in runs for held in _held(db, part, study, judged)
    }
    for part, study, run in parts:
        if leaving and run not in runs:
            leaving.difference_update(_held(db, part, study, judged))
    removed = db.executemany(
        "DELETE FROM judgments WHERE key IN (SELECT judgment FROM judged WHERE sha256 = ?)",
        zip({subject for _, subject in leaving}),
    ).rowcount
    db.execute("DELETE FROM judged WHERE judgment NOT IN (SELECT key FROM judgments)")
    return removed


def _held(
    db: Connection, part: int, study: int, judged: set[bytes]
) -> Iterator[tuple[bytes | None, bytes]]:
    """The digests of a part's judged items and replies, each after that of its item."""
    [(spec,)] = db.execute("SELECT runner FROM studies WHERE id = ?", (study,))
    id_column = json.loads(spec).get("id", "id")
    rows = db.execute("SELECT row FROM items WHERE study = ?", (study,))
    items = {as_text(json.loads(row)[id_column]): subject_digest(row) for (row,) in rows}
    yield from ((item, item) for item in items.values() if item in judged)
    for item, text in db.execute("SELECT item, text FROM replies WHERE part = ?", (part,)):
        if (digest := subject_digest(unpack(text))) in judged:
            yield items.get(unpack(item)), digest
