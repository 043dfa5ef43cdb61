"""Asks a model to judge. Each request is charged to the budget, and its whole reply is stored."""

import inspect
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager, nullcontext, suppress
from dataclasses import replace
from functools import cached_property
from heapq import nsmallest
from typing import NamedTuple

from llmdrift.answers import final_text, thinking_unclosed
from llmdrift.callables import NamedFunction, load_callable
from llmdrift.errors import UsageError
from llmdrift.models import Budget, Deliver, Session, open_model
from llmdrift.models.http.policy import FatalProviderError
from llmdrift.naming import keeping_state, state_of
from llmdrift.options import ModelOptions
from llmdrift.records import Item, Message, Reply, Request, Settings
from llmdrift.scoring.attempt import Score
from llmdrift.scoring.judges.replies import read_ruling
from llmdrift.scoring.judges.tasks import NO_VERDICT, Case, digest
from llmdrift.store import Store, open_store
from llmdrift.terminal import progress

NOT_STORED = f"{NO_VERDICT} that is stored"
_UNREADABLE = f"{NO_VERDICT} that could be read"
_CUT_OFF = f"{NO_VERDICT}: its reply reached --judge-max-tokens"
_MAX_TOKENS = 2048  # room for a judge that reasons first
_SCHEMA_TRIES = 2

_Save = Callable[[str, Reply, Sequence[str | Item]], None]


class Judgment(NamedTuple):
    verdict: str | None
    reason: str | None
    """What the judge wrote."""
    error: str | None = None
    """Why there is no verdict."""

    def as_error(self) -> Score:
        return Score(None, outcome="error", detail=self.error, reason=self.reason)


