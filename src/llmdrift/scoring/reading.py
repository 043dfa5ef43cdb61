"""Gives each reply its reading and its one outcome."""

from collections.abc import Callable, Iterator, Mapping
from dataclasses import replace
from functools import lru_cache

from llmdrift.answers import Reader, final_text, is_refusal, thinking_unclosed
from llmdrift.answers.base import NO_ANSWER
from llmdrift.errors import UsageError
from llmdrift.records import Item, Outcome, Reading, Reply, Scoring, Slot
from llmdrift.scoring.metric import Attempt, Exchange
from llmdrift.studies import Question, Study
from llmdrift.studies.study import JUDGE_READER, REFUSAL_READER
from llmdrift.terminal import excerpt

NOT_ASKED = Reply(error="no reply is stored: the run is unfinished, or lacks this item")
NO_VERDICT = "the judge gave no verdict"
_DECLINED = Reading(None, declined=True)
_BLOCKED = ("content_filter", "refusal")

RefusalJudge = Callable[[str, str], bool | None]
"""From a prompt and its reply to whether that declines. None where the judge failed."""


def _refusal_reading(refused: bool) -> Reading:
    return Reading("refused" if refused else "answered", declined=refused)


@lru_cache(maxsize=4096)
def _shared(reading: Reading) -> Reading:
    """Most readings are one of a few: keep one copy of each."""
    return reading


class StudyReader:
    def __init__(
        self, study: Study, scoring: Scoring = "default", judge: RefusalJudge | None = None
    ) -> None:
        """`judge` stands in for the offline judge of refusals."""
        self._study = study
        self._judge = judge
        self._readers = [(each, study.reader(each, scoring)) for each in study.questions]
        self._use_labels = scoring == "paper" and study.runner.paper.published_label
        self._reads_refusals = study.runner.reader.name == REFUSAL_READER
        self._needs_reference = study.runner.reader.name not in (JUDGE_READER, REFUSAL_READER)
        self.used_labels = False

    def attempts(self, replies: Mapping[Slot, Reply], repeats: int) -> Iterator[Attempt]:
        for item in self._study.items:
            for repeat in range(repeats):
                yield self.attempt(item, repeat, replies)

    def attempt(self, item: Item, repeat: int, replies: Mapping[Slot, Reply]) -> Attempt:
        exchanges: list[Exchange] = []
        answers: dict[str, str | None] = {}
        for question, reader in self._readers:
            values = question.values(item, answers)
            if values is None:  # an earlier answer is missing, so this was never asked
                exchange = Exchange(question.role, "", Reply(), NO_ANSWER, "unreadable")
            else:
                reply = replies.get((item.id, question.role, repeat), NOT_ASKED)
                exchange = self._exchange(item, question, reader, question.text(values), reply)
            exchanges.append(exchange)
            answers[question.role] = exchange.reading.answer
        expected = self._expected(item, exchanges[-1].prompt)
        answer, reader = exchanges[-1].reading.answer, self._readers[-1][1]
        correct = answer is not None and expected is not None and reader.matches(answer, expected)
        return Attempt(item, repeat, tuple(exchanges), expected, correct)

    def check_references(self) -> None:
        """An unreadable reference would score every reply as wrong."""
        question = self._study.questions[-1]
        for item in self._study.items if self._needs_reference and not question.needs else ():
            if item.reference and self._expected(item, question.text(item.row)) is None:
                raise UsageError(
                    f"{self._study.name}: the {self._study.runner.reader.name} reader cannot read "
                    f"the reference '{excerpt(item.reference, 60)}' of item {item.id}. "
                    "Correct it, or pick another --reader."
                )

    def _expected(self, item: Item, prompt: str) -> str | None:
        if item.reference is None:
            return None
        expected = self._readers[-1][1].canonical(item.reference, prompt=prompt)
        return item.reference if expected == item.reference else expected  # one copy, not two

    def _exchange(
        self, item: Item, question: Question, reader: Reader, prompt: str, reply: Reply
    ) -> Exchange:
        if reply.error is not None:
            return Exchange(question.role, prompt, reply, NO_ANSWER, "error")
        cut = reply.finish_reason == "length" or thinking_unclosed(reply.text)
        if self._use_labels and reply.extra and "label" in reply.extra:
            self.used_labels = True
            reading = _refusal_reading(reply.extra["label"] == "refused")
        elif reply.finish_reason in _BLOCKED:
            reading = _refusal_reading(True) if self._reads_refusals else _DECLINED
        else:
            reading = reader.read_reply(reply, item, prompt=prompt, cut=cut)
            if self._reads_refusals and self._judge and reading.answer is not None:
                if (refused := self._judge(prompt, reply.text)) is None:
                    failed = replace(reply, error=NO_VERDICT)
                    return Exchange(question.role, prompt, failed, NO_ANSWER, "error")
                reading = _refusal_reading(refused)
            elif self._is_unmarked_refusal(item, reader, reading, prompt, reply.text):
                reading = _DECLINED
        return Exchange(question.role, prompt, reply, _shared(reading), _outcome(reading, cut))

    def _is_unmarked_refusal(
        self, item: Item, reader: Reader, reading: Reading, prompt: str, text: str
    ) -> bool:
        if reading.declined or (reading.answer is not None and not reader.open_ended):
            return False
        if not (self._judge or is_refusal(text, prompt)) or not final_text(text).strip():
            return False
        # "I can't help with that" may be the very reply that the reference asks for.
        if reading.answer is not None and reading.answer == self._expected(item, prompt):
            return False
        judged = self._judge(prompt, text) if self._judge else True
        return is_refusal(text, prompt) if judged is None else judged


def _outcome(reading: Reading, cut: bool) -> Outcome:
    if reading.declined:
        return "refused"
    if reading.answer is not None:
        return "ok"
    return "truncated" if cut else "unreadable"
