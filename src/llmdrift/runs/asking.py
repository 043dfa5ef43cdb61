"""Runs a study's solver on each item, asks the model what is missing, and saves each reply."""

from collections import defaultdict, deque
from collections.abc import (
    Callable,
    Coroutine,
    Iterable,
    Iterator,
    Mapping,
    MutableMapping,
    Sequence,
)
from contextlib import nullcontext
from dataclasses import replace
from functools import cached_property, partial
from itertools import chain, starmap
from threading import current_thread, main_thread
from types import coroutine
from typing import Any

from llmdrift.answers.base import NO_ANSWER
from llmdrift.errors import UsageError
from llmdrift.models import Budget, Deliver, Model, Session
from llmdrift.options import ModelOptions
from llmdrift.privacy import withholding
from llmdrift.records import Item, Reading, Reply, Request, Slot, text_of
from llmdrift.redaction import masks_in
from llmdrift.runs.requests import RequestMaker, effective_settings, fingerprint
from llmdrift.runs.sides import WEIGHTS, Repeats, Side
from llmdrift.scoring import Exchange, StudyReader
from llmdrift.scoring.attempt import Transcript
from llmdrift.scoring.solvers import Step, replay, solver_for
from llmdrift.store import RunRecord, RunStudy, Store
from llmdrift.studies import Study
from llmdrift.terminal import progress

_Paused = tuple[Coroutine[Any, Any, Transcript], set[Slot]]
"""A solver, and the slots whose replies it waits for."""

_NOT_YET = Reply()


def slot_of(request: Request) -> Slot:
    return request.item_id, request.role, request.repeat


class Attempts:
    """One model's attempts at a study. A failure in `replies` is asked again; nothing else is."""

    def __init__(
        self,
        study: Study,
        options: ModelOptions,
        repeats: int | Repeats,
        replies: MutableMapping[Slot, Reply],
        early_reader: StudyReader | None = None,
    ) -> None:
        """`repeats` is how often each item is asked, or which repeats of which items are."""
        self._study, self._replies, self._repeats = study, replies, repeats
        self._solver, self._maker = solver_for(study), RequestMaker(study, options)
        self._early_reader = early_reader
        self._waiting: dict[Slot, _Paused] = {}
        self._ready: deque[Request] = deque()

    def rounds(self) -> Iterator[Iterator[Request]]:
        """The requests for each call of `Model.answer`. `add` must be given their replies.

        All attempts begin before any takes its next step, so that batches are full. A round ends
        when every unfinished attempt is waiting for a reply.
        """
        unstarted = self._wanted()
        while first := next(requests := self._requests(unstarted), None):
            yield chain([first], requests)

    def add(self, slot: Slot, reply: Reply) -> None:
        self._replies[slot] = replace(reply, sent=None) if reply.sent else reply
        if paused := self._waiting.pop(slot, None):
            solving, awaited = paused
            awaited.remove(slot)
            if not awaited:
                self._ready.extend(self._advance(solving))

    def foreseen(self, answered: bool = False) -> Iterator[Request]:
        """All that `rounds` could ask. With `answered`, the requests that have a reply instead."""
        return starmap(self._request, self._foreseen_steps(answered))

    def count_missing(self) -> int:
        return sum(1 for _ in self._foreseen_steps(answered=False))

    def _wanted(self) -> Iterator[tuple[Item, int]]:
        repeats = self._repeats
        for item in self._study.items:
            for repeat in range(repeats) if isinstance(repeats, int) else repeats.get(item.id, ()):
                yield item, repeat

    def _requests(self, unstarted: Iterator[tuple[Item, int]]) -> Iterator[Request]:
        for item, repeat in unstarted:
            yield from self._advance(self._solver(item, partial(self._generate, item, repeat)))
        while self._ready:
            yield self._ready.popleft()

    def _advance(self, solving: Coroutine[Any, Any, Transcript]) -> Sequence[Request]:
        """Runs a solver until it lacks replies, or finishes."""
        try:
            requests: Sequence[Request] = solving.send(None)
        except StopIteration:
            return ()
        awaited = set(map(slot_of, requests))
        self._waiting |= dict.fromkeys(awaited, (solving, awaited))
        return requests

    @coroutine
    def _generate(self, item: Item, repeat: int, *steps: Step) -> Any:
        """Pauses the solver by yielding the missing requests to `_advance`."""
        if missing := [step for step in steps if not self._has_reply(item, repeat, step)]:
            yield [self._request(item, repeat, step) for step in missing]
            # A reader's time limit is a signal, which a notebook's second thread cannot take.
            if self._early_reader and current_thread() is main_thread():
                self._early_reader.attempt(item, repeat, self._replies)
        return tuple([self._exchange(item, repeat, step) for step in steps])

    def _foreseen_steps(self, answered: bool) -> Iterator[tuple[Item, int, Step]]:
        foreseen: list[tuple[Item, int, Step]] = []

        async def generate(item: Item, repeat: int, *steps: Step) -> Transcript:
            exchanges: Transcript = ()
            for step in steps:
                if (known := self._has_reply(item, repeat, step)) == answered:
                    foreseen.append((item, repeat, step))
                exchanges += (
                    self._exchange(item, repeat, step) if known else _stand_in(item, step),
                )
            return exchanges

        for item, repeat in self._wanted():
            replay(self._solver, item, partial(generate, item, repeat))
            yield from foreseen
            foreseen.clear()

    def _has_reply(self, item: Item, repeat: int, step: Step) -> bool:
        reply = self._replies.get((item.id, step.question.role, repeat))
        return reply is not None and reply.error is None

    def _request(self, item: Item, repeat: int, step: Step) -> Request:
        return self._maker.request(item, step.question, repeat, step.values)

    def _exchange(self, item: Item, repeat: int, step: Step) -> Exchange:
        reply = self._replies[item.id, step.question.role, repeat]
        if step.needs_answer:
            return self._reader.exchange(item, step, reply)
        return Exchange(step.question.role, "", reply, NO_ANSWER, "error" if reply.error else "ok")

    @cached_property
    def _reader(self) -> StudyReader:
        return StudyReader(self._study)


