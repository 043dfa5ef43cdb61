"""Figures in a measure's own unit."""

import math

from llmdrift.decision.measure import RATE, Measure

NOTHING = "–"
A_RATE = Measure("")


def amount(value: float | None, measure: Measure = A_RATE) -> str:
    if value is None:
        return NOTHING
    return f"{value:.1%}" if measure.unit == RATE else _number(value)


def change(delta: float, measure: Measure = A_RATE) -> str:
    """For a rate, in points."""
    if measure.unit == RATE:
        return f"{100 * delta:+.1f}"
    return ("" if delta < 0 else "+") + _number(delta)


def worded_change(delta: float, measure: Measure = A_RATE) -> str:
    return f"{change(delta, measure)} {unit_of_change(measure)}".strip()


def size(delta: float, measure: Measure = A_RATE, digits: str = "g") -> str:
    """A margin or a detectable change: `3 points`."""
    number = format(100 * delta, digits) if measure.unit == RATE else _number(delta)
    return f"{number} {unit_of_change(measure)}".strip()


def unit_of_change(measure: Measure) -> str:
    """Empty where the measure's name says it already."""
    return "points" if measure.unit == RATE else "" if measure.unit == "cost" else measure.unit


def _number(value: float) -> str:
    """Three significant digits, with no exponent unless it is tiny."""
    if abs(value) < 1e-7:
        return f"{value:.2g}"
    return f"{value:,.{max(0, 2 - math.floor(math.log10(abs(value))))}f}"
