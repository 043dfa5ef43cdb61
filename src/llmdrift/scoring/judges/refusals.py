"""Lets a model, in place of the offline rules, say which replies are refusals."""

from collections.abc import Mapping

from llmdrift.records import Reply, Scoring, Slot
from llmdrift.redaction import without_keys
from llmdrift.scoring.attempt import Attempt
from llmdrift.scoring.judges.model_judge import Judgment, ModelJudge
from llmdrift.scoring.judges.tasks import Case, refusal_case
from llmdrift.scoring.reading import StudyReader
from llmdrift.studies import Study

_Asked = tuple[str, str]
"""A prompt and its reply."""


def refusal_cases(
    study: Study, scoring: Scoring, replies: Mapping[Slot, Reply], repeats: int
) -> list[tuple[_Asked, Case]]:
    """A dry reading finds the replies in question, so that the judge gets them all at once."""
    asked: list[_Asked] = []
    cases: list[tuple[_Asked, Case]] = []

    def record(prompt: str, reply: str) -> bool:
        asked.append(without_keys((prompt, reply)))
        return False

    for attempt in StudyReader(study, scoring, record).attempts(replies, repeats):
        cases += [(texts, refusal_case(*texts, [attempt.item])) for texts in asked]
        asked.clear()
    return cases


class RefusalVerdicts:
    def __init__(self, judge: ModelJudge, cases: Mapping[_Asked, Case]) -> None:
        self._judgments = dict(zip(cases, judge.judge(list(cases.values())), strict=True))

    def __call__(self, prompt: str, reply: str) -> bool | None:
        judgment = self._judgments.get(without_keys((prompt, reply)))
        return judgment.verdict == "REFUSED" if judgment and judgment.verdict else None

    def on(self, attempt: Attempt) -> Judgment | None:
        judged = (self._judgments.get((e.prompt, e.reply.text)) for e in attempt.exchanges[::-1])
        return next(filter(None, judged), None)

    @property
    def errors(self) -> list[str]:
        return [judgment.error for judgment in self._judgments.values() if judgment.error]
