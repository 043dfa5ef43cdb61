"""Asks a model to judge. Each request is charged to the budget, and its whole reply is stored."""

import inspect
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager, nullcontext, suppress
from functools import cached_property
from typing import NamedTuple

from llmdrift.answers import final_text, thinking_unclosed
from llmdrift.callables import NamedFunction, load_callable
from llmdrift.errors import UsageError
from llmdrift.models import Budget, Deliver, Session, open_model
from llmdrift.naming import keeping_state, state_of
from llmdrift.options import ModelOptions
from llmdrift.records import Message, Reply, Request, Settings
from llmdrift.scoring.attempt import Score
from llmdrift.scoring.judge_tasks import Case, Task, digest
from llmdrift.scoring.reading import NO_VERDICT
from llmdrift.store import Store, open_store
from llmdrift.terminal import progress

NOT_STORED = f"{NO_VERDICT} that is stored"
_MAX_TOKENS = 2048  # room for a judge that reasons first


class Judgment(NamedTuple):
    verdict: str | None
    reason: str | None
    """What the judge wrote."""
    error: str | None = None
    """Why there is no verdict."""

    def as_error(self) -> Score:
        return Score(None, outcome="error", detail=self.error, reason=self.reason)


class ModelJudge:
    """A case is asked once. One that got no verdict is asked again the next time."""

    def __init__(
        self,
        spec: str,
        api_key_env: str | None,
        budget: Budget | None = None,
        max_tokens: int | None = None,
    ) -> None:
        self._settings = Settings(temperature=0, max_tokens=max_tokens or _MAX_TOKENS)
        self._spec = spec
        self._options = ModelOptions(api_key_env=api_key_env)
        self._budget = budget or Budget()
        self._model = open_model(spec, self._options)
        if not self._model.live:
            raise UsageError(
                f"{self._model.spec} only replays replies, so it cannot judge. "
                "Give --judge an openai:, hf: or py: model."
            )
        self.name = self._model.spec
        self._session: Session | None = None
        self._users = 0

    def check(self) -> None:
        """Raises before the models under test are paid for, if the judge could not be asked."""
        if not self._budget.offline:
            self._budget.check_priced(self._budget.judge_prices)
            self._model.check_access()

    @contextmanager
    def kept_open(self) -> Iterator[None]:
        """Keeps the judge's weights or connections between calls."""
        self._users += 1
        try:
            yield
        finally:
            self._users -= 1
            if self._session and not self._users:
                session, self._session = self._session, None
                session.close()

    def judge(self, cases: Sequence[Case]) -> list[Judgment]:
        if not cases:
            return []
        keys = [self._key(case) for case in cases]
        with open_store() as store:
            judgments = self._stored(store, cases, keys)
            if self._budget.offline:
                return [judgments.get(key) or Judgment(None, None, NOT_STORED) for key in keys]
            unasked = {
                key: case for key, case in zip(keys, cases, strict=True) if key not in judgments
            }
            with progress("Judging", len(unasked)) as advance:

                def keep(request: Request, reply: Reply) -> None:
                    case = unasked[request.item_id]
                    store.save_judgment(request.item_id, reply, case.about)
                    judgments[request.item_id] = _judgment(case.task, reply)
                    advance(1)

                self._ask(unasked, keep)
        return [judgments[key] for key in keys]

    def requests(self, cases: Iterable[Case]) -> list[Request]:
        """Those that `judge` would send. Equal cases all count, as they may be stand-ins."""
        cases = list(cases)
        keys = [self._key(case) for case in cases]
        with open_store() as store:
            judgments = self._stored(store, cases, keys)
        return [
            self._request(k, case)
            for k, case in zip(keys, cases, strict=True)
            if k not in judgments
        ]

    @cached_property
    def _version(self) -> tuple[str, ...]:
        """A judge that was retrained or rewritten under the same name is another judge."""
        return tuple(filter(None, [self._model.weights_id(), _source_of(self._spec), self._state]))

    @cached_property
    def _state(self) -> str | None:
        return state_of(self._spec.function) if isinstance(self._spec, NamedFunction) else None

    def _key(self, case: Case) -> str:
        return digest(self.name, case.question(), *self._version)

    def _stored(
        self, store: Store, cases: Sequence[Case], keys: Sequence[str]
    ) -> dict[str, Judgment]:
        older = keys
        if self._version and not self._state:  # the keys of store format 1 name no version
            older = [digest(self.name, case.question()) for case in cases]
        replies = store.judgments({*keys, *older})
        judgments = {
            key: _judgment(case.task, reply)
            for case, key, old in zip(cases, keys, older, strict=True)
            if (reply := replies.get(key) or replies.get(old))
        }
        return {key: judgment for key, judgment in judgments.items() if not judgment.error}

    def _request(self, key: str, case: Case) -> Request:
        messages, labels = (Message(role="user", content=case.question()),), case.task.labels
        return Request(messages, self._settings, item_id=key, inputs=case.inputs, labels=labels)

    def _ask(self, cases: Mapping[str, Case], deliver: Deliver) -> None:
        if cases:
            spec = self._spec
            in_use = (
                keeping_state(spec.function) if isinstance(spec, NamedFunction) else nullcontext()
            )
            with in_use, self.kept_open():
                self._session = self._session or Session(open_model(spec, self._options))
                requests = (self._request(key, case) for key, case in cases.items())
                self._budget.ask(self._session, requests, deliver, self._budget.judge_prices)


def _source_of(spec: str) -> str | None:
    with suppress(OSError, TypeError):  # a callable object, or a function without a file
        return inspect.getsource(load_callable(spec)) if spec.startswith("py:") else None
    return None


def _judgment(task: Task, reply: Reply) -> Judgment:
    if reply.error is not None:
        return Judgment(None, None, f"{NO_VERDICT}: {reply.error}")
    said = final_text(reply.text).strip()
    reasoning = (reply.extra or {}).get("reasoning")
    reason = "\n\n".join(str(text) for text in (reasoning, reply.text.strip()) if text) or None
    if reply.finish_reason == "length" or thinking_unclosed(reply.text):
        return Judgment(None, reason, f"{NO_VERDICT}: its reply reached --judge-max-tokens")
    verdict = task.read(said)
    return Judgment(verdict, reason, None if verdict else f"{NO_VERDICT} that could be read")
