"""From a study's raw replies to its scores."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import AbstractContextManager, nullcontext
from dataclasses import replace
from itertools import compress
from typing import TYPE_CHECKING

from llmdrift.errors import UsageError
from llmdrift.models import Budget, Prices
from llmdrift.options import ScoringOptions
from llmdrift.records import Outcome, Reply, Request, Slot
from llmdrift.scoring.column import Column
from llmdrift.scoring.metric import Attempt, Metric, MetricContext, Score
from llmdrift.scoring.pair_metric import AttemptPair, PairMetric
from llmdrift.scoring.reading import NO_VERDICT, StudyReader
from llmdrift.scoring.registry import get_metric, make_metric
from llmdrift.scoring.scores import Scored, StudyScores
from llmdrift.scoring.usage import USAGE_METRICS
from llmdrift.studies import Study
from llmdrift.studies.study import REFUSAL_READER
from llmdrift.terminal import note

if TYPE_CHECKING:
    from llmdrift.scoring.model_judge import ModelJudge
    from llmdrift.scoring.refusal_verdicts import RefusalVerdicts

_WORST_FIRST: tuple[Outcome, ...] = ("error", "refused", "truncated", "unreadable", "ok")
_USES_LABELS = "Recorded replies are scored by the study's own labels, not by a judge."
_OTHER_USES = (
    "It does nothing else here: --metric preference has it pick the better reply, --metric rubric "
    "grade each from 1 to 5, and --reader judge mark each right or wrong."
)


class NoJudgeError(UsageError):
    """The study can only be scored with `--judge`."""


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
            self.pair_metric = self.metric
            self.metric = make_metric("answer_rate", {}, self.options)
        self.checks = _checks_for(study, self.options)
        self._usage = [kind({}, self.options) for kind in USAGE_METRICS.values()]
        self._judged = [each.judge_use for each in self.metrics if each.judge_use]
        budget = budget or Budget()
        self._judge = self._open_judge(budget)
        # A judge that was named for a metric is not also paid to look for refusals.
        asks_refusals = not self._judged or study.spec.reader.name == REFUSAL_READER
        self._refusal_judge = self._judge if asks_refusals else None
        self._announced = False
        self.context = MetricContext(study, budget, self._judge)
        for metric in (self.metric, *self.metrics, *self._usage):
            metric.context, metric.folder = self.context, study.folder

    @property
    def metrics(self) -> list[Metric]:
        return [self.pair_metric or self.metric, *self.checks.values()]

    def prepare(self) -> None:
        """Fails now, before any request is paid for, if scoring would fail later."""
        reader = StudyReader(self.study, self.options.scoring)
        if self.study.spec.metric is None:
            reader.check_references()
        for metric in self.metrics:
            metric.prepare(self.study.items)
        if self._judge:
            self._judge.check()
            self._announce(self._judge)

    def judging(self) -> AbstractContextManager[None]:
        """Keeps the judge loaded across several calls of `score`."""
        return self._judge.kept_open() if self._judge else nullcontext()

    def requests(
        self, replies: Mapping[Slot, Reply], repeats: int = 1, study: Study | None = None
    ) -> list[Request]:
        """The most that `score` would still ask the judge about these replies."""
        if not self._judge:
            return []
        from llmdrift.scoring.refusal_verdicts import refusal_cases

        self._announce(self._judge)
        study, scoring = study or self.study, self.options.scoring
        attempts = StudyReader(study, scoring).attempts(replies, repeats)
        replied = (each for each in attempts if _outcome(each) != "error")
        cases = [case for each in replied for metric in self.metrics for case in metric.cases(each)]
        if self._refusal_judge:
            cases += [case for _, case in refusal_cases(study, scoring, replies, repeats)]
        return self._judge.requests(cases)

    def pair_requests(self, pairs: Iterable[AttemptPair]) -> list[Request]:
        """The same for the pair metric."""
        if not (self._judge and (metric := self.pair_metric)):
            return []
        return self._judge.requests(case for pair in pairs for case in metric.pair_cases(pair))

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
        with self.judging():
            refusals = self._refusals(study, replies, repeats)
            reader = StudyReader(study, self.options.scoring, refusals)
            attempts = list(reader.attempts(replies, repeats))
            replied = [_outcome(each) != "error" for each in attempts]
            scores = _scores(self.metric, attempts, replied)
            scored = [
                _measured(each, score) if score else _failed(each)
                for each, score in zip(attempts, scores, strict=True)
            ]
            columns = [*_also(self.metric, [each.score for each in scored])]
            for name, check in self.checks.items():
                columns += _checked(name, check, list(_scores(check, attempts, replied)))
        notes = [_USES_LABELS] * reader.used_labels + reader.warnings
        if refusals:
            scored = [_with_judgment(each, refusals) for each in scored]
            if (errors := refusals.errors) and study.spec.reader.name != REFUSAL_READER:
                notes.append(f"The offline rules judged {len(errors):,} replies, as {errors[0]}.")
        by_name = _by_name(columns, self._used(attempts))
        return StudyScores(study, self.metric, self.options.scoring, scored, notes, by_name)

    def _used(self, attempts: Sequence[Attempt]) -> Iterator[Column]:
        for usage in self._usage:
            if any(usage.of(each) is not None for each in attempts):
                measure = replace(usage.describe(), gates=False)
                yield Column.of_values(measure, "usage", map(usage.of, attempts))

    def _refusals(
        self, study: Study, replies: Mapping[Slot, Reply], repeats: int
    ) -> "RefusalVerdicts | None":
        if not self._refusal_judge:
            return None
        from llmdrift.scoring.refusal_verdicts import RefusalVerdicts, refusal_cases

        cases = refusal_cases(study, self.options.scoring, replies, repeats)
        return RefusalVerdicts(self._refusal_judge, dict(cases))

    def _open_judge(self, budget: Budget) -> "ModelJudge | None":
        if self.options.judge:
            from llmdrift.scoring.model_judge import ModelJudge

            key, limit = self.options.judge_api_key_env, self.options.judge_max_tokens
            return ModelJudge(self.options.judge, key, budget, limit)
        if self._judged:
            raise NoJudgeError(
                f"{self.study.name} needs a model to {self._judged[0]}. Add --judge MODEL."
            )
        return None

    def _announce(self, judge: "ModelJudge") -> None:
        if self._announced:
            return
        self._announced = True
        refusals = ["decide which replies are refusals"] if self._refusal_judge else []
        uses = " and ".join(dict.fromkeys([*self._judged, *refusals]))
        notice = f"{self.study.name}: the judge {judge.name} will {uses}."
        expected = self._judged or self.study.spec.reader.name == REFUSAL_READER
        note(notice if expected else f"{notice} {_OTHER_USES}")


def _metric_for(study: Study, options: ScoringOptions) -> Metric:
    if named := study.spec.metric:
        return make_metric(named.name, named.options, options, study.folder)
    default = "answer_rate" if study.open_ended else "exact_match"
    return make_metric(_readers_metric(study, options) or default, {}, options)


def _readers_metric(study: Study, options: ScoringOptions) -> str | None:
    return study.reader(study.questions[-1], options.scoring).metric if study.items else None


def _checks_for(study: Study, options: ScoringOptions) -> dict[str, Metric]:
    checks: dict[str, Metric] = {}
    named = study.spec.metric
    own = _readers_metric(study, options) if named else None
    # A judge's grades were asked for by name, so another main metric does not replace them.
    if named and own and own != named.name and get_metric(own).judge_use:
        checks[own] = make_metric(own, {}, options)
    if study.spec.checks and study.items:
        from llmdrift.scoring.checks import make_check

        checks |= {name: make_check(study, name, options) for name in study.spec.checks}
    return checks


def _scores(
    metric: Metric, attempts: Sequence[Attempt], replied: Sequence[bool]
) -> Iterator[Score | None]:
    """None for an attempt whose request failed."""
    scores = iter(metric.score(list(compress(attempts, replied))) if any(replied) else ())
    for each in replied:
        if each and (score := next(scores, None)) is None:
            raise UsageError(f"The metric {metric.measure} must give one Score for each attempt.")
        yield score if each else None


def _also(metric: Metric, scores: Sequence[Score | None]) -> Iterator[Column]:
    for name in dict.fromkeys(name for each in scores if each for name in each.also or ()):
        values = (each.also.get(name) if each and each.also else None for each in scores)
        yield Column.of_values(metric.describe_also(name), "also", values)


def _checked(name: str, check: Metric, scores: Sequence[Score | None]) -> Iterator[Column]:
    from llmdrift.scoring.declared import rescaled

    measure = replace(rescaled(check.describe(), check.check), name=name)
    main = replace(Column.of_scores(measure, "check", scores), conditional=check.conditional)
    yield main
    for column in _also(check, scores):
        if column.measure.name != check.describe().name:
            named = replace(column.measure, name=f"{name}.{column.measure.name}")
            named = replace(named, gates=named.gates and measure.gates)
            yield replace(main, measure=named, values=column.values, details={})


def _by_name(columns: Iterable[Column], usage: Iterable[Column]) -> dict[str, Column]:
    """A user's measure may be called `cost` too, and then takes that name."""
    named: dict[str, Column] = {}
    for column in columns:
        if named.setdefault(column.measure.name, column) is not column:
            raise UsageError(f"Two measures are called '{column.measure.name}'. Rename the check.")
    return named | {each.measure.name: each for each in usage if each.measure.name not in named}


def _outcome(attempt: Attempt) -> Outcome:
    if len(attempt.exchanges) == 1:
        return attempt.exchanges[0].outcome
    return min((each.outcome for each in attempt.exchanges), key=_WORST_FIRST.index)


def _failed(attempt: Attempt) -> Scored:
    reason = next(each.reply.error for each in attempt.exchanges if each.outcome == "error")
    return Scored(attempt, Score(None, detail=reason), "error")


def _measured(attempt: Attempt, score: Score) -> Scored:
    if score.outcome == "error":
        score = Score(None, outcome="error", detail=score.detail, reason=score.reason)
    return Scored(attempt, score, score.outcome or _outcome(attempt))


def _with_judgment(scored: Scored, refusals: "RefusalVerdicts") -> Scored:
    if not (judgment := refusals.on(scored.attempt)):
        return scored
    if scored.score.detail == NO_VERDICT:
        return scored._replace(score=judgment.as_error())
    reason = scored.score.reason or judgment.reason
    return scored._replace(score=replace(scored.score, reason=reason))
