"""A metric that needs both sides at once, such as a judge's preference or a KL divergence."""

from abc import abstractmethod
from collections.abc import Iterable, Sequence
from dataclasses import dataclass

from llmdrift.errors import UsageError
from llmdrift.models import Model
from llmdrift.scoring.judge_tasks import Case
from llmdrift.scoring.metric import Attempt, Metric, Score, Summary

AttemptPair = tuple[Attempt, Attempt]
ScorePair = tuple[Score, Score]
"""Both are the baseline's, then the candidate's."""


@dataclass(frozen=True)
class Candidate:
    model: Model | None
    """None for a stored run."""
    pairs: Sequence[AttemptPair]
    """Without those in which either request failed."""


@dataclass(frozen=True)
class PairSummary(Summary):
    """Its `details` are added to the study's entry in the comparison's `--json`."""

    findings: Sequence[str] = ()
    """Sentences that go under the headline."""
    invalid: str | None = None
    """Why these scores support no verdict."""
    blind: str | None = None
    """Why these scores cannot support `equivalent`, though they may show a difference."""


class PairMetric(Metric):
    """The two scores of each pair are compared as any metric's are: candidate minus baseline."""

    asks_candidates = True
    """False if only the baseline replies. Each pair then holds the baseline's attempt twice."""
    shares = False
    """True if the two scores add up to 1. The difference's interval then gives the candidate's."""

    def check_models(self, baseline: Model | None, candidates: Sequence[Model | None]) -> None:
        """Called before any model is asked. Raise here if these cannot be compared."""

    @abstractmethod
    def score_pairs(
        self, baseline: Model | None, candidates: Sequence[Candidate]
    ) -> Iterable[Iterable[ScorePair]]:
        """For each candidate, the scores of its pairs in order. Early stopping calls it often."""

    def summarize_pairs(
        self, pairs: Sequence[AttemptPair], scores: Sequence[ScorePair]
    ) -> PairSummary:
        """Called once for each candidate, with all its pairs that have scores."""
        return PairSummary()

    def pair_cases(self, pair: AttemptPair) -> Sequence[Case]:
        """As `Metric.cases`."""
        return ()

    def score(self, attempts: Sequence[Attempt]) -> Iterable[Score]:
        raise UsageError(f"{self.measure} needs two models. Use it with `llmdrift compare`.")
