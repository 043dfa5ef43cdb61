"""Symbolic equality of two expressions, by math-verify.

It runs in a worker process, since SymPy can take for ever on a model's reply, and math-verify's own
time limit works only in the main thread. Run as a script, this file is that worker.
"""

import atexit
import json
import math
import signal
import subprocess
import sys
import threading
from contextlib import suppress
from dataclasses import replace
from functools import lru_cache
from typing import Any

CPU_SECONDS = 5
"""For one comparison. CPU time, so that a busy machine gives the same scores."""
_WALL_SECONDS = 120
_SMALL = 1e-3
_READY = "ready"


class _Worker:
    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._process: subprocess.Popen[str] | None = None
        atexit.register(self._stop)

    def equal(self, first: str, second: str) -> bool | None:
        with self._lock:
            process = self._process if self._process and self._process.poll() is None else None
            process = process or self._start()
            assert process.stdin and process.stdout
            backstop = threading.Timer(_WALL_SECONDS, process.kill)
            backstop.start()
            said = ""
            try:
                print(json.dumps([first, second, CPU_SECONDS]), file=process.stdin, flush=True)
                said = process.stdout.readline()
            finally:
                backstop.cancel()
                if not said:
                    self._stop()
            return said.strip() == "True" if said else None

    def _start(self) -> "subprocess.Popen[str]":
        from llmdrift.errors import MeasurementError

        self._stop()
        self._process = process = subprocess.Popen(
            [sys.executable, "-P", __file__],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.DEVNULL,
            text=True,
        )
        assert process.stdout
        if (said := process.stdout.readline().strip()) != _READY:
            self._stop()
            raise MeasurementError(
                f"The math reader cannot load math-verify ({said or 'its process ended'}). "
                "Install it with: pip install math-verify"
            )
        return process

    def _stop(self) -> None:
        if process := self._process:
            self._process = None
            process.kill()
            with suppress(OSError):
                process.communicate()


_WORKER = _Worker()


@lru_cache(2**16)
def symbolically_equal(reference: str, answer: str) -> bool | None:
    """Both are LaTeX. None if the time limit was reached."""
    return _WORKER.equal(reference, answer)


def _serve() -> None:
    results, sys.stdout = sys.stdout, sys.stderr
    try:
        import math_verify  # noqa: F401 - loaded before the clock starts
    except Exception as error:  # a wrong version of its parser's runtime raises a bare Exception
        print(error, file=results, flush=True)
        return
    print(_READY, file=results, flush=True)
    for line in sys.stdin:
        reference, answer, seconds = json.loads(line)
        if hasattr(signal, "setitimer"):  # its signal ends the process, even inside C code
            signal.setitimer(signal.ITIMER_PROF, seconds)
        print(_verify(_parse(reference), _parse(answer)), file=results, flush=True)


def _parse(latex: str) -> Any:
    from math_verify import LatexExtractionConfig, parse

    config = LatexExtractionConfig(boxed_match_priority=0)
    # It would take the last letter of 3s or 5h for a unit, and drop it.
    config = replace(config, normalization_config=replace(config.normalization_config, units=False))
    found = parse(rf"\boxed{{{latex}}}", [config], "no_fallback", "first_match", None)
    return found[0] if found else None


def _verify(reference: Any, answer: Any) -> bool:
    from math_verify import verify
    from sympy import Eq

    if reference is None or answer is None:
        return False
    if isinstance(reference, Eq) and isinstance(answer, Eq) and reference.lhs == answer.lhs:
        reference, answer = reference.rhs, answer.rhs
    return bool(verify(reference, answer, timeout_seconds=None)) and not _far_apart(
        reference, answer
    )


def _far_apart(first: Any, second: Any) -> bool:
    """math-verify rounds to six decimals, so that all very small numbers would be equal."""
    try:
        one, other = abs(complex(first)), abs(complex(second))
    except (TypeError, ValueError, OverflowError):
        return False
    return max(one, other) < _SMALL and not math.isclose(one, other, rel_tol=1e-3, abs_tol=1e-100)


if __name__ == "__main__":
    _serve()
