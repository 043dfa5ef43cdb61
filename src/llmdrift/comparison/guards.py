"""A measure such as macro-F1 guards the score: it can fall far while accuracy holds."""

from collections.abc import Sequence

from llmdrift.decision import Caveat, Evidence
from llmdrift.decision.parts import clearest_parts, moved_part
from llmdrift.decision.units import worded_change
from llmdrift.notes import Note
from llmdrift.stats.measures import MeasureComparison


def with_guards(
    score: MeasureComparison, further: Sequence[MeasureComparison], alpha: float
) -> tuple[MeasureComparison, list[Evidence]]:
    """A clear fall past the margin is a regression. An unclear one only rules out good news.

    A model that never names a class of 2% loses 2 points of accuracy, and half its macro-F1.
    """
    tests = []
    for guard in further:
        if not (guard.measure.guards and (estimate := guard.estimate)):
            continue
        part = moved_part(estimate, guard.margin).with_caveats(*guard.caveats)
        tests += clearest_parts(guard.name, [part], alpha, rises=False)
        if part.direction == "regressed":
            note = Note(
                "guard_may_have_fallen",
                "{name} moved by {change}, so a rare class may have been lost. More items of the "
                "classes that fell would tell.",
                name=guard.name,
                change=worded_change(estimate.delta, guard.measure),
            )
            score = score.with_caveats(Caveat(note, {"equivalent", "improved"}))
    return score, tests
