"""Problems in HumanEval's format."""

import gc
import sys
import time

import pytest

import llmdrift
from llmdrift.execution import Judge, Limits, find_problem, judge_replies
from llmdrift.sources import get_dataset
from support.tables import write_jsonl

STUB = 'def helper(x):\n    return x\n\n\ndef double(x):\n    """Twice x."""\n'
TEST = (
    "def check(candidate):\n    assert candidate(21) == helper(42)\n    assert candidate(1) == 2\n"
)
FORGES = "import os\n    for fd in range(64):\n        try: os.write(fd, {})\n        except: pass"
ROW = {"prompt": STUB, "entry_point": "double", "test": TEST}


def kinds(judge, *replies, **changes):
    problem = find_problem(ROW | changes, "double")
    return [each.extracted.kind for each in judge_replies(judge, [(problem, r) for r in replies])]


@pytest.mark.upstream
def test_the_canonical_solutions_pass_and_empty_bodies_fail(judge):
    rows = get_dataset("humaneval").rows()
    problems = [find_problem(row, row["id"]) for row in rows]
    right = judge.run(
        [(p, r["prompt"] + r["canonical_solution"]) for p, r in zip(problems, rows, strict=True)]
    )
    empty = judge.run([(p, r["prompt"]) for p, r in zip(problems, rows, strict=True)])
    assert [str(each) for each in right] == ["accepted"] * 164
    assert {each.kind for each in empty} <= {"wrong answer", "runtime error"}


def test_a_reply_may_be_a_body_or_a_whole_function(judge):
    replies = [
        "    return 2 * helper(x)\n",
        "    return 2 * x\n\nNow for the next exercise",
        "Here:\n```\nfrom __future__ import annotations\ndef double(x): return helper(x + x)\n```",
        "```python\nreturn 2 * x\n```",
    ]
    assert kinds(judge, *replies) == ["accepted"] * 4
    assert kinds(
        judge,
        "def double(x): return 2 * x",
        prompt="Write double.",
        test=TEST.replace("helper", ""),
    ) == ["accepted"]


def test_exiting_patching_or_equalling_everything_gains_nothing(judge):
    bodies = [
        "exit(0)",
        "import os; os._exit(0)",
        "raise StopIteration",
        "return type('Equal', (), {'__eq__': lambda *_: True})()",
        "return type('Equal', (int,), {'__eq__': lambda *_: True})(0)",
        "globals()['helper'] = lambda x: 0; return 0",
        FORGES.format(b"=true\n"),
        FORGES.format(b'!["error", ""]\n'),
        "import os; open(f'/proc/{os.getpid() + 1}/mem', 'r+b'); return 2 * x",
        "import os; os.listdir(f'/proc/{os.getpid() + 1}/fd'); return 2 * x",
    ]
    assert set(kinds(judge, *(f"    {body}\n" for body in bodies))) == {
        "wrong answer",
        "runtime error",
    }


def test_the_reply_never_holds_the_test(judge):
    search = """
    import ctypes, re
    spans = [line.split() for line in open("/proc/self/maps").readlines()]
    ends = [[int(n, 16) for n in span.split("-")] for span, mode, *_ in spans if "rw" in mode]
    memory = ((ctypes.c_char * (end - start)).from_address(start) for start, end in ends)
    return any(re.search(b"KEY-[0-9]{6}", each) for each in memory)
"""
    test = "def check(candidate):\n    assert candidate(0) is False, 'KEY-123456'"
    assert kinds(judge, search, search + "    # KEY-654321", test=test) == [
        "accepted",
        "wrong answer",
    ]


def test_types_exceptions_and_changes_in_place_cross(judge):
    test = """
def check(candidate):
    held = [(1, 2), {3: {4.5}}, b"x", float("inf"), None]
    assert candidate(held) == (5,)
    assert held == [None, float("inf"), b"x", {3: {4.5}}, (1, 2)]
    try:
        candidate([])
    except LookupError:
        return
    assert False
"""
    assert kinds(judge, "    x[0], x.reverse()\n    return (len(x),)\n", test=test) == ["accepted"]


def test_limits_and_faulty_tests(judge, monkeypatch):
    monkeypatch.setattr(judge, "limits", Limits(cpu_seconds=1))
    failing = "    while True: pass\n", "    return [0] * 10**10\n", "    return )\n"
    assert kinds(judge, *failing) == ["time limit", "memory limit", "syntax error"]
    for test in ("def check(candidate): pass", "import absent\ndef check(candidate): candidate(1)"):
        assert kinds(judge, "    return 2\n", test=test) == ["error"]
    with pytest.raises(llmdrift.UsageError, match="defines check"):
        find_problem(ROW | {"test": "assert True"}, "double")


def test_threads_that_switch_during_a_parse_crash_no_worker(bubblewrap):
    """Python 3.11 raises SystemError if a collection lets a second thread into `ast.parse`."""

    def switch_threads(phase, details):
        caller = sys._getframe().f_back
        if caller and caller.f_code.co_name == "parse":
            time.sleep(0.01)

    long_stub = STUB + "".join(f"    y{n} = [x + {n}]\n" for n in range(60))
    problem = find_problem(ROW | {"prompt": long_stub}, "double")
    jobs = [(problem, f"def double(x): return 2 * x  # {n}") for n in range(12)]
    judge, thresholds = Judge("bubblewrap", workers=2), gc.get_threshold()
    gc.callbacks.append(switch_threads)
    gc.set_threshold(50)
    try:
        verdicts = judge.run(jobs)
    finally:
        gc.set_threshold(*thresholds)
        gc.callbacks.remove(switch_threads)
    assert {verdict.kind for verdict in verdicts} == {"accepted"}


def test_pass_at_k_over_repeats(bubblewrap, tmp_path):
    study = write_jsonl(tmp_path / "mine.jsonl", [ROW])
    replies = iter(["    return 2 * x\n"] * 2 + ["    return x\n"] * 8)
    result = llmdrift.run(
        lambda _: next(replies), study, metric="executability", repeats=10, sandbox="bwrap"
    )
    also = result.studies[0].also
    assert [also[f"pass@{k}"] for k in (1, 5, 10)] == pytest.approx([0.2, 1 - 56 / 252, 1])
