"""What damaged copies of the baseline showed: whether the gate, or the judge, can fail at all."""

from collections.abc import Sequence
from dataclasses import dataclass

from llmdrift.notes import Note


@dataclass(frozen=True)
class Control:
    """One way to damage the baseline's replies, and what came of it."""

    name: str
    caught: bool
    """Whether the gate fails on the damaged copy. Without a gate, whether the copy regresses."""
    marked_down: bool | None = None
    """Whether the judge gave any damaged reply a worse score. None if no judge was asked."""


def blindness(controls: Sequence[Control], has_gate: bool) -> Note | None:
    """Why the result is `invalid`, if the judge or the gate notices no damage at all."""
    judged = [control.marked_down for control in controls if control.marked_down is not None]
    if judged and not any(judged):
        return Note(
            "blind_judge",
            "The judge marked down no damaged copy of the baseline's replies ({names}), so its "
            "scores show nothing. Use a stronger --judge, or a clearer rubric.",
            names=", ".join(c.name for c in controls if c.marked_down is not None),
        )
    if has_gate and controls and not any(control.caught for control in controls):
        return Note(
            "blind_gate",
            "This gate would pass every damaged copy of the baseline's replies ({names}). Add "
            "items, a score or check with a better direction, or a rule such as --must-pass.",
            names=", ".join(control.name for control in controls),
        )
    return None


def missed(controls: Sequence[Control]) -> Note | None:
    """Names the kinds of damage that would pass the gate."""
    if not (names := [control.name for control in controls if not control.caught]):
        return None
    return Note("would_miss", "This gate would miss: {names}.", names=", ".join(names))
