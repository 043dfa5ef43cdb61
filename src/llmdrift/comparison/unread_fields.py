"""Finds calls and JSON that a study's own reader passes over, so that they are still compared."""

from collections.abc import Sequence
from dataclasses import replace

from llmdrift.comparison.pairs import Pair
from llmdrift.options import ScoringOptions
from llmdrift.scoring import Scorer, StudyScores
from llmdrift.studies.spec import Choice, Paper


def reader_for_unread_fields(pairs: Sequence[Pair], baseline: StudyScores) -> str | None:
    """Calls that the study's reader does not see, or JSON that it takes as one text."""
    study = baseline.study
    if len(study.questions) != 1:
        return None
    replies = (s.attempt.exchanges[0].reply for p in pairs for s in (*p.before, *p.after))
    if any(reply.tool_calls for reply in replies):
        return "tool-calls" if study.spec.reader.name != "tool-calls" else None
    if not study.open_ended or study.spec.reader.name != "exact":
        return None
    texts = [pair.before[0].attempt.exchanges[0].reply.text.lstrip() for pair in pairs]
    objects = sum(text.startswith(("{", "[", "```json")) and '":' in text for text in texts)
    return "json" if objects > len(texts) / 2 else None


def read_with(reader: str, scores: StudyScores) -> StudyScores:
    """The same replies, as those of a study without references."""
    plain: dict[str, object] = {
        "reference": None,
        "metric": None,
        "checks": {},
        "paper": Paper(),
        "prompts": {},
    }
    spec = scores.study.spec.model_copy(update=plain | {"reader": Choice(name=reader)})
    study = replace(scores.study, spec=spec)
    study = study.with_items([replace(item, reference=None) for item in study.items])
    attempts = [each.attempt for each in scores.scored]
    replies = {(each.item.id, "", each.repeat): each.exchanges[0].reply for each in attempts}
    repeats = 1 + max(each.repeat for each in attempts)
    return Scorer(study, ScoringOptions()).score(replies, repeats)
