"""A gate against regressions cannot pass replies that changed, if nothing grades them."""

from collections.abc import Sequence

from llmdrift.decision.evidence import Evidence
from llmdrift.decision.policy import Gate
from llmdrift.notes import Note

_NOISE_UNKNOWN = "noise_unknown"
UNGRADED = Note(
    "ungraded_change",
    "the replies changed, and nothing measures whether they got worse (add references, checks or "
    "a judge's --metric, or accept the change as the new baseline)",
)


def noise_unknown(share: float) -> Note:
    """For JSON and tool calls, whose reference is the baseline."""
    return Note(
        _NOISE_UNKNOWN,
        "{share:.0%} of the answers differ from the baseline's, and one reply a side cannot tell "
        "that from sampling (add --repeats 2, references or checks)",
        share=share,
    )


def ungraded_change(findings: Sequence[Evidence], gate: Gate) -> Note | None:
    """Why the gate could not measure. The score's evidence comes first."""
    graded = any(
        t.kind == "check" and t.decides and t.measure.better != "neither" for t in findings
    )
    if graded or not findings[0].measure.ungraded or not {"regression", "broken"} & {*gate.fail_on}:
        return None
    behaviour = [test for test in findings if test.kind == "behaviour"]
    if any(test.verdict == "changed" for test in behaviour):
        return UNGRADED
    notes = (caveat.note for test in behaviour for caveat in test.caveats)
    return next((note for note in notes if note.code == _NOISE_UNKNOWN), None)
