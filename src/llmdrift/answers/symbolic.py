"""Symbolic equality of two expressions, by math-verify.

It runs in a worker process, since SymPy can take for ever on a model's reply, and math-verify's own
time limit works only in the main thread. Run as a script, this file is that worker.
"""

import atexit
import json
import signal
import subprocess
import sys
import threading
from contextlib import suppress
from functools import lru_cache

CPU_SECONDS = 5
"""For one comparison. CPU time, so that a busy machine gives the same scores."""
_WALL_SECONDS = 120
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
        from math_verify import LatexExtractionConfig, parse, verify
    except Exception as error:  # a wrong version of its parser's runtime raises a bare Exception
        print(error, file=results, flush=True)
        return
    print(_READY, file=results, flush=True)
    latex = [LatexExtractionConfig(boxed_match_priority=0)]
    for line in sys.stdin:
        *texts, seconds = json.loads(line)
        if hasattr(signal, "setitimer"):  # its signal ends the process, even inside C code
            signal.setitimer(signal.ITIMER_PROF, seconds)
        reference, answer = (
            parse(rf"\boxed{{{text}}}", latex, "no_fallback", "first_match", parsing_timeout=None)
            for text in texts
        )
        print(verify(reference, answer, timeout_seconds=None), file=results, flush=True)


if __name__ == "__main__":
    _serve()
