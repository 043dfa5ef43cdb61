"""Runs a metric that needs both sides at once, and gives each side its half of the scores."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace

from llmdrift.models import Model
from llmdrift.scoring import (
    Candidate,
    Column,
    PairMetric,
    PairSummary,
    Score,
    Scored,
    StudyScores,
)

Sides = tuple[StudyScores, StudyScores]
"""The baseline's scores, and a candidate's."""
_NO_PARTNER = Score(None, detail="the other side has no reply")


def scored_as_pairs(
    metric: PairMetric, models: Sequence[Model | None], compared: Sequence[Sides]
) -> Iterator[Sides]:
    """`models` are the baseline's and then each candidate's."""
    replied = [_both_replied(*sides) for sides in compared]
    candidates = [
        Candidate(model, [(before.scored[at].attempt, after.scored[at].attempt) for at in kept])
        for model, (before, after), kept in zip(models[1:], compared, replied, strict=True)
    ]
    results = metric.score_pairs(models[0], candidates)
    for (before, after), kept, result in zip(compared, replied, results, strict=True):
        scores = dict(zip(kept, result, strict=True))
        first, second = (
            _rescored(side, metric, {at: pair[half] for at, pair in scores.items()})
            for half, side in enumerate((before, after))
        )
        yield (first, second) if metric.asks_candidates else (_unasked(first), _unasked(second))


def summary_of_pairs(baseline: StudyScores, candidate: StudyScores) -> PairSummary:
    if not isinstance(metric := baseline.metric, PairMetric):
        return PairSummary()
    both = zip(baseline.scored, candidate.scored, strict=True)
    scored = [(a, b) for a, b in both if a.value is not None and b.value is not None]
    if not scored:
        return PairSummary()
    attempts = [(a.attempt, b.attempt) for a, b in scored]
    return metric.summarize_pairs(attempts, [(a.score, b.score) for a, b in scored])


def _both_replied(baseline: StudyScores, candidate: StudyScores) -> list[int]:
    both = enumerate(zip(baseline.scored, candidate.scored, strict=True))
    return [at for at, sides in both if all(each.outcome != "error" for each in sides)]


def _rescored(scores: StudyScores, metric: PairMetric, new: Mapping[int, Score]) -> StudyScores:
    def rescored(at: int, each: Scored) -> Scored:
        if at in new:
            return Scored(each.attempt, new[at], new[at].outcome or each.outcome)
        return each if each.outcome == "error" else each._replace(score=_NO_PARTNER)

    scored = [rescored(at, each) for at, each in enumerate(scores.scored)]
    columns = dict(scores.columns)
    for name in dict.fromkeys(name for each in new.values() for name in each.also or ()):
        values = ((each.score.also or {}).get(name) for each in scored)
        columns[name] = Column.of_values(metric.describe_also(name), "also", values)
    return replace(scores, metric=metric, scored=scored, columns=columns)


def _unasked(scores: StudyScores) -> StudyScores:
    """Checks, time and tokens would be those of the baseline's replies on both sides."""
    return replace(scores, columns={n: c for n, c in scores.columns.items() if c.kind == "also"})
