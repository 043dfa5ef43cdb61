"""Which findings the terminal, the page, the comment and the JUnit file list, so they agree."""

from collections.abc import Sequence

from llmdrift.comparison import Cause, StudyComparison
from llmdrift.decision import Difference, Verdict
from llmdrift.decision.units import worded_change
from llmdrift.reports import wording
from llmdrift.stats.measures import MeasureComparison

MOST_URGENT_FIRST: tuple[Verdict, ...] = (
    "invalid",
    "regressed",
    "changed",
    "improved",
    "inconclusive",
    "equivalent",
)
_IN_THE_TEXT = ("format", "verbosity")


def account(study: StudyComparison) -> list[str]:
    """The score, and the evidence. Where the text decides, it comes before the answer rate."""
    lines = list(wording.details(study))
    if found := study.difference:
        name = study.measure[:1].upper() + study.measure[1:]
        score = f"{name} {wording.headline(found, study.options.alpha)}."
        lines.insert(len(lines) if is_about_text(study) else 0, score)
    return lines


def is_about_text(study: StudyComparison) -> bool:
    return bool(study.text_test) and study.verdict != "regressed"


def causes(study: StudyComparison) -> Sequence[Cause]:
    """Without the flags that the list of text differences makes redundant."""
    if not (study.text_test and study.differences):
        return study.causes
    return [c for c in study.causes if c.delta or (c.delta is None and c.kind not in _IN_THE_TEXT)]


def cause_size(study: StudyComparison, cause: Cause) -> str:
    """Such as ` (-7.5 points)`. Empty for a flag."""
    if cause.delta is None or study.difference is None:
        return ""
    return f" ({worded_change(cause.delta, study.difference.measure)})"


def checks(study: StudyComparison) -> list[MeasureComparison]:
    return [each for each in study.measures if each.kind != "usage"]


def further_measures(study: StudyComparison) -> list[Difference]:
    named = {study.measure, *(each.name for each in checks(study))}
    return [each for each in study.also if each.name not in named]


def moved_fields(study: StudyComparison) -> list[Difference]:
    return [each for each in study.fields if each.p_adjusted <= study.options.alpha]


def slices(study: StudyComparison) -> list[Difference]:
    """The score's, and those that moved on a check. A steady answer rate in a slice is no news."""
    alpha = study.options.alpha
    own = [each for each in study.slices if not study.text_test or each.p_adjusted <= alpha]
    return [*own, *(each for each in study.moved_slices if each not in own)]
