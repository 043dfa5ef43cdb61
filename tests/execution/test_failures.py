"""A broken sandbox is an error, a missing one a refusal, and nothing is left running."""

import os
import signal
import subprocess
import sys
import time
from contextlib import suppress
from pathlib import Path

import pytest

from llmdrift.execution import Case, Judge, Problem, session
from llmdrift.execution.backends import choose_sandbox
from llmdrift.execution.sandbox import SandboxError

PROBLEM = Problem("f", [Case([], 1)])
FINE = (PROBLEM, "def f(): return 1")
SLEEPS = """
import sys
from llmdrift.execution import *
judge = Judge(sys.argv[1], Limits(wall_seconds=float(sys.argv[2]), files=int(sys.argv[3])), 2)
code = "import time; time.sleep(60)"
print(judge.run([(Problem("f", [Case([], 1)]), code)] * int(sys.argv[4]))[0].kind)
"""


def judges_with(mark):
    """The Python processes of the sandboxes whose limit on files is `mark`."""
    found = []
    for process in Path("/proc").glob("[0-9]*"):
        with suppress(OSError):
            command = (process / "cmdline").read_bytes()
            if f'"files": {mark}}}'.encode() in command and b"--as-pid-1" not in command:
                found.append(int(process.name))
    return found


def wait_for(condition):
    deadline = time.monotonic() + 40
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.1)


def sleeper(judge, wall_seconds, replies):
    mark = 10**7 + os.getpid()
    arguments = map(str, (judge.backend.name, wall_seconds, mark, replies))
    command = [sys.executable, "-c", SLEEPS, *arguments]
    return subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL), mark


@pytest.mark.parametrize("sent", [signal.SIGINT, signal.SIGKILL])
def test_nothing_is_left_after_ctrl_c_or_a_kill(judge, sent):
    process, mark = sleeper(judge, wall_seconds=50, replies=8)
    with process:
        wait_for(lambda: len(judges_with(mark)) >= 3 or process.poll() is not None)
        process.send_signal(sent)
        assert process.wait(30) == -sent
    if sent == signal.SIGKILL:
        wait_for(lambda: not judges_with(mark))
    assert not judges_with(mark)


def test_nothing_is_left_after_a_time_out(judge):
    process, mark = sleeper(judge, wall_seconds=0.3, replies=1)
    assert process.communicate(timeout=60)[0] == b"time limit\n"
    assert not judges_with(mark)
    if judge.backend.name == "docker":
        containers = judge.backend._api.containers(all=True)
        assert not [each for each in containers if str(mark) in each["Command"]]


@pytest.fixture
def break_sandboxes(judge, monkeypatch):
    """Kills the next `count` sandboxes as their first job arrives."""
    start, left = judge.backend.start, [0]

    def doomed(limits):
        sandbox = start(limits)
        if left[0]:
            left[0] -= 1
            write = sandbox.write
            sandbox.write = lambda data: (sandbox.kill(), write(data))
        return sandbox

    monkeypatch.setattr(judge.backend, "start", doomed)
    return lambda count: left.__setitem__(0, count)


def test_one_failure_is_retried_and_two_are_an_error_that_is_not_remembered(judge, break_sandboxes):
    break_sandboxes(1)
    assert judge.run([FINE])[0].accepted
    break_sandboxes(2)
    first, second = (PROBLEM, FINE[1] + "  # first"), (PROBLEM, FINE[1] + "  # second")
    assert [each.kind for each in judge.verdicts([first, second])] == ["error", "accepted"]
    assert judge.verdicts([first])[0].accepted
    break_sandboxes(2)
    assert judge.verdicts([first])[0].accepted


def test_a_judge_that_hangs_is_an_error(judge, monkeypatch):
    held = session.Session(judge.backend, judge.limits)
    held.run(*FINE)
    monkeypatch.setattr(held._sandbox, "write", lambda data: None)
    monkeypatch.setattr(session, "PATIENCE_SECONDS", 0.2 - judge.limits.wall_seconds)
    with pytest.raises(SandboxError, match="hung"):
        held.run(*FINE)


def test_a_sandbox_that_stops_starting_is_given_up_on(bubblewrap, monkeypatch):
    tries = []

    def fails(limits):
        tries.append(1)
        raise SandboxError("gone")

    monkeypatch.setattr(bubblewrap.backend, "start", fails)
    assert {str(each) for each in bubblewrap.run([FINE] * 50)} == {"error: gone"}
    assert len(tries) == 3


def test_with_no_sandbox_the_refusal_says_how_to_get_one(no_sandbox):
    with pytest.raises(SandboxError, match=r"(?s)get-docker.*apt install bubblewrap"):
        Judge()


def test_bubblewrap_is_the_fallback_but_never_replaces_a_named_choice(bubblewrap, no_engine):
    assert choose_sandbox("auto").name == choose_sandbox("bwrap").name == "bubblewrap"
    with pytest.raises(SandboxError, match="docker is not available"):
        choose_sandbox("docker")
    with pytest.raises(ValueError, match="Unknown sandbox 'none'"):
        choose_sandbox("none")


def test_a_bubblewrap_that_cannot_isolate_is_not_used(no_sandbox, tmp_path):
    fake = tmp_path / "bwrap"
    fake.write_text("#!/bin/sh\necho 'bwrap: setting up uid map: Permission denied' >&2; exit 1")
    fake.chmod(0o755)
    with pytest.raises(SandboxError, match=r"uid map: Permission denied.*user namespaces"):
        Judge()
