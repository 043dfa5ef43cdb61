"""Scores with what a judge said when the run was made. The judge is never asked."""

from collections.abc import Sequence

from llmdrift.models import Budget
from llmdrift.scoring import Scorer
from llmdrift.scoring.judge_tasks import Case
from llmdrift.scoring.model_judge import Judgment, ModelJudge
from llmdrift.scoring.reading import NO_VERDICT
from llmdrift.store import open_store

NOT_STORED = f"{NO_VERDICT} that is stored"


class _StoredJudge(ModelJudge):
    def check(self) -> None:
        """It needs no key and no price."""

    def judge(self, cases: Sequence[Case]) -> list[Judgment]:
        keys = [self._key(case) for case in cases]
        with open_store() as store:
            found = self._stored(store, cases, keys)
        return [found.get(key) or Judgment(None, None, NOT_STORED) for key in keys]


class OfflineScorer(Scorer):
    @property
    def needs_judge(self) -> bool:
        """False where a judge only looks for refusals, which the offline rules can do too."""
        return bool(self._judged)

    def _open_judge(self, budget: Budget) -> ModelJudge | None:
        if self.options.judge:
            return _StoredJudge(self.options.judge, None)
        return super()._open_judge(budget)

    def _announce(self, judge: ModelJudge) -> None:
        """Nothing will be asked."""