class ModelJudge:
    """A verdict is asked for once, and stored. A reply without a clear one is asked for once more.

    A case that still has no verdict is an error, and is asked again by the next command.
    """

    def __init__(
        self,
        spec: str,
        api_key_env: str | None,
        budget: Budget | None = None,
        max_tokens: int | None = None,
        connection: ModelOptions | None = None,
    ) -> None:
        self._settings = Settings(temperature=0, max_tokens=max_tokens or _MAX_TOKENS)
        self._spec = spec
        self._options = replace(connection or ModelOptions(), api_key_env=api_key_env)
        self._budget = budget or Budget()
        self._model = open_model(spec)  # stored verdicts need no key
        if not self._model.live:
            raise UsageError(
                f"{self._model.spec} only replays replies, so it cannot judge. "
                "Give --judge an openai:, hf: or py: model."
            )
        self.name = self._model.spec
        self._takes_schema: bool | None = None
        """None until the server has answered, with a schema or without."""
        # A `py:` function accepts anything, but nothing holds its reply to a schema.
        if "response_schema" not in self._model.accepts or self.name.startswith("py:"):
            self._takes_schema = False
        self._session: Session | None = None
        self._users = 0

    @property
    def title(self) -> str:
        """Its name, and where the text goes if the name does not say."""
        server = self._model.provenance().get("server", "")
        return self.name if server in self.name else f"{self.name} at {server}"

    def check(self) -> None:
        """Raises before the models under test are paid for, if the judge could not be asked."""
        if not self._budget.offline:
            self._budget.check_priced(self._budget.judge_prices)
            open_model(self._spec, self._options).check_access()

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
        by_key = dict(zip(keys, cases, strict=True))
        with open_store() as store:
            judgments = self._stored(store, by_key)
            if not self._budget.offline:
                unasked = {key: case for key, case in by_key.items() if key not in judgments}
                judgments |= self._ask(unasked, store.save_judgment)
        return [judgments.get(key) or Judgment(None, None, NOT_STORED) for key in keys]

    def requests(self, cases: Iterable[Case]) -> list[Request]:
        """The first that `judge` would send. Equal cases all count, as they may be stand-ins."""
        keyed = [(self._key(case), case) for case in cases]
        with open_store() as store:
            judgments = self._stored(store, dict(keyed))
        first = self._plain_request if self._takes_schema is False else self._json_request
        return [first(key, case) for key, case in keyed if key not in judgments]

    def stored(self, cases: Iterable[Case]) -> list[tuple[Case, str]]:
        """Each case that has a verdict already, once, with that verdict. Nothing is asked."""
        by_key = {self._key(case): case for case in cases}
        with open_store() as store:
            judgments = self._stored(store, by_key)
        return [(by_key[key], str(judgment.verdict)) for key, judgment in judgments.items()]

    def judge_again(self, cases: Sequence[Case]) -> list[Judgment]:
        """What the judge says today. The stored judgments stay as they are."""
        judgments = self._ask({str(at): case for at, case in enumerate(cases)}, lambda *_: None)
        return [judgments[str(at)] for at in range(len(cases))]

    @cached_property
    def revision(self) -> int:
        """How often the model behind its name has changed. Each revision counts as a new judge."""
        with open_store() as store:
            counts = store.judgments([self._revision_key]).values()
        return max((int(count.text) for count in counts), default=0)

    def begin_revision(self) -> None:
        """From now on, no command reuses this judge's earlier verdicts."""
        self.revision += 1
        with open_store() as store:
            store.save_judgment(self._revision_key, Reply(str(self.revision)))

    @property
    def _revision_key(self) -> str:
        return digest("revision", self.name, *self._version)

    @cached_property
    def _version(self) -> tuple[str, ...]:
        """A judge that was retrained or rewritten under the same name is another judge."""
        return tuple(filter(None, [self._model.weights_id(), _source_of(self._spec), self._state]))

    @cached_property
    def _state(self) -> str | None:
        return state_of(self._spec.function) if isinstance(self._spec, NamedFunction) else None

    def _key(self, case: Case) -> str:
        return self._key_of(case.question(), self.revision)

    def _key_of(self, question: str, revision: int) -> str:
        return digest(self.name, question, *self._version, *[str(revision)] * bool(revision))

    def _keys_of(self, case: Case) -> Iterator[str]:
        """Where a verdict on the case may be stored. Offline, an earlier revision's will do."""
        question, former = case.question(), case.former_question()
        revisions = range(self.revision, -1, -1) if self._budget.offline else [self.revision]
        for revision in revisions:
            yield (key := self._key_of(question, revision))
            yield _second_key(key)
        if 0 in revisions:
            yield self._key_of(former, 0)
            if not self._state:  # the keys of store format 1 name no version
                yield digest(self.name, former)

    def _stored(self, store: Store, cases: Mapping[str, Case]) -> dict[str, Judgment]:
        """Only those that have a verdict."""
        judgments = {}
        for key, case in cases.items():
            replies = store.judgments(dict.fromkeys(self._keys_of(case))).values()
            read = (_judgment(case, reply) for reply in replies)
            if judgment := next((judgment for judgment in read if judgment.verdict), None):
                judgments[key] = judgment
        return judgments

    def _ask(self, cases: Mapping[str, Case], save: _Save) -> dict[str, Judgment]:
        if not cases:
            return {}
        judgments: dict[str, Judgment] = {}
        with self.kept_open(), progress("Judging", len(cases)) as advance:

            def keep_first(request: Request, reply: Reply) -> None:
                key = request.item_id
                save(key, reply, cases[key].about)
                judgments[key] = _judgment(cases[key], reply)
                advance(1)
                if self._takes_schema is None and reply.error is None:
                    self._takes_schema = request.settings.response_schema is not None

            def keep_second(request: Request, reply: Reply) -> None:
                key = request.item_id
                save(_second_key(key), reply, cases[key].about)
                second = _judgment(cases[key], reply)
                said = "\n\n".join(filter(None, [judgments[key].reason, second.reason]))
                judgments[key] = second._replace(reason=said or None)

            if self._takes_schema is None:
                self._try_schema(cases, keep_first)
            first = self._json_request if self._takes_schema else self._plain_request
            unasked = [key for key in cases if key not in judgments]
            self._send((first(key, cases[key]) for key in unasked), keep_first)
            unclear = [key for key in cases if judgments[key].error in (_UNREADABLE, _CUT_OFF)]
            self._send((self._second_request(key, cases[key]) for key in unclear), keep_second)
        return judgments

    def _try_schema(self, cases: Mapping[str, Case], deliver: Deliver) -> None:
        """Servers refuse a schema in many ways, so a failure does not say whether it is the cause.

        The shortest cases are the least likely to fail by themselves. One that fails is asked again
        with the rest, and so a wrong key is met again.
        """

        def if_answered(request: Request, reply: Reply) -> None:
            if reply.error is None:
                deliver(request, reply)

        for key in nsmallest(_SCHEMA_TRIES, cases, key=lambda key: len(cases[key].question())):
            if not self._takes_schema:
                with suppress(FatalProviderError):
                    self._send([self._json_request(key, cases[key])], if_answered)

    def _plain_request(self, key: str, case: Case) -> Request:
        return _request(key, case, case.question(), self._settings)

    def _json_request(self, key: str, case: Case) -> Request:
        settings = replace(self._settings, response_schema=case.task.schema)
        return _request(key, case, case.json_question(), settings)

    def _second_request(self, key: str, case: Case) -> Request:
        return _request(key, case, case.second_question(), self._settings)

    def _send(self, requests: Iterable[Request], deliver: Deliver) -> None:
        spec = self._spec
        with keeping_state(spec.function) if isinstance(spec, NamedFunction) else nullcontext():
            self._session = self._session or Session(open_model(spec, self._options))
            self._budget.ask(self._session, requests, deliver, self._budget.judge_prices)


def _request(key: str, case: Case, question: str, settings: Settings) -> Request:
    messages = (Message(role="user", content=question),)
    return Request(messages, settings, item_id=key, inputs=case.inputs, labels=case.task.labels)


def _second_key(key: str) -> str:
    return digest(key, "second request")


def _source_of(spec: str) -> str | None:
    with suppress(OSError, TypeError):  # a callable object, or a function without a file
        return inspect.getsource(load_callable(spec)) if spec.startswith("py:") else None
    return None


def _judgment(case: Case, reply: Reply) -> Judgment:
    if reply.error is not None:
        return Judgment(None, None, f"{NO_VERDICT}: {reply.error}")
    cut_off = reply.finish_reason == "length" or thinking_unclosed(reply.text)
    said, shown = final_text(reply.text).strip(), case.quoted().values()
    ruling = None if cut_off else read_ruling(said, case.task.verdicts, shown)
    # The scratch work comes last, since an output may show only the start.
    thinking = reply.text.replace(said, "").strip(), (reply.extra or {}).get("reasoning")
    written = ruling.reason if ruling else said
    reason = "\n\n".join(str(text) for text in (written, *thinking) if text) or None
    if not ruling:
        return Judgment(None, reason, _CUT_OFF if cut_off else _UNREADABLE)
    return Judgment(ruling.verdict, reason)
