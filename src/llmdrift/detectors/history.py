"""Past results of `detect`, for the leaderboard."""

import json
from collections.abc import Mapping
from typing import Any

from llmdrift.detectors.database import detector_store

FORMAT = 1


def store_result(result: Mapping[str, Any]) -> None:
    """Replaces an earlier result of the same selection and settings."""
    constants = [result.get("emg_regularizer"), result.get("emg_scale")]
    key = json.dumps([result["selection"], result["settings"], constants], sort_keys=True)
    with detector_store() as db:
        row = (key, result["created"], json.dumps(result, allow_nan=False))
        db.execute("INSERT OR REPLACE INTO results VALUES (?, ?, ?)", row)


def stored_results() -> list[dict[str, Any]]:
    """Oldest first. Each is what `llmdrift detect --json` printed."""
    with detector_store() as db:
        return [
            json.loads(row[0]) for row in db.execute("SELECT result FROM results ORDER BY rowid")
        ]
