"""A gate against regressions cannot pass replies that changed, if nothing grades them."""

from collections.abc import Sequence

from llmdrift.decision.evidence import Evidence
from llmdrift.decision.policy import Gate
from llmdrift.notes import Note

_NOISE_UNKNOWN, _VALUES_LOST = "noise_unknown", "values_lost"
UNGRADED = Note(
    "ungraded_change",
    "the replies changed, and nothing measures whether they got worse (add references, checks or "
    "a judge's --metric, or accept the change as the new baseline)",
)


def noise_unknown(share: float) -> Note:
    """For JSON and tool calls that lose nothing, but add values or word their text anew."""
    return Note(
        _NOISE_UNKNOWN,
        "{share:.0%} of the answers differ from the baseline's, and one reply a side cannot tell "
        "that from sampling (add --repeats 2, references or checks)",
        share=share,
    )


def values_lost(share: float) -> Note:
    """The baseline is the reference for JSON and tool calls, so no check makes up for this."""
    return Note(
        _VALUES_LOST,
        "{share:.0%} of the answers lack a tool or value of the baseline's, and one reply a side "
        "cannot tell that from sampling (add --repeats 2 or references, or allow it with --margin)",
        share=share,
    )


def ungraded_change(findings: Sequence[Evidence], gate: Gate) -> Note | None:
    """Why the gate could not measure. The score's evidence comes first."""
    if not findings[0].measure.ungraded or not {"regression", "broken"} & {*gate.fail_on}:
        return None
    behaviour = [test for test in findings if test.kind == "behaviour"]
    notes = {caveat.note.code: caveat.note for test in behaviour for caveat in test.caveats}
    if any(t.kind == "check" and t.decides and t.measure.better != "neither" for t in findings):
        return notes.get(_VALUES_LOST)
    if any(test.verdict == "changed" for test in behaviour):
        return UNGRADED
    return notes.get(_VALUES_LOST) or notes.get(_NOISE_UNKNOWN)
