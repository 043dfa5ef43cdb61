"""Judges programs and replies, many at once, on a few long-lived sandboxes."""

import hashlib
import os
from collections import deque
from collections.abc import Callable, Hashable, Sequence
from concurrent.futures import ThreadPoolExecutor, wait
from contextlib import closing
from dataclasses import dataclass

from llmdrift.answers import make_reader
from llmdrift.execution.backends import choose_sandbox
from llmdrift.execution.examples import without_examples
from llmdrift.execution.problems import Problem
from llmdrift.execution.sandbox import Limits
from llmdrift.execution.session import Session
from llmdrift.execution.verdicts import Verdict
from llmdrift.terminal import progress

Job = tuple[Problem, str]

_MOST_WORKERS = 8
_JOBS_WORTH_A_WORKER = 4
_WAKE_SECONDS = 0.2

_remembered: dict[Hashable, Verdict] = {}

_NO_CODE = Verdict("syntax error", "the reply holds no code")


class Judge:
    """Raises a SandboxError at once if there is no sandbox. Between calls, nothing runs."""

    def __init__(
        self, sandbox: str = "auto", limits: Limits | None = None, workers: int | None = None
    ) -> None:
        self.backend = choose_sandbox(sandbox)
        self.limits = limits or Limits()
        self.workers = workers or min(_cores(), _MOST_WORKERS)

    def verdicts(self, jobs: Sequence[Job]) -> list[Verdict]:
        """Like `run`, but a program is judged once in the life of this process."""
        keys = [self._key(job) for job in jobs]
        new = {key: job for key, job in zip(keys, jobs, strict=True) if key not in _remembered}
        judged = dict(zip(new, self.run(list(new.values())), strict=True))
        _remembered.update(
            {key: verdict for key, verdict in judged.items() if verdict.kind != "error"}
        )
        return [judged.get(key) or _remembered[key] for key in keys]

    def run(self, jobs: Sequence[Job]) -> list[Verdict]:
        """One verdict for each problem and program, in order."""
        if not jobs:
            return []
        workers = min(self.workers, 1 + len(jobs) // _JOBS_WORTH_A_WORKER)
        sessions = [Session(self.backend, self.limits) for _ in range(workers)]
        waiting = deque(enumerate(jobs))
        verdicts: dict[int, Verdict] = {}
        with ThreadPoolExecutor(workers) as pool, progress("Running code", len(jobs)) as advance:

            def done(index: int, verdict: Verdict) -> None:
                verdicts[index] = verdict
                advance(1)

            try:
                for work in [pool.submit(_work, session, waiting, done) for session in sessions]:
                    # An endless wait would miss a Ctrl-C that the system gave to another thread.
                    while wait([work], _WAKE_SECONDS).not_done:
                        pass
                    work.result()
            except BaseException:  # Ctrl-C too: leaving the pool then waits for the clean-up
                waiting.clear()
                for session in sessions:
                    session.abort()
                raise
        return [verdicts[index] for index in range(len(jobs))]

    def _key(self, job: Job) -> Hashable:
        problem, code = job
        digest = hashlib.sha256(code.encode(errors="surrogatepass")).digest()
        return self.backend.name, self.limits, problem.identity, digest


def _work(
    session: Session, waiting: deque[tuple[int, Job]], done: Callable[[int, Verdict], None]
) -> None:
    with closing(session):
        while True:
            try:
                index, job = waiting.popleft()
            except IndexError:
                return
            done(index, session.verdict(*job))


def _cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


@dataclass(frozen=True, slots=True)
class Judged:
    as_sent: Verdict
    extracted: Verdict

    @property
    def failure(self) -> Verdict | None:
        """If the sandbox failed on either, neither counts: both rates are of the same replies."""
        verdicts = self.extracted, self.as_sent
        return next((verdict for verdict in verdicts if verdict.kind == "error"), None)


def judge_replies(judge: Judge, replies: Sequence[tuple[Problem, str]]) -> list[Judged]:
    """Judges each reply twice: exactly as it was sent, and after its code is extracted."""
    reader = make_reader("code")
    codes = [(p, _extracted(p, reply, reader.read(reply).answer)) for p, reply in replies]
    sent = [(p, p.check.as_sent(reply) if p.check else reply) for p, reply in replies]
    verdicts = judge.verdicts([*sent, *((problem, code) for problem, code in codes if code)])
    of_codes = iter(verdicts[len(replies) :])
    extracted = [next(of_codes) if code else _NO_CODE for _, code in codes]
    # A program that is right as it stands needs no extracting.
    judged = [
        Judged(as_sent, as_sent if as_sent.accepted else other)
        for as_sent, other in zip(verdicts, extracted, strict=False)
    ]
    # An example of use may fail, or wait for input, after a function that is right.
    failed = {
        at: (problem, bare)
        for at, (problem, code) in enumerate(codes)
        if code
        and not judged[at].extracted.accepted
        and (bare := without_examples(code, problem.entry_point)) != code.rstrip()
    }
    for at, verdict in zip(failed, judge.verdicts(list(failed.values())), strict=True):
        judged[at] = Judged(judged[at].as_sent, verdict)
    return judged


def _extracted(problem: Problem, reply: str, code: str | None) -> str | None:
    return problem.check.extracted(reply, code, problem.entry_point) if problem.check else code
