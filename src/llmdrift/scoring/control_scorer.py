"""The scorer of damaged replies, and what it may ask of a judge."""

from llmdrift.records import Item, Reply
from llmdrift.scoring.metric import Metric
from llmdrift.scoring.scorer import Scorer
from llmdrift.scoring.scores import StudyScores
from llmdrift.studies.study import REFUSAL_READER

MOST_JUDGE_REQUESTS = 20
"""The most requests that a judge gets for all the damaged replies of one study."""

_FILLER = Reply("A reply that no judge has seen.", "stop")


def is_judged(metric: Metric) -> bool:
    """Whether a judge gives the score of the study that has this metric."""
    reads_refusals = metric.context.study.spec.reader.name == REFUSAL_READER
    return bool(metric.context.judge and (metric.judge_use or reads_refusals))


class ControlScorer(Scorer):
    """Scores as the baseline was scored, but asks the judge only for the study's own score."""

    def __init__(self, baseline: StudyScores) -> None:
        context = baseline.metric.context
        super().__init__(context.study, baseline.metric.options, context.budget, context.judge)
        self.checks = {name: check for name, check in self.checks.items() if not check.judge_use}
        if self.study.spec.reader.name != REFUSAL_READER:
            self._refusal_judge = None
        if not is_judged(self.metric):
            self._judge = self.context.judge = None
        self._baseline = baseline

    def requests_for(self, item: Item) -> int:
        """How many requests the judge gets for one damaged reply to this item."""
        row = self._baseline.take([item], 1)
        own, damaged = (row.replies(), 1), (dict.fromkeys(row.replies(), _FILLER), 1)
        return max(
            1, len(self.cases([own, damaged], row.study)) - len(self.cases([own], row.study))
        )