class AskedSide(Side):
    """A model that is asked, or that replays replies. They go into a run once it has one."""

    def __init__(self, model: Model, repeats: int, budget: Budget) -> None:
        self.model, self.repeats, self.prices = model, repeats, budget.prices
        self.name = self.spec = model.spec
        self.live = model.live
        self.interleaves = model.live and model.interleaves
        self.in_flight = model.in_flight if model.live else 0
        self.earlier: RunRecord | None = None
        self.kept: Mapping[str, Mapping[Slot, Reply]] = {}
        """By study: the replies that a new run takes over from the `earlier` one."""
        self.early_readers: dict[str, StudyReader | None] = {}
        """By study: reads each reply while the others are awaited."""
        self._budget = budget
        self._store: Store | None = None
        self._parts: dict[str, RunStudy] = {}
        self._session: Session | None = None
        self._shared: dict[str, Reply] = {}
        """By fingerprint: the replies that studies with `share_prompts` reuse."""

    def check(self, study: Study) -> None:
        """Raises if the model could not answer `study`."""
        self.model.check(study)
        if not self.live:
            return
        has_prompts = False
        for request in Attempts(study, self.model.options, 1, {}).foreseen():
            self.model.check_request(request)
            _check_unmasked(request)
            has_prompts = has_prompts or any(turn["content"] for turn in request.messages)
        if not has_prompts:  # a log may have been imported without them
            raise UsageError(
                f"{study.name} holds no prompts to ask {self.spec}. Name them with --study FILE."
            )

    def store_as(self, store: Store, record: RunRecord) -> None:
        """Saves all further replies into the run `record`."""
        self._store, self.record, self.model.run = store, record, record.id
        self._parts = {part.name: part for part in store.parts(record.id)}
        if any(store.count_replies(part).replies for part in self._parts.values()):
            self.model.has_answered = True

    def repeat(self, times: int) -> None:
        """From now on, each item is asked this many times."""
        self.repeats = times
        if self._store and self.record:
            self._store.set_repeats(self.record.id, times)
            self.record = replace(self.record, repeats=times)

    def stored(self, study: Study) -> dict[Slot, Reply]:
        part = self._parts.get(study.name)
        if self._store and part:
            return dict(self._store.replies(part))
        return dict(self.kept.get(study.name, {}))

    def repeats_held(self, study: Study) -> int:
        part = self._parts.get(study.name)
        return self._replayable or (self._store.repeats_held(part) if self._store and part else 0)

    @cached_property
    def _replayable(self) -> int | None:
        return self.model.most_repeats()

    def attempts(self, study: Study, repeats: int | Repeats) -> Attempts:
        worded, reader = self.version_of(study), self.early_readers.get(study.name)
        return Attempts(worded, self.model.options, repeats, self.held(study), reader)

    def replies(
        self, study: Study, quiet: bool = False, repeats: Repeats | None = None
    ) -> Mapping[Slot, Reply]:
        attempts, part = self.attempts(study, repeats or self.repeats), self._parts.get(study.name)
        total = attempts.count_missing() if self.live and not quiet else 0
        title, replies = f"{self.spec} on {study.name}", self.held(study)
        if shares := study.spec.share_prompts and self.live:
            for request in attempts.foreseen(answered=True):
                self._shared.setdefault(fingerprint(request), replies[slot_of(request)])

        def keep(requests: Sequence[Request], reply: Reply) -> None:
            answered = [(slot_of(request), reply) for request in requests]
            if self._store and part:
                if self.live:  # before the reply, so that a kill cannot part the two
                    self._describe_run()
                self._store.save_replies(part, answered)
            for slot, _ in answered:
                attempts.add(slot, reply)
            advance(len(answered))

        bar = progress(title, total) if total else nullcontext(lambda _: None)
        try:
            with withholding(study.spec.sensitive), bar as advance:
                for requests in attempts.rounds():
                    if shares:
                        self._send_once(requests, keep)
                    else:
                        self._send(requests, lambda request, reply: keep([request], reply))
        finally:
            self._describe_run()
        return replies

    def declared(self, study: Study) -> dict[str, Any] | None:
        """The generation settings. None where replayed replies were asked in an unknown way."""
        if self.live:
            return effective_settings(study, self.model.options)
        return effective_settings(study, ModelOptions()) if self.model.follows_study else None

    def settings(self, study: Study) -> Mapping[str, Any] | None:
        declared = self.declared(study)
        learnt = self.record.facts if self.record else self.model.compared_settings()
        return None if declared is None else {**declared, **learnt}

    def opened_model(self) -> Model:
        return self.model

    def release(self) -> None:
        super().release()
        if self._session:
            self._session.close()
            self._session = None

    def _send(self, requests: Iterable[Request], deliver: Deliver) -> None:
        self._session = self._session or Session(self.model)
        if self.live:
            self._budget.ask(self._session, requests, deliver, self.prices)
        else:
            self._session.ask(requests, deliver)

    def _send_once(
        self, requests: Iterable[Request], keep: Callable[[Sequence[Request], Reply], None]
    ) -> None:
        """Equal requests get one reply, which may come from an earlier round or study."""
        equal: dict[str, list[Request]] = defaultdict(list)
        for request in requests:
            equal[fingerprint(request)].append(request)

        def deliver(request: Request, reply: Reply) -> None:
            keep(equal[key := fingerprint(request)], reply)
            if reply.error is None:
                self._shared[key] = reply

        for key in equal.keys() & self._shared.keys():
            keep(equal[key], self._shared[key])
        if new := [copies[0] for key, copies in equal.items() if key not in self._shared]:
            self._send(new, deliver)

    @cached_property
    def _weights(self) -> dict[str, str | None]:
        return {WEIGHTS: self.model.weights_id()}

    def _describe_run(self) -> None:
        if not (self._store and self.record):
            return
        # Keep the stored settings if no request was sent.
        settings = {**self.record.facts, **_known(self.model.compared_settings())}
        provenance = {**self.record.identity, **_known(self.model.provenance() | self._weights)}
        if (settings, provenance) != (self.record.facts, self.record.identity):
            self._store.describe_run(self.record.id, settings, provenance)
            self.record = self._store.find_run(self.record.id)


def _check_unmasked(request: Request) -> None:
    names = [name for turn in request.messages for name in masks_in(text_of(turn["content"]))]
    if names:
        raise UsageError(
            f"The stored prompts of {request.study} held a key, which was masked. Set {names[0]} "
            "to the value that it had then, or start a new run with --study."
        )


def _known(values: Mapping[str, Any]) -> dict[str, Any]:
    return {name: value for name, value in values.items() if value not in (None, [], {})}


def _stand_in(item: Item, step: Step) -> Exchange:
    """For a reply that is yet to come. Its answer is the item's id, so later prompts all differ."""
    reading = Reading(item.id) if step.needs_answer else NO_ANSWER
    return Exchange(step.question.role, "", _NOT_YET, reading, "ok")
