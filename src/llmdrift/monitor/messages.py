"""When a webhook hears of a look, and what it is told."""

from dataclasses import asdict, replace
from datetime import datetime, timedelta
from typing import Any

from llmdrift.monitor.timeline import EventKind, Snapshot
from llmdrift.privacy import public_name

_LASTING: tuple[EventKind, ...] = ("outage", "errors", "limit")
_REMINDER = timedelta(hours=23)
"""Under a day, so that a daily look that starts a little early is not skipped."""


def is_due(now: Snapshot, previous: Snapshot | None, last_due: str | None) -> bool:
    """News goes out at once. What lasts goes out when it begins, and then once a day."""
    if now.alarms or any(kind not in _LASTING for kind in now.events):
        return True
    if _lasting(now) - (_lasting(previous) if previous else set()):
        return True
    if not (now.unresolved or now.unmet or {"outage", "errors"} & {*now.events}):
        return False
    taken = datetime.fromisoformat(now.created)
    return not last_due or taken - datetime.fromisoformat(last_due) >= _REMINDER


def _lasting(snapshot: Snapshot) -> set[str]:
    states = {notice if kind == "limit" else kind for kind, notice in snapshot.said}
    return states | ({"unmet"} if snapshot.unmet else set())


def message_of(model: str, snapshot: Snapshot) -> tuple[str, dict[str, Any]]:
    """The text and the details, without the server's address or any folder."""
    lines = [
        line
        for alarm in snapshot.alarms
        for line in filter(None, [str(alarm), *alarm.causes, alarm.compare])
    ]
    lines += [*map(str, snapshot.still_unresolved), *snapshot.unmet, *snapshot.notices]
    served = {kind: list(map(public_name, names)) for kind, names in snapshot.served.items()}
    name, text = public_name(model), "\n".join(lines)
    return f"{name}: {text}", {"model": name, **asdict(replace(snapshot, served=served))}
