"""Judges a reply twice: exactly as it was sent, and after its code is extracted."""

from collections.abc import Sequence
from dataclasses import dataclass

from llmdrift.answers import make_reader
from llmdrift.execution.judge import Judge
from llmdrift.execution.problems import Problem
from llmdrift.execution.verdicts import Verdict

_NO_CODE = Verdict("syntax error", "the reply holds no code")


@dataclass(frozen=True, slots=True)
class Judged:
    as_sent: Verdict
    extracted: Verdict

    @property
    def failure(self) -> Verdict | None:
        """If the sandbox failed on either, neither counts: both rates are of the same replies."""
        return next((each for each in (self.extracted, self.as_sent) if each.kind == "error"), None)


def judge_replies(judge: Judge, replies: Sequence[tuple[Problem, str]]) -> list[Judged]:
    reader = make_reader("code")
    codes = [(p, _extracted(p, reply, reader.read(reply).answer)) for p, reply in replies]
    sent = [(p, p.check.as_sent(reply) if p.check else reply) for p, reply in replies]
    verdicts = judge.verdicts([*sent, *((problem, code) for problem, code in codes if code)])
    of_codes = iter(verdicts[len(replies) :])
    extracted = [next(of_codes) if code else _NO_CODE for _, code in codes]
    # A program that is right as it stands needs no extracting.
    return [
        Judged(as_sent, as_sent if as_sent.accepted else other)
        for as_sent, other in zip(verdicts, extracted, strict=False)
    ]


def _extracted(problem: Problem, reply: str, code: str | None) -> str | None:
    return problem.check.extracted(reply, code, problem.entry_point) if problem.check else code
