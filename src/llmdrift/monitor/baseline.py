"""Which looks are a measure's accepted baseline, and which have left it."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

from llmdrift.monitor.snapshot import Alarm, Snapshot, Standing

# A test of years of looks would be slow. The oldest stay, to expose a slow slide.
OLDEST_KEPT, NEWEST_KEPT = 20, 60


class Course(NamedTuple):
    """A measure's valid looks so far."""

    baseline: list[Snapshot]
    departed: list[Snapshot]
    """The looks since a change that is unresolved."""
    standing: Standing | None


@dataclass(frozen=True)
class Finding:
    """What one look shows on one measure."""

    value: float | None
    tested: bool = True
    """False if there was no earlier look to test it against."""
    alarm: Alarm | None = None
    standing: Standing | None = None
    recovered: str | None = None
    """The notice, if it did."""
    against: Sequence[str] = ()
    """For an alarm, the runs from before the change."""


def course_of(snapshots: Sequence[Snapshot], study: str, measure: str) -> Course:
    """Each measure has its own, so that an alarm on one cannot hide a change in another."""
    baseline: list[Snapshot] = []
    departed: list[Snapshot] = []
    standing = None
    for snapshot in snapshots:
        own = (s for s in snapshot.unresolved if (s.study, s.measure) == (study, measure))
        standing = next(own, None)
        if not standing:
            departed = []
        elif not departed:
            departed = since(baseline, standing.began_run)
            baseline = baseline[: len(baseline) - len(departed)]
        if snapshot.valid:
            (departed if standing else baseline).append(snapshot)
        if standing and snapshot.accepted:
            baseline = since(departed, standing.level_run) or departed[-1:]
            departed, standing = [], None
    return Course(baseline, departed, standing)


def since(snapshots: Sequence[Snapshot], run: str) -> list[Snapshot]:
    start = next((at for at, each in enumerate(snapshots) if each.run == run), len(snapshots))
    return list(snapshots[start:])


def kept(snapshots: Sequence[Snapshot]) -> list[Snapshot]:
    return [*snapshots[:OLDEST_KEPT], *snapshots[OLDEST_KEPT:][-NEWEST_KEPT:]]
