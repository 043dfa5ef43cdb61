"""A judge grades each reply from 1 to 5, on one criterion or on several."""

from collections.abc import Mapping, Sequence
from functools import cached_property
from statistics import fmean
from typing import Any

from llmdrift.notes import Note
from llmdrift.options import ScoringOptions
from llmdrift.records import Item
from llmdrift.scoring import Attempt, Measure, Score, Summary
from llmdrift.scoring.declared import rescaled, validated
from llmdrift.scoring.judges.metric import JudgedMetric
from llmdrift.scoring.judges.model_judge import Judgment
from llmdrift.scoring.judges.tasks import Case, Task, as_shown, context_of
from llmdrift.scoring.row_values import RowValue
from llmdrift.studies.checks import Criteria, Scale

_INSTRUCTION = (
    "Grade an assistant's reply to the prompt on the criterion below, and on nothing else. Give 1 "
    "if it does not meet the criterion at all, 2 if poorly, 3 if in part, 4 if mostly, and 5 if "
    "fully. Where the criterion describes the grades itself, follow that. Length earns nothing.\n"
    "Criterion: {}"
)
_CLOSING = "Give your reasons briefly. End with one line: 'Score:' and then 1, 2, 3, 4 or 5."
_OVERALL = "The reply is correct, does what the prompt asks, and is clear."
_LOWEST, _HIGHEST = 1.0, 5.0
_GRADES = ("1", "2", "3", "4", "5")


class _Settings(Scale):
    criteria: Criteria = _OVERALL


class Rubric(JudgedMetric):
    """Each criterion is a request of its own, so that one grade does not colour the next."""

    measure = "grade"
    judge_use = "grade each reply from 1 to 5"
    also_are_parts = True

    def __init__(self, settings: Mapping[str, Any], options: ScoringOptions) -> None:
        super().__init__(settings, options)
        given = {"criteria" if key == "target" else key: value for key, value in settings.items()}
        self._declared = validated(_Settings, given, "The metric rubric")

    @cached_property
    def _criteria(self) -> dict[str, RowValue]:
        given, columns = self._declared.criteria, self.context.study.columns
        named = given if isinstance(given, dict) else {self.measure: given}
        return {name: RowValue(text, columns, "The rubric") for name, text in named.items()}

    def describe(self) -> Measure:
        return self.describe_also(self.measure)

    def describe_also(self, name: str) -> Measure:
        return rescaled(Measure(name, unit="", bounds=(_LOWEST, _HIGHEST)), self._declared)

    def prepare(self, items: Sequence[Item]) -> None:
        assert self._criteria  # a misspelt column fails here

    def cases(self, attempt: Attempt) -> Sequence[Case]:
        item, reply = attempt.item, attempt.exchanges[-1].reply
        if not (shown := as_shown(reply)).strip():
            return []
        texts = context_of(attempt, self.context.study)
        texts |= {"REFERENCE": item.reference, "REPLY": shown}
        criteria = (criterion.apart(item.row) for criterion in self._criteria.values())
        about: list[str | Item] = [item, reply.text]
        return [
            Case(Task(_INSTRUCTION.format(criterion), _CLOSING, _GRADES), texts, about, cells=cells)
            for criterion, cells in criteria
        ]

    def from_judgments(self, attempt: Attempt, judgments: Sequence[Judgment]) -> Score:
        several = len(self._criteria) > 1
        if not judgments:
            lowest = dict.fromkeys(self._criteria, _LOWEST)
            return Score(_LOWEST, detail="the reply is empty", also=lowest if several else None)
        named = dict(zip(self._criteria, judgments, strict=True))
        grades = {name: float(judgment.verdict or _LOWEST) for name, judgment in named.items()}
        if not several:
            return Score(fmean(grades.values()), reason=judgments[0].reason)
        reason = "\n\n".join(f"{name}: {judgment.reason}" for name, judgment in named.items())
        return Score(fmean(grades.values()), also=grades, reason=reason)

    def summarize(self, attempts: Sequence[Attempt], scores: Sequence[Score]) -> Summary:
        grades = {score.value for score in scores}
        if len(grades) > 1 or len(scores) < 20:
            return Summary()
        template = "Every reply got the grade {grade:g}. Check that the judge can fail one."
        return Summary(warnings=[Note("one_grade", template, grade=grades.pop())])


METRIC = Rubric
