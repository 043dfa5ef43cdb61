"""Process 1: forks a worker for each reply, relays what it reports, and always ends it.

Every worker starts as a copy of this process, so nothing of a reply may stay in its memory. The
worker reads the job itself, and its reports pass through one buffer that is wiped after each use.
"""

import gc
import json
import os
import select
import signal
import sys
import time
from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

from . import confine, prelude, remote, worker
from .protocol import (
    DATA,
    END,
    HEADER,
    HELLO,
    MEGABYTE,
    NEXT,
    NEXT_PAIR,
    STOP,
    Limits,
    frame,
    write_all,
)
from .scratch import SCRATCH, Scratch

_FROM_HOST, _TO_HOST = 0, 1
_TICK_SECONDS = 0.05
_HAS_ENDED = os.WEXITED | os.WNOHANG | os.WNOWAIT

_buffer = memoryview(bytearray(1 << 16))
_send = partial(write_all, partial(os.write, _TO_HOST))


def serve(limits: Limits, user: int) -> None:
    """Returns when the host hangs up, and the kernel then ends all that is in the sandbox."""
    names = prelude.prepare()
    program = confine.build_filter()
    confine.confine_supervisor(user)
    os.chdir(SCRATCH)
    gc.freeze()
    scratch = Scratch()
    confined = partial(confine.confine_worker, limits, program)
    _send(frame(HELLO, sys.version.split()[0].encode()))
    while (order := os.read(_FROM_HOST, 1)) in (NEXT, NEXT_PAIR):
        ending = _run_one(order == NEXT_PAIR, limits, names, confined, scratch)
        # A new sandbox is surer than cleaning up after a reply that wrote files.
        reusable = scratch.untouched()
        _send(frame(END, json.dumps({**ending, "reusable": reusable}).encode()))
        if os.read(_FROM_HOST, 1) != STOP or not reusable:
            return


def _run_one(
    with_test: bool,
    limits: Limits,
    names: dict[str, Any],
    confined: Callable[[], None],
    scratch: Scratch,
) -> dict[str, Any]:
    reports, reports_in = os.pipe()
    printed, printed_in = os.pipe()

    def start(work: Callable[[bytes], None], kept: Sequence[int], ready: int) -> int:
        if (pid := os.fork()) == 0:
            worker.main(work, kept, printed_in, confined)
        for pipe in kept:
            os.close(pipe)
        # The worker's first byte says that it has read its job and is confined.
        if not os.read(ready, 1):
            raise SystemExit("A worker could not start.")
        return pid

    if with_test:
        calls, calls_in = os.pipe()
        answers, answers_in = os.pipe()
        test = partial(remote.run_test, calls_in, answers, reports_in, limits.output_mb)
        pids = [
            start(partial(remote.answer_calls, calls, answers_in), [answers_in, calls], answers)
        ]
        pids.append(start(test, [reports_in, calls_in, answers], reports))
    else:
        pids = [start(partial(worker.run_cases, names, reports_in), [reports_in], reports)]
    os.close(printed_in)
    cause = _watch(pids, reports, printed, limits, scratch)
    codes, spent = zip(*map(_ended, pids), strict=True)
    os.close(reports)
    os.close(printed)
    if cause == "exit" and (-signal.SIGXCPU in codes or max(spent) >= limits.cpu_seconds):
        cause = "cpu"
    return {"cause": cause, "status": codes[0]}


def _ended(pid: int) -> tuple[int, float]:
    """Its exit status, and the CPU time that it took."""
    os.kill(pid, signal.SIGKILL)
    _, status, usage = os.wait4(pid, 0)
    return os.waitstatus_to_exitcode(status), usage.ru_utime + usage.ru_stime


def _watch(
    pids: Sequence[int], reports: int, printed: int, limits: Limits, scratch: Scratch
) -> str:
    """Relays the worker's reports until there is a cause to end it."""
    pipes = [reports, printed]
    seconds_left, output_left = limits.wall_seconds, limits.output_mb * MEGABYTE
    while pipes or not all(os.waitid(os.P_PID, pid, _HAS_ENDED) for pid in pids):
        before = time.monotonic()
        ready, _, _ = select.select([_FROM_HOST, *pipes], [], [], _TICK_SECONDS if pipes else 0.002)
        # Waiting for the host, or a pause of the whole sandbox, is not the reply's time.
        seconds_left -= min(time.monotonic() - before, 2 * _TICK_SECONDS)
        if _FROM_HOST in ready:
            return "stopped"
        for pipe in ready:
            size = _drain(pipe, relay=pipe == reports)
            output_left -= size
            if not size:
                pipes.remove(pipe)
        if output_left < 0:
            return "output"
        if scratch.files_made() > limits.files:
            return "files"
        if seconds_left < 0:
            return "wall"
    return "exit"


def _drain(pipe: int, relay: bool) -> int:
    size = os.readv(pipe, [_buffer[HEADER.size :]])
    used = _buffer[: HEADER.size + size]
    if relay and size:
        HEADER.pack_into(used, 0, DATA, size)
        _send(used)
    used[:] = bytes(len(used))
    return size
