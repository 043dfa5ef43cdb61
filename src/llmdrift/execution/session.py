"""One worker's sandbox: started when needed, used for reply after reply, replaced when spent."""

import json
import threading
from collections.abc import Iterator
from contextlib import contextmanager

from llmdrift.execution.problems import Problem
from llmdrift.execution.sandbox import Backend, Limits, Sandbox, SandboxError, protocol
from llmdrift.execution.verdicts import Grader, Verdict
from llmdrift.terminal import excerpt

# The judge keeps the wall time itself. This is for when the judge is what hangs.
PATIENCE_SECONDS = 60.0
_TRIES = 2
_FAILED_STARTS_TO_GIVE_UP = 3


class Session:
    def __init__(self, backend: Backend, limits: Limits) -> None:
        self._backend, self._limits = backend, limits
        self._sandbox: Sandbox | None = None
        self._aborted = False
        self._failed_starts = 0
        self._failure = "interrupted"

    def verdict(self, problem: Problem, code: str) -> Verdict:
        """Tries again in a new sandbox if one fails, and gives `error` if that does not help."""
        for _ in range(_TRIES):
            if self._aborted or self._failed_starts >= _FAILED_STARTS_TO_GIVE_UP:
                break
            try:
                return self.run(problem, code)
            except SandboxError as error:
                self._failure = str(error)
        return Verdict("error", self._failure)

    def run(self, problem: Problem, code: str) -> Verdict:
        """Raises a SandboxError if the sandbox fails. The next call then starts a new one."""
        sandbox = self._sandbox or self._open()
        grader, stopped = Grader(problem), False
        with self._guarded(sandbox, self._limits.wall_seconds + PATIENCE_SECONDS):
            sandbox.write(_job(problem, code))
            while not (ending := _next_report(sandbox, grader)):
                if grader.verdict and not stopped:
                    sandbox.write(protocol.STOP)
                    stopped = True
            if not stopped:
                sandbox.write(protocol.STOP)
        if not ending["reusable"]:
            self.close()
        return grader.conclude(ending, self._limits)

    def abort(self) -> None:
        """From any thread: makes `run` fail now, and from now on."""
        self._aborted = True
        if sandbox := self._sandbox:
            sandbox.kill()

    def close(self) -> str:
        sandbox, self._sandbox = self._sandbox, None
        return sandbox.close() if sandbox else ""

    def _open(self) -> Sandbox:
        self._failed_starts += 1
        sandbox = self._sandbox = self._backend.start(self._limits)
        with self._guarded(sandbox, PATIENCE_SECONDS):
            if self._aborted or protocol.read_frame(sandbox.read)[0] != protocol.HELLO:
                raise EOFError
        self._failed_starts = 0
        return sandbox

    @contextmanager
    def _guarded(self, sandbox: Sandbox, seconds: float) -> Iterator[None]:
        watchdog = threading.Timer(seconds, sandbox.kill)
        watchdog.daemon = True
        watchdog.start()
        try:
            yield
        except (OSError, EOFError, ValueError) as error:
            last_words = self.close().strip().splitlines()[-2:]
            reason = excerpt(" ".join(last_words), 400) or "it ended or hung without a word"
            raise SandboxError(f"the sandbox stopped: {reason}") from error
        finally:
            watchdog.cancel()


def _job(problem: Problem, code: str) -> bytes:
    def task(**fields: str) -> bytes:
        return json.dumps({"entry_point": problem.entry_point, **fields}).encode()

    if check := problem.check:
        jobs = task(code=code), task(test=check.source, stub=check.helpers)
        return protocol.NEXT_PAIR + b"".join(protocol.frame(protocol.JOB, job) for job in jobs)
    return protocol.NEXT + protocol.frame(protocol.JOB, task(code=code) + b"\n" + problem.inputs)


def _next_report(sandbox: Sandbox, grader: Grader) -> dict[str, object] | None:
    """Grades the next frame, or returns how the job ended if it was the last."""
    kind, body = protocol.read_frame(sandbox.read)
    if kind == protocol.DATA:
        grader.feed(body)
        return None
    ending: dict[str, object] = json.loads(body)
    return ending
