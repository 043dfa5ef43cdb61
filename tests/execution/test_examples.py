"""Example code after a right function does not fail it."""

from pathlib import Path

import pytest

from llmdrift.execution import Case, Problem, find_problem, judge_replies
from support.tables import read_jsonl

CASES = read_jsonl(Path(__file__).parents[1] / "scoring" / "check_cases.jsonl")
TWICE = Problem("g", [Case([2], 4)])
RIGHT = "def g(n):\n    return 2 * n\n"
EXAMPLES = [
    "n = int(input())\nprint(g(n))",
    "assert g(3) == 7",
    "def main():\n    print(g(int(input())))\nmain()",
    "import sys\nn = int(sys.argv[1])\nfor _ in range(n):\n    g(n)",
    "import unittest\nclass T(unittest.TestCase):\n    pass\nunittest.main()",
    "from solution_file import g\nprint(g(1))",
    ">>> g(2)\n4",
    "print(g(",
]


def accepted(judge, replies, problem=TWICE):
    judged = judge_replies(judge, [(problem, reply) for reply in replies])
    return [verdict.extracted.accepted for verdict in judged]


def fenced(code):
    return f"```python\n{code}\n```"


def test_the_reported_cases(bubblewrap):
    replies = [case["replies"][0] for case in CASES if case["kind"] == "code"]
    assert accepted(bubblewrap, replies) == [True] * 4


@pytest.mark.parametrize("function", [RIGHT, RIGHT.replace("2 *", "3 *")])
def test_only_the_function_counts(bubblewrap, function):
    replies = [fenced(function + example) for example in EXAMPLES]
    assert accepted(bubblewrap, replies) == [function == RIGHT] * len(EXAMPLES)


def test_what_the_function_needs_stays(bubblewrap):
    code = "def g(n):\n    return T[n]\nT = []\nfor i in range(9):\n    T.append(2 * i)\n"
    assert accepted(bubblewrap, [fenced(code + EXAMPLES[0])]) == [True]


def test_a_later_version_of_the_function_is_no_example(bubblewrap):
    later = ["def g(n):\n    print(n)", "def g(n):\n    return (", "g = lambda n: 0"]
    assert not any(accepted(bubblewrap, [fenced(RIGHT + version) for version in later]))


def test_a_check_function_gets_the_same(bubblewrap):
    test = "def check(f):\n    assert f(2) == 4"
    problem = find_problem({"entry_point": "g", "prompt": "def g(n):\n", "test": test}, "p")
    assert accepted(bubblewrap, [fenced(RIGHT + EXAMPLES[0])], problem) == [True]


def test_as_sent_the_example_still_fails(bubblewrap):
    [judged] = judge_replies(bubblewrap, [(TWICE, RIGHT + EXAMPLES[0])])
    assert (judged.as_sent.accepted, judged.extracted.accepted) == (False, True)
