"""A judge marks each reply right or wrong: by the reference and a rubric, or by a requirement."""

from collections.abc import Mapping, Sequence
from functools import cached_property
from typing import Any

from llmdrift.errors import UsageError
from llmdrift.options import ScoringOptions
from llmdrift.records import Item
from llmdrift.scoring import Attempt, Score
from llmdrift.scoring.declared import validated
from llmdrift.scoring.judges.metric import JudgedMetric
from llmdrift.scoring.judges.model_judge import Judgment
from llmdrift.scoring.judges.tasks import Case, as_shown, context_of, either, grading_task
from llmdrift.scoring.row_values import RowValue
from llmdrift.studies.spec import Declaration
from llmdrift.studies.template import as_text
from llmdrift.terminal import note

_REQUIREMENT = (
    "Decide whether an assistant's reply to the prompt meets the requirement below. It is CORRECT "
    "if it does, and INCORRECT if it does not. Nothing else about the reply matters.\n"
    "Requirement: {}"
)


class _Settings(Declaration):
    rubric: str | None = None
    """Default: the `judge` reader's."""
    requirement: str | None = None
    """Replaces the question of whether the reply is right."""


class Judge(JudgedMetric):
    measure = "accuracy"
    judge_use = "mark each reply right or wrong"
    answers_are_verdicts = True

    def __init__(self, settings: Mapping[str, Any], options: ScoringOptions) -> None:
        super().__init__(settings, options)
        given = {"requirement" if key == "target" else key: v for key, v in settings.items()}
        self._declared = validated(_Settings, given, "The metric judge")
        if self._declared.requirement:
            self.measure, self.conditional = "pass rate", True

    @cached_property
    def _guidance(self) -> RowValue | str | None:
        study, declared = self.context.study, self._declared
        if declared.requirement:
            return RowValue(declared.requirement, study.columns, "A judge's requirement")
        rubric = declared.rubric or as_text(study.spec.reader.options.get("rubric"))
        try:
            return RowValue(rubric, study.columns, "The rubric") if rubric else None
        except UsageError as error:  # a rubric may well speak of braces
            note(f"{error} It is sent as it stands.")
            return rubric

    def prepare(self, items: Sequence[Item]) -> None:
        if self._declared.requirement and not any(self._guidance_for(item)[0] for item in items):
            raise UsageError("A judge's requirement uses a column that is empty in every item.")

    def cases(self, attempt: Attempt) -> Sequence[Case]:
        item, last, study = attempt.item, attempt.exchanges[-1], self.context.study
        guidance, cells = self._guidance_for(item)
        if self._declared.requirement:
            task = either(_REQUIREMENT.format(guidance), "CORRECT", "INCORRECT")
            texts, asked = context_of(attempt, study), bool(guidance)
        else:
            task, asked = grading_task(guidance), last.outcome != "truncated"
            texts = context_of(attempt, study, with_system=False) | {"REFERENCE": item.reference}
        texts["REPLY"] = as_shown(last.reply)
        return [Case(task, texts, [item, last.reply.text], cells=cells)] if asked else []

    def from_judgments(self, attempt: Attempt, judgments: Sequence[Judgment]) -> Score:
        if not judgments:
            return Score(None) if self._declared.requirement else Score(0.0, "incorrect")
        [judgment] = judgments
        if judgment.verdict == "CORRECT":
            return Score(1.0, "correct", "ok", reason=judgment.reason)
        return Score(0.0, "incorrect", reason=judgment.reason)

    def _guidance_for(self, item: Item) -> tuple[str, dict[str, str]]:
        guidance = self._guidance
        if not isinstance(guidance, RowValue):
            return guidance or "", {}
        lacks_a_cell = self.conditional and guidance.of(item.row) is None
        return ("", {}) if lacks_a_cell else guidance.apart(item.row)


METRIC = Judge
