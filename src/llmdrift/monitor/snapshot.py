"""What a watch keeps of each look. None of it quotes a prompt, a reply or an error."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Literal, NamedTuple

from llmdrift.decision import RATE
from llmdrift.decision.units import amount, worded_change
from llmdrift.scoring import Measure, StudyScores

Status = Literal["baseline", "steady", "alarm", "unresolved", "invalid"]
Direction = Literal["regressed", "improved", "changed"]
EventKind = Literal[
    "outage", "restored", "errors", "served", "prompts", "scoring", "history", "recovered", "limit"
]
"""A `limit` is something that the watch cannot see."""

_KEPT_OF_A_STUDY = ("study", "measure", "n", "score", "ci", "outcomes")


def moment(created: str) -> str:
    return f"{created[:16].replace('T', ' ')} UTC"


def compare_command(before: str, after: str) -> str:
    return f"llmdrift compare run:{before} run:{after}"


class Event(NamedTuple):
    kind: EventKind
    notice: str


@dataclass(frozen=True)
class Alarm:
    study: str
    measure: str
    verdict: Direction
    before: float
    after: float
    p_value: float
    began_run: str
    began: str
    """When the first look that shows the change was taken."""
    unit: str = RATE
    causes: Sequence[str] = ()
    compare: str | None = None
    """The command that shows the changed items."""

    def __str__(self) -> str:
        scale = Measure(self.measure, unit=self.unit)
        return (
            f"{self.study} {self.verdict}: {self.measure} went from {amount(self.before, scale)} "
            f"to {amount(self.after, scale)}, most likely from the look of {moment(self.began)} on."
        )


@dataclass(frozen=True)
class Standing:
    """A measure that alarmed, and has neither recovered nor been accepted."""

    study: str
    measure: str
    verdict: Direction
    baseline: float
    now: float
    began_run: str
    began: str
    level_run: str
    """The first look at the level that it has now."""
    unit: str = RATE

    @classmethod
    def after(cls, alarm: Alarm) -> "Standing":
        moved = alarm.study, alarm.measure, alarm.verdict, alarm.before, alarm.after
        return cls(*moved, alarm.began_run, alarm.began, alarm.began_run, alarm.unit)

    def __str__(self) -> str:
        scale = Measure(self.measure, unit=self.unit)
        return (
            f"{self.study} is still {self.verdict}: {self.measure} is {amount(self.now, scale)}, "
            f"against {amount(self.baseline, scale)} in the accepted baseline "
            f"({worded_change(self.now - self.baseline, scale)}), since {moment(self.began)}."
        )


@dataclass(frozen=True)
class Snapshot:
    run: str
    created: str
    status: Status
    studies: Sequence[Mapping[str, Any]]
    """Each study's `study`, `measure`, `unit`, `n`, `score`, `ci` and `outcomes`."""
    served: Mapping[str, Sequence[str]]
    alarms: Sequence[Alarm] = ()
    notices: Sequence[str] = ()
    events: Sequence[EventKind] = ()
    """The kind of each notice."""
    measures: Sequence[Mapping[str, Any]] = ()
    """All that was tested, as `study`, `measure`, `unit` and `value`."""
    unresolved: Sequence[Standing] = ()
    unmet: Sequence[str] = ()
    """The gate's `min_score` and `must_pass`, where this look missed them."""
    accepted: bool = False
    """True if the user took what was unresolved here for the new baseline."""

    @property
    def valid(self) -> bool:
        return self.status != "invalid"

    @property
    def said(self) -> list[Event]:
        return list(map(Event, self.events, self.notices))

    @property
    def pending(self) -> Sequence[Standing]:
        """What the next look takes over."""
        return () if self.accepted else self.unresolved

    @property
    def still_unresolved(self) -> list[Standing]:
        """Without what this look's own alarms say already."""
        said = {(alarm.study, alarm.measure) for alarm in self.alarms}
        return [each for each in self.pending if (each.study, each.measure) not in said]


def summary_of(scores: StudyScores) -> dict[str, Any]:
    """An entry of `Snapshot.studies`."""
    summary, unit = scores.to_dict(), scores.main.fitted_to(scores.item_values).unit
    return {key: summary[key] for key in _KEPT_OF_A_STUDY} | {"unit": unit}
