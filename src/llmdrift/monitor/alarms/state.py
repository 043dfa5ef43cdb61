"""How a watched measure stands after a look, and the measures of the replies themselves."""

from collections.abc import Sequence
from dataclasses import dataclass

from llmdrift.decision import Direction, Evidence, Measure, Policy, decide
from llmdrift.monitor.scores import LONGER, SAME_ANSWERS
from llmdrift.monitor.timeline import Alarm, OpenAlarm, Snapshot

TEXT = Measure("text distance", "neither")
"""0 if a reply cannot be told from the baseline's, and 1 if it always can."""
OF_REPLIES = SAME_ANSWERS, LONGER, TEXT
DAMAGED = Measure("damaged replies", "lower")
"""Off topic or cut short, or with fields other than the baseline's. A regression gate needs it."""

STILL_OFF = 0.025
"""The one-sided level at which a measure that alarmed still differs from its baseline."""


@dataclass(frozen=True)
class MeasureState:
    """How one measure stands after a look."""

    value: float | None
    unit: str
    tested: bool = True
    """False if there was no earlier look to test it against."""
    alarm: Alarm | None = None
    """Raised at this look."""
    open_alarm: OpenAlarm | None = None
    recovered: str | None = None
    """The notice of a recovery."""
    before: Sequence[Snapshot] = ()
    """For an alarm, the looks before the change."""
    rows: Sequence[int] = ()
    """For a slice, the positions of its items."""


def shown_change(evidence: Evidence, alpha: float) -> Direction | None:
    """The verdict, if it is a change."""
    verdict = decide([evidence], Policy(alpha)).verdict
    return evidence.direction if verdict == evidence.direction else None
