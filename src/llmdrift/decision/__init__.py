"""From evidence to a verdict and a gate result. Every command and module decides here."""

from llmdrift.decision.controls import Control
from llmdrift.decision.correction import corrected, holm
from llmdrift.decision.evidence import (
    ANY_VERDICT,
    SMALL_SHARE,
    Caveat,
    Difference,
    Evidence,
    Kind,
    Verdict,
)
from llmdrift.decision.items import ItemChanges
from llmdrift.decision.measure import RATE, Better, Direction, Measure
from llmdrift.decision.policy import FailOn, Gate, Policy
from llmdrift.decision.verdict import Decision, decide

__all__ = [
    "ANY_VERDICT",
    "RATE",
    "SMALL_SHARE",
    "Better",
    "Caveat",
    "Control",
    "Decision",
    "Difference",
    "Direction",
    "Evidence",
    "FailOn",
    "Gate",
    "ItemChanges",
    "Kind",
    "Measure",
    "Policy",
    "Verdict",
    "corrected",
    "decide",
    "holm",
]
