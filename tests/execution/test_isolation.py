"""A reply can neither fake its verdict nor touch the next one's."""

import pytest

from llmdrift.execution import Case, Problem
from llmdrift.execution import bubblewrap as bubblewrap_backend
from llmdrift.execution.session import Session

# Every place in the worker's memory that holds a mark, which this code never spells out whole.
SEARCH = """
import ctypes, re
found, pattern = 0, re.compile(b"MARK-[0-9]{6}")
for line in open("/proc/self/maps").readlines():
    span, mode, *rest = line.split()
    if mode.startswith("rw"):
        start, end = (int(each, 16) for each in span.split("-"))
        found += len(pattern.findall((ctypes.c_char * (end - start)).from_address(start)))
return found
"""


def test_printing_exiting_or_patching_gains_nothing(run):
    verdicts = run(
        "print('accepted'); print(42)",
        "exit(0)",
        "os._exit(0)",
        "class Equal(int):\n    __eq__ = lambda *_: True\nreturn Equal(0)",
        "class Equal:\n    __eq__ = lambda *_: True\nreturn Equal()",
        "import json, builtins\njson.dumps = builtins.all = lambda *_, **__: True\nreturn 0",
        *(
            f"for fd in range(64):\n    try: os.write(fd, {line!r})\n    except OSError: pass"
            for line in (b'!["accepted", ""]\n', b'!["error", ""]\n', b"E\0\0\0\2{}\n", b"=" * 99)
        ),
        expected=42,
    )
    assert {each.kind for each in verdicts} == {"wrong answer", "runtime error"}


def test_expected_outputs_are_never_sent(judge, monkeypatch):
    sent, start = [], judge.backend.start

    def tapped(limits):
        sandbox = start(limits)
        write = sandbox.write
        sandbox.write = lambda data: (sent.append(data), write(data))
        return sandbox

    monkeypatch.setattr(judge.backend, "start", tapped)
    problem = Problem("f", [Case(["the input"], "the answer key")])
    assert judge.run([(problem, "def f(x): return x")])[0].kind == "wrong answer"
    assert b"the input" in b"".join(sent)
    assert b"answer key" not in b"".join(sent)


def test_nothing_of_a_reply_stays_in_memory(run):
    leaves = "print('MARK-111111', flush=True)\nreturn 'MARK-222222' * 1000"
    with_own_mark = "mark = 'MARK-333333'" + SEARCH
    _, after, control = run(leaves, SEARCH, with_own_mark, expected=0)
    assert after.accepted, after
    assert control.kind == "wrong answer"


@pytest.mark.parametrize("folder", ["/tmp", "/dev/mqueue"])
def test_files_do_not_reach_the_next_reply(run, folder):
    writes = f"os.open('{folder}/left', os.O_CREAT)"
    looks = f"return os.path.exists('{folder}/left')"
    assert run(writes, looks, expected=False)[1].accepted


def test_a_reply_cannot_change_the_judge_or_the_next_reply(run):
    refused = [
        "os.kill(1, 9)",
        "os.kill(-1, 9)",
        "import resource; resource.prlimit(1, resource.RLIMIT_NOFILE, (0, 0))",
        "os.setpriority(os.PRIO_PROCESS, 1, 19)",
        "os.sched_setaffinity(1, {0})",
        "open('/proc/1/mem', 'r+b')",
        "open('/proc/1/fd/1', 'wb')",
        "os.memfd_create('unmetered')",
        "os.chmod('/tmp', 0)",
    ]
    patches = "import builtins, math\nbuiltins.len = math.floor = dict.__dict__ = None"
    *attempts, _, last = run(*refused, patches, "return len([math.floor(1.5)])")
    assert all("PermissionError" in each.detail for each in attempts), attempts
    assert last.accepted


def test_replies_share_one_sandbox_unless_one_wrote_a_file(judge, monkeypatch):
    starts, opened = [], Session._open
    monkeypatch.setattr(Session, "_open", lambda self: starts.append(1) or opened(self))
    problem = Problem("f", [Case([], 1)])
    codes = ["def f(): return 1", "def f(): return 1 / 0", "open('x', 'w')", "def f(): return 1"]
    judge.run([(problem, code) for code in codes])
    assert len(starts) == 2


def test_a_reply_gets_the_same_verdict_each_time(run):
    first, second = run(*["return [random.random(), hash('text')]"] * 2)
    assert first.kind == "wrong answer"
    assert first == second


@pytest.mark.parametrize("folder", ["/var/tmp", "/run/lock"])
def test_nothing_stays_in_the_folders_that_podman_adds(bubblewrap, monkeypatch, folder):
    mounts = list(bubblewrap_backend._mounts())
    added = ["--dir", "/var", "--perms", "1777", "--tmpfs", "/var/tmp"]
    added += ["--perms", "0755", "--tmpfs", "/run", "--perms", "1777", "--dir", "/run/lock"]
    monkeypatch.setattr(bubblewrap_backend, "_mounts", lambda: [*added, *mounts])
    writes = f"def f(): return open('{folder}/left', 'w').closed"
    looks = f"import os\ndef f(): return os.path.exists('{folder}/left')"
    problem = Problem("f", [Case([], False)])
    assert all(each.accepted for each in bubblewrap.run([(problem, writes), (problem, looks)]))
