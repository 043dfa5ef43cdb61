"""Differences and p-values in words."""

from collections.abc import Sequence

from llmdrift.decision import Difference, Measure
from llmdrift.decision.units import A_RATE, amount, change


def movement(difference: Difference) -> str:
    sides = difference.baseline, difference.candidate
    return " → ".join(amount(side, difference.measure) for side in sides)


def interval(ci: Sequence[float], measure: Measure = A_RATE) -> str:
    return f"{change(ci[0], measure)} to {change(ci[1], measure)}"


def level(alpha: float) -> str:
    return f"{100 * (1 - alpha):g}%"


def p_value(p: float) -> str:
    if p == 0:
        return "p < 1e-300"
    return f"p = {p:.2g}" if p >= 0.001 else f"p = {p:.1e}"
