"""Decides a verdict, on the host, from what a worker reported and how it ended."""

import json
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, Literal

from llmdrift.execution.problems import Problem
from llmdrift.execution.sandbox import Limits, SandboxError, protocol
from llmdrift.terminal import excerpt

Kind = Literal[
    "accepted",
    "wrong answer",
    "syntax error",
    "runtime error",
    "time limit",
    "memory limit",
    "error",
]
_REPORTABLE = ("wrong answer", "syntax error", "runtime error", "memory limit")
_SIGKILL = 9  # Linux's number, whatever the host is
_SHOWN = 80


@dataclass(frozen=True, slots=True)
class Verdict:
    kind: Kind
    """`error` is a failure of the sandbox or the checker, and no judgement of the code."""
    detail: str = ""

    @property
    def accepted(self) -> bool:
        return self.kind == "accepted"

    def __str__(self) -> str:
        return f"{self.kind}: {self.detail}" if self.detail else self.kind


class Grader:
    """Checks outputs as they arrive, so that the first failing case decides, as on LeetCode."""

    def __init__(self, problem: Problem) -> None:
        self.verdict: Verdict | None = None
        self._problem = problem
        self._passed = 0
        self._partial = bytearray()

    def feed(self, data: bytes) -> None:
        self._partial += data
        if b"\n" in data:
            *lines, self._partial = self._partial.split(b"\n")
            for line in lines:
                self.verdict = self.verdict or self._grade(line)

    def conclude(self, ending: Mapping[str, Any], limits: Limits) -> Verdict:
        if self.verdict:
            return self.verdict
        cause, status = ending["cause"], ending["status"]
        if cause == "exit" and status == -_SIGKILL:  # a worker can send no signals
            raise SandboxError("the code was killed from outside; is the machine out of memory?")
        exceeded: dict[str, tuple[Kind, str]] = {
            "cpu": ("time limit", f"over {limits.cpu_seconds} s of CPU time"),
            "wall": ("time limit", f"over {limits.wall_seconds:g} s of wall time"),
            "output": ("runtime error", f"over {limits.output_mb} MB of output"),
            "files": ("runtime error", f"over {limits.files} files"),
        }
        return self._failed(*exceeded.get(cause, ("runtime error", _describe_exit(status))))

    def _grade(self, line: bytearray) -> Verdict | None:
        mark = line[:1]
        try:
            value = json.loads(line[1:])
        except (ValueError, RecursionError):
            return self._failed("wrong answer", "the output cannot be read")
        if mark == protocol.RETURNED:
            return Verdict("accepted") if self._problem.check else self._check(value)
        match value:
            case ["error", str(message)] if self._problem.check:  # only the test can say so
                return Verdict("error", excerpt(message, 4 * _SHOWN))
            case [kind, str(message)] if mark == protocol.FAILED and kind in _REPORTABLE:
                message = excerpt(message, 4 * _SHOWN)
                whole = kind == "syntax error"
                return Verdict(kind, message) if whole else self._failed(kind, message)
        return self._failed("wrong answer", "the output cannot be read")

    def _check(self, output: Any) -> Verdict | None:
        case = self._problem.cases[self._passed]
        try:
            right = self._problem.accepts(case, output)
        except Exception as error:
            return self._checker_raised(error)
        if not right:
            shown = f"input {_shown(case.args)}, expected {_shown(case.expected)}"
            return self._failed("wrong answer", f"{shown}, got {_shown(output)}")
        self._passed += 1
        return Verdict("accepted") if self._passed == len(self._problem.cases) else None

    def _checker_raised(self, error: Exception) -> Verdict:
        """An output of the wrong shape is wrong, unless the expected one trips the checker too."""
        case = self._problem.cases[self._passed]
        message = f"the checker raised {type(error).__name__}: {excerpt(str(error), _SHOWN)}"
        try:
            self._problem.accepts(case, case.expected)
        except Exception:
            return self._failed("error", message)
        return self._failed("wrong answer", message)

    def _failed(self, kind: Kind, why: str) -> Verdict:
        if self._problem.check:
            return Verdict(kind, why)
        return Verdict(kind, f"case {self._passed + 1} of {len(self._problem.cases)}: {why}")


def _describe_exit(status: int) -> str:
    if status >= 0:
        return f"exited with status {status} before it returned"
    return f"crashed with signal {-status}"


def _shown(value: Any) -> str:
    try:
        return excerpt(json.dumps(value), _SHOWN)
    except RecursionError:
        return "a deeply nested value"
