"""Asks a model whatever a study still lacks, and hands on each reply as it arrives."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import nullcontext
from dataclasses import replace
from itertools import product

from llmdrift.models import Budget, Model, Prices, Session
from llmdrift.records import Item, Reply, Request, Row, Slot
from llmdrift.runs.requests import RequestMaker, fingerprint
from llmdrift.scoring import StudyReader
from llmdrift.studies import Question, Study
from llmdrift.terminal import progress

Save = Callable[[Sequence[tuple[Slot, Reply]]], None]


def slot_of(request: Request) -> Slot:
    return request.item_id, request.role, request.repeat


class Asker:
    def __init__(self, model: Model, budget: Budget) -> None:
        self._model = model
        self._budget = budget
        self._session: Session | None = None
        self._shared: dict[str, Reply] = {}

    def ask(
        self,
        study: Study,
        repeats: int,
        replies: dict[Slot, Reply],
        save: Save,
        prices: Prices,
        quiet: bool,
    ) -> None:
        """Fills `replies`. Failures in it are asked again; nothing else is."""
        self._prices = prices
        maker = RequestMaker(study, self._model.options, repeats)
        title = None if quiet else f"{self._model.spec} on {study.name}"

        def keep(request: Request, reply: Reply) -> None:
            save([(slot_of(request), reply)])
            replies[slot_of(request)] = replace(reply, sent=None) if reply.sent else reply

        for stage in _stages(study.questions):
            requests = (maker.request(*each) for each in _slots(study, repeats, stage, replies))
            if study.spec.share_prompts and self._model.live:
                self._ask_shared(title, list(requests), replies, save)
                continue
            missing = (each for each in requests if not _has_reply(replies, slot_of(each)))
            slots = product(study.items, stage, range(repeats))
            total = sum(not _has_reply(replies, (i.id, q.role, repeat)) for i, q, repeat in slots)
            self._send(title, missing, total, keep)

    def close(self) -> None:
        if self._session:
            self._session.close()
            self._session = None

    def _ask_shared(
        self, title: str | None, requests: Sequence[Request], replies: dict[Slot, Reply], save: Save
    ) -> None:
        waiting: dict[str, list[Request]] = {}
        for request in requests:
            if _has_reply(replies, slot_of(request)):
                self._shared.setdefault(fingerprint(request), replies[slot_of(request)])
            else:
                waiting.setdefault(fingerprint(request), []).append(request)

        def keep(request: Request, reply: Reply) -> None:
            key = fingerprint(request)
            copies = [(slot_of(each), reply) for each in waiting[key]]
            save(copies)
            replies.update(copies)
            if reply.error is None:
                self._shared[key] = reply

        for key in waiting.keys() & self._shared.keys():
            keep(waiting[key][0], self._shared[key])
        new = [same[0] for key, same in waiting.items() if key not in self._shared]
        self._send(title, iter(new), len(new), keep)

    def _send(
        self,
        title: str | None,
        requests: Iterator[Request],
        total: int,
        keep: Callable[[Request, Reply], None],
    ) -> None:
        if not total:
            return
        self._session = self._session or Session(self._model)
        if not self._model.live:
            self._session.ask(requests, keep)
            return
        with progress(title, total) if title else nullcontext(lambda _: None) as advance:

            def deliver(request: Request, reply: Reply) -> None:
                keep(request, reply)
                advance(1)

            self._budget.ask(self._session, requests, deliver, self._prices)


def _slots(
    study: Study, repeats: int, stage: Sequence[Question], replies: dict[Slot, Reply]
) -> Iterator[tuple[Item, Question, int, Row]]:
    reader = StudyReader(study) if any(question.needs for question in stage) else None
    for item, repeat in product(study.items, range(repeats)):
        so_far = reader.attempt(item, repeat, replies).exchanges if reader else ()
        answers = {each.role: each.reading.answer for each in so_far}
        for question in stage:
            if (values := question.values(item, answers)) is not None:
                yield item, question, repeat, values


def _has_reply(replies: dict[Slot, Reply], slot: Slot) -> bool:
    return slot in replies and replies[slot].error is None


def _stages(questions: Sequence[Question]) -> list[list[Question]]:
    """A question that needs another's answer is asked in a later stage."""
    depth: dict[str, int] = {}
    for question in questions:
        depth[question.role] = max((depth[role] + 1 for role in question.needs), default=0)
    return [[q for q in questions if depth[q.role] == d] for d in sorted(set(depth.values()))]
