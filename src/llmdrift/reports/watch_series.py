"""What the terminal and the page both show of a watch."""

from collections.abc import Sequence
from typing import NamedTuple

from llmdrift.decision import RATE
from llmdrift.decision.units import amount
from llmdrift.monitor import Snapshot, probe
from llmdrift.scoring import Measure


class Point(NamedTuple):
    value: float
    ci: Sequence[float] | None = None


class Series(NamedTuple):
    study: str
    measure: Measure
    points: Sequence[Point | None]
    """One for each look."""


class Status(NamedTuple):
    word: str
    tone: str
    """The verdict whose colour it takes."""
    meaning: str


def status_of(look: Snapshot) -> Status:
    """Only a look with nothing against it is green."""
    verdicts = {each.verdict for each in look.alarms} | {each.verdict for each in look.unresolved}
    tone = "regressed" if "regressed" in verdicts or look.unmet else "changed"
    if not look.valid:
        return Status("invalid", "invalid", "invalid")
    if look.accepted:
        return Status("accepted", "equivalent", "accepted as the new baseline")
    if look.alarms:
        return Status("alarm", tone, "ALARM")
    if look.unresolved:
        return Status("unresolved", tone, "not back at the accepted baseline")
    if look.unmet:
        return Status("gate failed", tone, "the gate fails")
    if look.status == "baseline":
        return Status("baseline", "equivalent", "baseline taken; later looks are tested against it")
    if "errors" in look.events:
        return Status("more errors", "changed", "no change shown, but errors rose")
    return Status(
        "steady", "inconclusive" if "limit" in look.events else "improved", "no change shown"
    )


def series_of(looks: Sequence[Snapshot]) -> list[Series]:
    """What is unresolved first; then each study's score, the probe, and all that ever alarmed."""
    latest = next((look for look in reversed(looks) if look.valid), looks[-1])
    shown = [
        *((each.study, each.measure) for each in looks[-1].unresolved),
        *((each["study"], each["measure"]) for each in latest.studies),
        (probe.NAME, probe.MEASURE.name),
        *((each.study, each.measure) for look in reversed(looks) for each in look.alarms),
    ]
    units = {
        (each["study"], each["measure"]): each.get("unit", RATE)
        for look in looks
        for each in (*look.studies, *look.measures)
    }
    found = (
        Series(study, Measure(name, unit=units[study, name]), _points(looks, study, name))
        for study, name in dict.fromkeys(shown)
        if (study, name) in units
    )
    return [series for series in found if any(series.points)]


def figures_of(look: Snapshot) -> list[str]:
    """Each study's score, and its errors."""
    return [
        f"{each['study']} {amount(each['score'], Measure('', unit=each.get('unit', RATE)))}"
        + (f" ({failed:,} failed)" if (failed := each["outcomes"]["error"]) else "")
        for each in look.studies
    ]


def _points(looks: Sequence[Snapshot], study: str, measure: str) -> list[Point | None]:
    def point(look: Snapshot) -> Point | None:
        for each in (*look.studies, *look.measures) if look.valid else ():
            if (each["study"], each["measure"]) == (study, measure):
                value = each.get("score", each.get("value"))
                return None if value is None else Point(value, each.get("ci"))
        return None

    return [point(look) for look in looks]
