"""A reply and its `check(candidate)` in two processes: the test calls the reply through a pipe.

The reply can exit, patch its interpreter or return an object that equals everything. None of that
reaches the test, which gets plain data, and alone reports to the host.
"""

import builtins
import json
import os
import random
from contextlib import suppress
from traceback import walk_tb
from typing import Any, NoReturn

from .protocol import FAILED, MEGABYTE, RETURNED
from .values import packed, unpacked
from .worker import Failure, failure_of, load, send

_RAISED = b"^"
_TEST = "test.py"
_SHOWN = 80


def answer_calls(calls: int, answers: int, job: bytes) -> None:
    """In the reply's process."""
    task = json.loads(job)
    try:
        function = load(task["code"], task["entry_point"], {})
        for line in os.fdopen(calls, "rb"):
            args, keywords = unpacked(json.loads(line[1:]))
            try:
                send(answers, RETURNED, packed([function()(*args, **keywords), args]))
            except MemoryError:
                raise
            except Exception as error:
                kind = next(k for k in type(error).__mro__ if k.__module__ == "builtins")
                send(answers, _RAISED, [kind.__name__, str(error), failure_of(error)[1]])
    except BaseException as error:
        send(answers, FAILED, failure_of(error))


def run_test(calls: int, answers: int, reports: int, output_mb: int, job: bytes) -> None:
    """In the test's process."""
    task = json.loads(job)
    candidate, names = _Candidate(calls, answers, reports, output_mb), dict[str, Any]()
    random.seed(0)
    try:
        exec(task["stub"], names)  # the test may use the prompt's helpers
        names[task["entry_point"]] = candidate
        exec(compile(task["test"], _TEST, "exec", dont_inherit=True), names)
        names["check"](candidate)
    except BaseException as error:
        candidate.end(*_explained(error, candidate, task["test"]))
    if not candidate.called:
        candidate.end("error", "the test never calls the candidate")
    send(reports, RETURNED, True)


class _Candidate:
    def __init__(self, calls: int, answers: int, reports: int, output_mb: int) -> None:
        self._calls, self._reports = calls, reports
        self._answers, self._longest = os.fdopen(answers, "rb"), output_mb * MEGABYTE
        self.called = False
        self.output: Any = None
        self.raised: tuple[BaseException, str] | None = None

    def __call__(self, *args: Any, **keywords: Any) -> Any:
        self.called = True
        request = packed([args, keywords], self._cannot_pass)
        with suppress(BrokenPipeError):  # what it said before it ended is still to be read
            send(self._calls, RETURNED, request)
        mark, said = self._answer()
        if mark == _RAISED:
            self._raise(*said)
        self.output, after = said
        for given, changed in zip(args, after, strict=False):
            _update(given, changed)
        return self.output

    def end(self, verdict: str, message: str) -> NoReturn:
        """No `except` in the test can catch this."""
        send(self._reports, FAILED, failure_of(Failure(verdict, message)))
        os._exit(0)

    def _answer(self) -> tuple[bytes, Any]:
        if not (line := self._answers.readline(self._longest)):
            os._exit(0)  # the supervisor knows how the reply ended
        try:
            mark, said = line[:1], json.loads(line[1:])
            if mark == RETURNED:
                output, after = unpacked(said)
                return mark, (output, list(after))
            if mark == _RAISED:
                name, text, described = map(str, said)
                return mark, (name, text, described)
            verdict, message = map(str, said)
        except Exception:
            verdict, message = "wrong answer", "the output cannot be read"
        return self.end("wrong answer" if verdict == "error" else verdict, message)

    def _raise(self, name: str, text: str, described: str) -> NoReturn:
        """A test may expect a built-in exception."""
        kind = getattr(builtins, name, None)
        # A StopIteration would quietly end a `map` over the test's cases.
        if isinstance(kind, type) and issubclass(kind, Exception) and kind is not StopIteration:
            with suppress(TypeError):
                self.raised = kind(text), described
            if self.raised:
                raise self.raised[0]
        self.end("runtime error", described)

    def _cannot_pass(self, value: Any) -> NoReturn:
        self.end("error", f"the test passes a {type(value).__name__}; only plain data can cross")


def _update(given: Any, changed: Any) -> None:
    """A function may work in place."""
    if type(given) is type(changed) is list:
        given[:] = changed
    elif type(given) is type(changed) and isinstance(given, dict | set):
        given.clear()
        given.update(changed)


def _explained(error: BaseException, candidate: _Candidate, test: str) -> tuple[str, str]:
    if candidate.raised and error is candidate.raised[0]:
        return "runtime error", candidate.raised[1]
    said = f"{type(error).__name__}: {error}"
    if not candidate.called:
        return "error", f"the test failed before it called the candidate: {said}"
    lines = [line for at, line in walk_tb(error.__traceback__) if at.f_code.co_filename == _TEST]
    statement = test.splitlines()[lines[-1] - 1].strip() if lines else said
    return "wrong answer", f"{statement[: 2 * _SHOWN]}, got {candidate.output!r:.{_SHOWN}}"
