"""Comparisons of made-up replies, with no model and no store: quick enough to simulate."""

from llmdrift.comparison import compare_scores, with_verdicts
from llmdrift.options import VerdictOptions
from llmdrift.records import Reply
from llmdrift.scoring import Scorer
from llmdrift.studies import Study, StudySpec

FAILED = Reply(error="HTTP 500")


def study_of(rows, **declared):
    rows = [{"id": str(at), "prompt": f"Question {at}", **row} for at, row in enumerate(rows)]
    reference = "reference" if "reference" in rows[0] else None
    return Study.from_rows(
        StudySpec(name="s", dataset="s.csv", reference=reference, **declared), rows
    )


def scored(study, replies):
    """Each reply is text, a `Reply`, or a list of those for its repeats."""
    repeats = [each if isinstance(each, list) else [each] for each in replies]
    slots = {
        (item.id, "", at): reply if isinstance(reply, Reply) else Reply(reply)
        for item, given in zip(study.items, repeats, strict=True)
        for at, reply in enumerate(given)
    }
    return Scorer(study).score(slots, len(repeats[0]))


def compared(study, baseline, *candidates, **options):
    """One result, or a list of them for several candidates."""
    options, before = VerdictOptions(**options), scored(study, baseline)
    found = [compare_scores(before, scored(study, each), options) for each in candidates]
    decided = with_verdicts(found, options)
    return decided if len(decided) > 1 else decided[0]
