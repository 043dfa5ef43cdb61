"""One item's score in words. A bare 1 would mean a pass on one measure, and a fault on another."""

from typing import Literal, NamedTuple

from llmdrift.decision import RATE
from llmdrift.decision.units import amount
from llmdrift.scoring import Measure


class Worded(NamedTuple):
    text: str
    mark: Literal["pass", "fail", ""] = ""


def of_check(value: float | None, measure: Measure) -> Worded:
    if value is not None and measure.unit == RATE and value in (measure.best, measure.worst):
        return Worded("passed", "pass") if value == measure.best else Worded("failed", "fail")
    return Worded(amount(value, measure))


def of_score(value: float, measure: Measure) -> Worded:
    text, mark = of_check(value, measure)
    if not mark:
        unit = "" if measure.unit in (RATE, measure.name) else measure.unit
        return Worded(f"{measure.name} {text} {unit}".strip())
    if measure.name == "accuracy":
        return Worded("right" if mark == "pass" else "wrong", mark)
    return Worded(f"{measure.name}: {text}" if measure.better == "higher" else text, mark)
