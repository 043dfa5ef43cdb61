"""From a study's raw replies to its scores."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from itertools import compress
from typing import TYPE_CHECKING

from llmdrift.errors import UsageError
from llmdrift.models import Budget, Prices
from llmdrift.options import ScoringOptions
from llmdrift.records import Outcome, Reply, Slot
from llmdrift.scoring.column import Column
from llmdrift.scoring.metric import Attempt, Metric, MetricContext, Score
from llmdrift.scoring.pair_metric import PairMetric
from llmdrift.scoring.reading import StudyReader
from llmdrift.scoring.registry import make_metric
from llmdrift.scoring.scores import Scored, StudyScores
from llmdrift.scoring.usage import USAGE_METRICS
from llmdrift.studies import Study
from llmdrift.studies.study import JUDGE_READER

if TYPE_CHECKING:
    from llmdrift.scoring.model_judge import ModelJudge

_WORST_FIRST: tuple[Outcome, ...] = ("error", "refused", "truncated", "unreadable", "ok")
_USES_LABELS = "Recorded replies are scored by the study's own labels, not by a judge."


class Scorer:
    """Scores any number of models on one study. Building it checks that it will be able to."""

    def __init__(
        self, study: Study, options: ScoringOptions | None = None, budget: Budget | None = None
    ) -> None:
        self.study = study
        self.options = options or ScoringOptions()
        self.metric = _metric_for(study, self.options)
        self.pair_metric: PairMetric | None = None
        """It replaces the scores of `metric` once both sides are there."""
        if isinstance(self.metric, PairMetric):
            self.pair_metric, self.metric = (
                self.metric,
                make_metric("answer_rate", {}, self.options),
            )
        self.checks: dict[str, Metric] = {}
        self._usage = [kind({}, self.options) for kind in USAGE_METRICS.values()]
        self._graded = study.runner.reader.name == JUDGE_READER
        self._judge = self._open_judge()
        self.context = MetricContext(study, budget or Budget(), self._judge)
        for metric in (*self.metrics, *self._usage):
            metric.context, metric.folder = self.context, study.folder

    @property
    def metrics(self) -> list[Metric]:
        return [self.pair_metric or self.metric, *self.checks.values()]

    def prepare(self) -> None:
        """Fails now, before any request is paid for, if scoring would fail later."""
        reader = StudyReader(self.study, self.options.scoring)
        if self.study.runner.metric is None:
            reader.check_references()
        for metric in self.metrics:
            metric.prepare(self.study.items)

    def score(
        self,
        replies: Mapping[Slot, Reply],
        repeats: int = 1,
        study: Study | None = None,
        prices: Prices | None = None,
    ) -> StudyScores:
        """`study` may be a subset of the items."""
        study = study or self.study
        self.context.prices = prices or self.context.budget.prices
        refusals = None
        if self._judge and not self._graded:
            from llmdrift.scoring.judged import refusal_verdicts

            refusals = refusal_verdicts(self._judge, study, self.options.scoring, replies, repeats)
        reader = StudyReader(study, self.options.scoring, refusals)
        attempts = list(reader.attempts(replies, repeats))
        scores = iter(self._scores([each for each in attempts if _outcome(each) != "error"]))
        scored = [
            _failed(each) if _outcome(each) == "error" else _measured(each, next(scores))
            for each in attempts
        ]
        notes = [_USES_LABELS] if reader.used_labels else []
        columns = {column.measure.name: column for column in self._columns(scored)}
        return StudyScores(study, self.metric, self.options.scoring, scored, notes, columns)

    def _columns(self, scored: Sequence[Scored]) -> Iterator[Column]:
        for name in dict.fromkeys(name for each in scored for name in each.score.also or ()):
            values = ((each.score.also or {}).get(name) for each in scored)
            yield Column.of_values(self.metric.describe_also(name), "also", values)
        for name, check in self.checks.items():
            replied = [_outcome(each.attempt) != "error" for each in scored]
            scores = iter(check.score([each.attempt for each in compress(scored, replied)]))
            measure = replace(check.describe(), name=name)
            yield Column.of_scores(measure, "check", (next(scores) if r else None for r in replied))
        for usage in self._usage:
            if any(usage.of(each.attempt) is not None for each in scored):
                measure = replace(usage.describe(), gates=False)
                yield Column.of_values(measure, "usage", (usage.of(e.attempt) for e in scored))

    def _scores(self, attempts: Sequence[Attempt]) -> Iterable[Score]:
        if not attempts:
            return ()
        if self._graded and self._judge:
            from llmdrift.scoring.judged import grade

            return grade(attempts, self._judge, self.study.runner.reader.options.get("rubric"))
        return self.metric.score(attempts)

    def _open_judge(self) -> "ModelJudge | None":
        if self.options.judge:
            from llmdrift.scoring.model_judge import ModelJudge

            return ModelJudge(self.options.judge, self.options.judge_api_key_env)
        if self._graded:
            raise UsageError("The judge reader needs a model to do the judging. Add --judge MODEL.")
        return None


def _metric_for(study: Study, options: ScoringOptions) -> Metric:
    runner = study.runner
    if runner.metric:
        return make_metric(runner.metric.name, runner.metric.options, options)
    of_reader = study.reader(study.questions[-1], options.scoring).metric if study.items else None
    default = "answer_rate" if study.open_ended else "exact_match"
    metric = make_metric(of_reader or default, {}, options)
    if runner.reader.name == JUDGE_READER:
        metric.answers_are_verdicts = True
    return metric


def _outcome(attempt: Attempt) -> Outcome:
    if len(attempt.exchanges) == 1:
        return attempt.exchanges[0].outcome
    return min((each.outcome for each in attempt.exchanges), key=_WORST_FIRST.index)


def _failed(attempt: Attempt) -> Scored:
    reason = next(each.reply.error for each in attempt.exchanges if each.outcome == "error")
    return Scored(attempt, Score(None, detail=reason), "error")


def _measured(attempt: Attempt, score: Score) -> Scored:
    if score.outcome == "error":
        score = Score(None, outcome="error", detail=score.detail)
    return Scored(attempt, score, score.outcome or _outcome(attempt))
