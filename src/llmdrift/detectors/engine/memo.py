"""Keeps what a model said about each text, so that a run resumes and a second one loads nothing."""

import hashlib
import json
from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import Any

from llmdrift.detectors.database import detector_store
from llmdrift.models.local import launch
from llmdrift.terminal import progress

Job = Callable[[], dict[str, bytes]]
"""One batch of work, giving a value for each of its texts."""
Setup = Mapping[str, Any]
"""Everything but the text that a value depends on."""


def recall(setup: Setup, texts: Iterable[str]) -> dict[str, bytes]:
    query = "SELECT value FROM measurements WHERE setup = ? AND text_sha256 = ?"

    def read() -> dict[str, bytes]:
        with detector_store() as db:
            known = db.execute("SELECT id FROM setups WHERE setup = ?", [_json(setup)]).fetchone()
            if known is None:
                return {}
            rows = {text: db.execute(query, (known[0], digest(text))).fetchone() for text in texts}
        return {text: row[0] for text, row in rows.items() if row}

    return launch.from_first(read)


def keep(setup: Setup, values: Mapping[str, bytes]) -> None:
    if not launch.is_first():
        return
    with detector_store() as db:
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
