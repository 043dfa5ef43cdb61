"""Scores replies as a run would, from rows in memory."""

from llmdrift.options import ScoringOptions
from llmdrift.records import Reply
from llmdrift.scoring import Scorer
from llmdrift.studies import load_studies
from llmdrift.studies.from_table import study_from_rows


def scored(rows, replies, reader=None):
    """One `Scored` for each row. A null `reader` is inferred."""
    options = ScoringOptions(reader=reader)
    [study] = load_studies([study_from_rows(rows, scoring=options)], scoring=options)
    given = (each if isinstance(each, Reply) else Reply(each) for each in replies)
    slots = {(item.id, "", 0): reply for item, reply in zip(study.items, given, strict=True)}
    scorer = Scorer(study, options)
    scorer.prepare()
    return scorer.score(slots).scored


def score(reply, reference, prompt="What is it?", reader=None):
    return scored([{"prompt": prompt, "reference": reference}], [reply], reader)[0].value
