"""Says when a difference in accuracy may lie in the wording alone, which only a judge can tell."""

from difflib import SequenceMatcher

from llmdrift.comparison.result import StudyComparison
from llmdrift.notes import Note, Quote
from llmdrift.scoring import Scored

_COMPARE_TEXT = ("exact", "short-answer", "mixed")
_VERDICTS = ("yes", "no", "passed")
_LOOKED_AT = 400
_FEWEST = 3
_SHARE = 0.25
"""Of the net change, which such items must be able to explain."""
_LONGER = 3
_ALIKE = 0.8


def rewording_warning(study: StudyComparison) -> Note | None:
    spec, pairs = study.baseline_scores.study.spec, study.pairs
    if (
        spec.reader.name not in _COMPARE_TEXT
        or spec.metric
        or not spec.reference
        or study.correction
    ):
        return None
    net = sum(pair.delta for pair in pairs)
    moved = [pair for pair in pairs if pair.delta * net > 0]
    sample = moved[:: len(moved) // _LOOKED_AT + 1]
    close = [pair for pair in sample if _may_be_reworded(*pair.contrast()[:: 1 if net < 0 else -1])]
    count = round(len(close) * len(moved) / len(sample)) if close else 0
    if count < max(_FEWEST, _SHARE * abs(net)):
        return None
    lenient = "--reader short-answer, or " if spec.reader.name == "exact" else ""
    return Note(
        "mere_wording",
        "The difference may be mere wording: on {count:,} of the {moved:,} items that {verb}, such "
        "as {example}, the reply that counts as wrong is close to the reference, or is a sentence "
        "where the other is a phrase. To compare meanings, use {lenient}--reader judge --judge "
        "MODEL.",
        count=count,
        moved=len(moved),
        verb="fell" if net < 0 else "rose",
        example=Quote(close[0].item.id, "id"),
        lenient=lenient,
    )


def _may_be_reworded(right: Scored, wrong: Scored) -> bool:
    attempt = wrong.attempt
    expected, answer = attempt.expected or "", attempt.answer or ""
    if wrong.outcome != "ok" or not any(map(str.isalpha, expected)) or expected in _VERDICTS:
        return False
    from llmdrift.answers.passage import Passage

    asked = set(Passage(attempt.exchanges[-1].prompt[-2000:]).forms)
    wanted = {form for form in Passage(expected[:2000]).forms if len(form) > 3} - asked
    if not wanted.isdisjoint(Passage(answer[:2000]).forms) or (
        len(expected) > 2 and expected in answer
    ):
        return True
    if SequenceMatcher(None, expected[:200], answer[:200]).ratio() >= _ALIKE:
        return True
    return answer.count(" ") > _LONGER and wrong.length > _LONGER * right.length
