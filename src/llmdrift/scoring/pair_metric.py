"""A metric that needs both sides at once, such as a judge's preference or a KL divergence."""

from abc import abstractmethod
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace

from llmdrift.errors import UsageError
from llmdrift.models import Model
from llmdrift.scoring.attempt import Attempt, Score, Scored
from llmdrift.scoring.judges.tasks import Case
from llmdrift.scoring.metric import Metric
from llmdrift.scoring.pairs import Sides
from llmdrift.scoring.scores import StudyScores, also_columns

AttemptPair = tuple[Attempt, Attempt]
ScorePair = tuple[Score, Score]
"""Both are the baseline's, then the candidate's."""
_NO_PARTNER = Score(None, detail="the other side has no reply")


@dataclass(frozen=True)
class Candidate:
    model: Model | None
    """None for a stored run."""
    pairs: Sequence[AttemptPair]
    """Without those in which either request failed."""


class PairMetric(Metric):
    """The two scores of each pair are compared as any metric's are: candidate minus baseline.

    Its measure is a `distance` or `zero_sum`. Only the `Scorer` knows this class.
    """

    asks_candidates = True
    """False if only the baseline replies. Each pair then holds the baseline's attempt twice."""

    def check_models(self, baseline: Model | None, candidates: Sequence[Model | None]) -> None:
        """Called before any model is asked. Raise here if these cannot be compared."""

    @abstractmethod
    def score_pairs(
        self, baseline: Model | None, candidates: Sequence[Candidate]
    ) -> Iterable[Iterable[ScorePair]]:
        """For each candidate, the scores of its pairs in order. Early stopping calls it often."""

    def pair_cases(self, pair: AttemptPair) -> Sequence[Case]:
        """As `Metric.cases`."""
        return ()

    def score(self, attempts: Sequence[Attempt]) -> Iterable[Score]:
        raise UsageError(f"{self.measure} needs two models. Use it with `llmdrift compare`.")


def score_in_pairs(
    metric: PairMetric, sides: Sequence[StudyScores], models: Sequence[Model | None]
) -> list[Sides]:
    """Sets each repeat beside the baseline's, and gives each side its half of the pair's scores."""
    repeats = min(side.shape[1] for side in sides)
    baseline, *others = (side.take(side.study.items, repeats) for side in sides)
    replied = [_both_replied(baseline, other) for other in others]
    candidates = [Candidate(m, list(p.values())) for m, p in zip(models[1:], replied, strict=True)]
    results, compared = metric.score_pairs(models[0], candidates), []
    for other, cells, result in zip(others, replied, results, strict=True):
        pairs = dict(zip(cells, result, strict=True))
        before = _with_scores(baseline, metric, {cell: pair[0] for cell, pair in pairs.items()})
        after = _with_scores(other, metric, {cell: pair[1] for cell, pair in pairs.items()})
        compared.append((before, after))
    return compared


def _both_replied(baseline: StudyScores, candidate: StudyScores) -> dict[int, AttemptPair]:
    pairs = enumerate(zip(baseline.scored, candidate.scored, strict=True))
    return {
        cell: (before.attempt, after.attempt)
        for cell, (before, after) in pairs
        if "error" not in (before.outcome, after.outcome)
    }


def _with_scores(side: StudyScores, metric: PairMetric, scores: Mapping[int, Score]) -> StudyScores:
    def rescored(cell: int, alone: Scored) -> Scored:
        if cell in scores:
            return Scored(alone.attempt, scores[cell], scores[cell].outcome or alone.outcome)
        return alone if alone.outcome == "error" else replace(alone, score=_NO_PARTNER)

    scored = [rescored(cell, alone) for cell, alone in enumerate(side.scored)]
    further = also_columns(metric, [attempt.score for attempt in scored], side.shape[1])
    # Where only the baseline replied, checks, time and tokens would be its own on both sides.
    columns = dict(side.columns if metric.asks_candidates else {})
    columns |= {column.measure.name: column for column in further}
    return replace(side, metric=metric, scored=scored, columns=columns)
