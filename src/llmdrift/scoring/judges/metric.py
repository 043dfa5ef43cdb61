"""The base of metrics that put questions about each reply to `--judge`."""

from abc import abstractmethod
from collections.abc import Iterable, Sequence
from itertools import islice

from llmdrift.scoring.attempt import Attempt, Score
from llmdrift.scoring.judges.model_judge import Judgment
from llmdrift.scoring.judges.tasks import Case
from llmdrift.scoring.metric import Metric


class JudgedMetric(Metric):
    @abstractmethod
    def cases(self, attempt: Attempt) -> Sequence[Case]: ...

    @abstractmethod
    def from_judgments(self, attempt: Attempt, judgments: Sequence[Judgment]) -> Score:
        """There is one for each of the attempt's cases, and each has a verdict."""

    def score(self, attempts: Sequence[Attempt]) -> Iterable[Score]:
        assert self.context.judge
        cases = [self.cases(attempt) for attempt in attempts]
        judged = iter(self.context.judge.judge([case for own in cases for case in own]))
        for attempt, own in zip(attempts, cases, strict=True):
            judgments = list(islice(judged, len(own)))
            failed = next((judgment for judgment in judgments if judgment.error), None)
            yield failed.as_error() if failed else self.from_judgments(attempt, judgments)
