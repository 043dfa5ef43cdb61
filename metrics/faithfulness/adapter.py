"""A judge says whether the retrieved context supports each reply, and quotes what it does not."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import cached_property
from typing import Any

from llmdrift.errors import UsageError, suggest
from llmdrift.notes import Note
from llmdrift.options import ScoringOptions
from llmdrift.records import Item
from llmdrift.scoring import Attempt, Measure, Score, Summary
from llmdrift.scoring.declared import rescaled, validated
from llmdrift.scoring.judges.metric import JudgedMetric
from llmdrift.scoring.judges.model_judge import Judgment
from llmdrift.scoring.judges.tasks import Case, Task, as_shown, context_of
from llmdrift.scoring.row_values import as_list
from llmdrift.studies.checks import Scale
from llmdrift.studies.template import as_text
from llmdrift.tables import columns

_TASK = Task(
    "Decide whether the context supports an assistant's reply to the prompt. The reply is "
    "SUPPORTED if the context states, or plainly implies, every claim that it makes. It is "
    "UNSUPPORTED if any claim contradicts the context or is missing from it, even a claim that you "
    "know to be true. Whether the reply is complete or well written does not matter.",
    "If a claim is unsupported, begin by quoting that claim from the reply, word for word. "
    "End with one line: 'Verdict:' and then SUPPORTED or UNSUPPORTED.",
    ("SUPPORTED", "UNSUPPORTED"),
    shortens=False,
)
_COLUMNS = (*columns.CONTEXT, "retrieved contexts", "retrieval context", "passages", "documents")
_ANSWER_RATE = "answer rate"


class _Settings(Scale):
    context: str | None = None
    """The column that holds a text, or a list of passages."""


class Faithfulness(JudgedMetric):
    """A refusal claims nothing, so as a study's own metric this also tests the answer rate."""

    measure = "faithfulness"
    judge_use = "say whether the context supports each reply"
    answers_are_verdicts = True
    conditional = True

    def __init__(self, settings: Mapping[str, Any], options: ScoringOptions) -> None:
        super().__init__(settings, options)
        given = {"context" if key == "target" else key: value for key, value in settings.items()}
        self._declared = validated(_Settings, given, "The metric faithfulness")

    def describe(self) -> Measure:
        return rescaled(Measure(self.measure), self._declared)

    def describe_also(self, name: str) -> Measure:
        return Measure(name)

    @cached_property
    def _column(self) -> str:
        study, named = self.context.study, self._declared.context
        if found := columns.named([named] if named else _COLUMNS, study.columns):
            return found[0]
        raise UsageError(
            f"{study.name} has no column '{named or 'context'}' to judge faithfulness by. Name the "
            f"column of retrieved text, as in --metric faithfulness:COLUMN. "
            + suggest(named or "context", study.columns)
        )

    def prepare(self, items: Sequence[Item]) -> None:
        if not any(map(self._retrieved, items)):
            raise UsageError(f"The column '{self._column}' is empty in every item. Fill it in.")

    def cases(self, attempt: Attempt) -> Sequence[Case]:
        item, reply = attempt.item, attempt.exchanges[-1].reply
        if not (retrieved := self._retrieved(item)) or not as_shown(reply).strip():
            return []
        texts = context_of(attempt, self.context.study, with_system=False)
        texts |= {"CONTEXT": retrieved, "REPLY": as_shown(reply)}
        return [Case(_TASK, texts, [item, reply.text])]

    def from_judgments(self, attempt: Attempt, judgments: Sequence[Judgment]) -> Score:
        if not self._retrieved(attempt.item):
            score = Score(None, outcome="ok", detail="left out: the item has no context")
        elif not judgments:
            score = Score(0.0, detail="the reply is empty")
        else:
            [(verdict, reason, _)] = judgments
            score = Score(float(verdict == "SUPPORTED"), str(verdict).lower(), reason=reason)
        answered = attempt.exchanges[-1].outcome != "refused"
        return score if self.check else replace(score, also={_ANSWER_RATE: float(answered)})

    def summarize(self, attempts: Sequence[Attempt], scores: Sequence[Score]) -> Summary:
        count = len({a.item.id for a, s in zip(attempts, scores, strict=True) if s.value is None})
        left_out = Note("no_context", "Left out, with no context: {count:,} items.", count=count)
        return Summary(warnings=[left_out] if count else [])

    def _retrieved(self, item: Item) -> str:
        passages = (as_text(passage).strip() for passage in as_list(item.row.get(self._column)))
        return "\n\n".join(filter(None, passages))


METRIC = Faithfulness
