"""Scores a study by running each reply in the sandbox."""

from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from functools import cached_property
from typing import Any

from llmdrift.callables import load_callable
from llmdrift.errors import unknown
from llmdrift.execution import (
    Checker,
    Judge,
    Judged,
    Limits,
    Problem,
    find_problem,
    judge_replies,
    make_limits,
)
from llmdrift.options import ScoringOptions
from llmdrift.records import Item
from llmdrift.scoring import Attempt, Figure, Metric, Score, Summary

from . import scoring

AS_SENT, EXTRACTED = "accepted as sent", "accepted after extraction"
_USUAL_K = (1, 5, 10, 100)


class Executability(Metric):
    measure = EXTRACTED
    unit = "problems"
    answers_are_verdicts = True

    def __init__(self, settings: Mapping[str, Any], options: ScoringOptions) -> None:
        super().__init__(settings, options)
        valid = ("checker", *Limits._fields)
        for name in settings.keys() - valid:
            raise unknown("setting of executability:", name, valid)
        self._limits = make_limits({k: v for k, v in settings.items() if k != "checker"})
        self._problems: dict[str, Problem] = {}
        self._as_sent = options.scoring == "paper"
        if self._as_sent:
            self.measure = AS_SENT

    @cached_property
    def _judge(self) -> Judge:
        return Judge(self.options.sandbox, self._limits)

    @cached_property
    def _checker(self) -> Checker | None:
        named = self.settings.get("checker")
        return load_callable(str(named), self.folder) if named else None

    def prepare(self, items: Sequence[Item]) -> None:
        _ = self._judge
        for item in items:
            self._problem(item)

    def score(self, attempts: Sequence[Attempt]) -> Iterable[Score]:
        replies = [
            (self._problem(attempt.item), attempt.exchanges[-1].reply.text) for attempt in attempts
        ]
        scores = list(map(self._score, judge_replies(self._judge, replies)))
        repeats = 1 + max(attempt.repeat for attempt in attempts)
        return _with_pass_at_k(attempts, scores, repeats) if repeats > 1 else scores

    def _score(self, judged: Judged) -> Score:
        if judged.failure:
            return Score(None, outcome="error", detail=str(judged.failure))
        verdict = judged.as_sent if self._as_sent else judged.extracted
        return Score(
            float(verdict.accepted),
            # The paper's mismatch is between accepted and not, whatever the reason.
            answer="accepted" if verdict.accepted else "not accepted",
            outcome="ok" if verdict.accepted else None,
            detail=str(verdict),
            also={
                AS_SENT: float(judged.as_sent.accepted),
                EXTRACTED: float(judged.extracted.accepted),
            },
        )

    def summarize(self, attempts: Sequence[Attempt], scores: Sequence[Score]) -> Summary:
        verdicts = [(score.detail or scoring.ERROR).partition(":")[0] for score in scores]
        counts = scoring.tally(verdicts)
        judged = len(verdicts) - counts[scoring.ERROR]
        failures = (kind for kind in scoring.VERDICTS if kind != "accepted" and counts[kind])
        return Summary(
            figures=[Figure(kind, counts[kind] / judged, judged) for kind in failures],
            details={"verdicts": counts, "sandbox": self._judge.backend.name},
        )

    def _problem(self, item: Item) -> Problem:
        if item.id not in self._problems:
            declared = "cases" in item.row or {"test", "entry_point"} <= item.row.keys()
            own = item.row if declared else item.reference or item.id
            self._problems[item.id] = find_problem(own, item.id, self._checker)
        return self._problems[item.id]


def _with_pass_at_k(attempts: Sequence[Attempt], scores: list[Score], repeats: int) -> list[Score]:
    """Each repeat carries its item's pass@k, so that it is compared in pairs too."""
    values = defaultdict(list)
    for attempt, score in zip(attempts, scores, strict=True):
        if score.value is not None:
            values[attempt.item.id].append(score.value)
    ks = sorted({k for k in (*_USUAL_K, repeats) if k <= repeats})
    pass_rates = {
        key: {f"pass@{k}": scoring.pass_at(k, int(sum(passes)), len(passes)) for k in ks}
        for key, passes in values.items()
    }
    return [
        replace(score, also={**score.also, **pass_rates[attempt.item.id]}) if score.also else score
        for attempt, score in zip(attempts, scores, strict=True)
    ]


METRIC = Executability
