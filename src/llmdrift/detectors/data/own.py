"""`evobench.sqlite`: the user's versions and families, kept apart from what can be recomputed."""

import json
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import astuple
from sqlite3 import Connection

from llmdrift.codec import decode_reply, encode_reply
from llmdrift.detectors.data.pairs import Pair, SourceKey
from llmdrift.records import Reply, Request
from llmdrift.store import open_database

_MIGRATIONS = [
    [
        """CREATE TABLE families (
            name TEXT PRIMARY KEY, pathway TEXT NOT NULL, versions TEXT NOT NULL
        )""",
        "CREATE TABLE versions (name TEXT PRIMARY KEY, origin TEXT NOT NULL)",
        """CREATE TABLE pairs (
            version TEXT NOT NULL, domain TEXT NOT NULL, source INTEGER NOT NULL,
            human TEXT NOT NULL, machine TEXT NOT NULL,
            PRIMARY KEY (version, domain, source)
        )""",
    ],
    [
        "ALTER TABLE versions ADD COLUMN repeat_of TEXT",
        """CREATE TABLE prompts (
            version TEXT NOT NULL, domain TEXT NOT NULL, source INTEGER NOT NULL,
            prompt TEXT NOT NULL,
            PRIMARY KEY (version, domain, source)
        )""",
        # `messages` and `reply` are JSON: what was sent, and all that came back.
        """CREATE TABLE replies (
            version TEXT NOT NULL, domain TEXT NOT NULL, source INTEGER NOT NULL,
            messages TEXT NOT NULL, reply TEXT NOT NULL,
            PRIMARY KEY (version, domain, source)
        )""",
    ],
]

IMPORTED = "file:"
"""How the origin of a version from a table begins."""


@contextmanager
def _open() -> Iterator[Connection]:
    with open_database("evobench", _MIGRATIONS) as database, database.transaction() as connection:
        yield connection


def families() -> dict[str, tuple[str, list[str]]]:
    """Each family's pathway and versions. For a published one, only the versions added."""
    with _open() as db:
        rows = db.execute("SELECT name, pathway, versions FROM families ORDER BY rowid")
        return {name: (pathway, json.loads(versions)) for name, pathway, versions in rows}


def origins() -> dict[str, str]:
    """Where each version's texts came from."""
    with _open() as db:
        return dict(db.execute("SELECT name, origin FROM versions ORDER BY rowid"))


def domains() -> dict[str, list[str]]:
    by_version: dict[str, list[str]] = {}
    with _open() as db:
        for version, domain in db.execute("SELECT DISTINCT version, domain FROM pairs"):
            by_version.setdefault(version, []).append(domain)
    return by_version


def pairs(version: str, domain: str) -> list[Pair]:
    query = "SELECT * FROM pairs WHERE version = ? AND domain = ? ORDER BY source"
    with _open() as db:
        return [Pair(*row[1:]) for row in db.execute(query, (version, domain))]


def repeats() -> dict[str, str]:
    """The version that each second generation repeats."""
    with _open() as db:
        return dict(db.execute("SELECT name, repeat_of FROM versions WHERE repeat_of IS NOT NULL"))


def prompts(version: str) -> dict[SourceKey, str]:
    """The prompts of an imported version, if its table had a `prompt` column."""
    with _open() as db:
        rows = db.execute("SELECT * FROM prompts WHERE version = ?", [version])
        return {(domain, index): prompt for _, domain, index, prompt in rows}


def replies(version: str) -> dict[SourceKey, Reply]:
    """The whole replies of a generated version, refusals included."""
    with _open() as db:
        rows = db.execute("SELECT domain, source, reply FROM replies WHERE version = ?", [version])
        return {(domain, index): decode_reply(json.loads(reply)) for domain, index, reply in rows}


def add_pairs(
    family: str,
    version: str,
    origin: str,
    added: Iterable[Pair],
    asked: Mapping[SourceKey, str] | None = None,
    repeat_of: str | None = None,
) -> None:
    """The version joins the family, as its base if the family is new."""
    with _open() as db:
        _add_pairs(db, family, version, origin, added, repeat_of)
        rows = [(version, *source, prompt) for source, prompt in (asked or {}).items()]
        db.executemany("INSERT OR REPLACE INTO prompts VALUES (?, ?, ?, ?)", rows)


def add_reply(
    family: str,
    version: str,
    origin: str,
    exchange: tuple[SourceKey, Request, Reply],
    made: Sequence[Pair],
    repeat_of: str | None = None,
) -> None:
    """`made` is the reply's pair, or nothing."""
    source, request, reply = exchange
    whole = (json.dumps(request.messages), json.dumps(encode_reply(reply)))
    with _open() as db:
        key = (version, *source)
        db.execute("INSERT OR REPLACE INTO replies VALUES (?, ?, ?, ?, ?)", (*key, *whole))
        if made:
            _add_pairs(db, family, version, origin, made, repeat_of)


def _add_pairs(
    db: Connection,
    family: str,
    version: str,
    origin: str,
    added: Iterable[Pair],
    repeat_of: str | None,
) -> None:
    db.execute("INSERT OR IGNORE INTO versions VALUES (?, ?, ?)", (version, origin, repeat_of))
    db.executemany(
        "INSERT OR REPLACE INTO pairs VALUES (?, ?, ?, ?, ?)",
        [(version, *astuple(pair)) for pair in added],
    )
    query = "SELECT pathway, versions FROM families WHERE name = ?"
    pathway, listed = db.execute(query, [family]).fetchone() or ("update", "[]")
    _declare(db, family, pathway, [*json.loads(listed), version])


def declare(family: str, pathway: str, versions: Sequence[str]) -> None:
    with _open() as db:
        _declare(db, family, pathway, versions)


def _declare(db: Connection, family: str, pathway: str, versions: Sequence[str]) -> None:
    if not versions:
        db.execute("DELETE FROM families WHERE name = ?", [family])
        return
    listed = json.dumps(list(dict.fromkeys(versions)))
    db.execute("INSERT OR REPLACE INTO families VALUES (?, ?, ?)", (family, pathway, listed))


def remove_version(version: str) -> None:
    with _open() as db:
        db.execute("DELETE FROM versions WHERE name = ?", [version])
        for table in ("pairs", "prompts", "replies"):
            db.execute(f"DELETE FROM {table} WHERE version = ?", [version])
        for family, pathway, listed in db.execute("SELECT * FROM families").fetchall():
            _declare(db, family, pathway, [name for name in json.loads(listed) if name != version])
