import json
import time

import pytest
from hypothesis import given
from hypothesis import strategies as st

from llmdrift.errors import UsageError
from llmdrift.execution import Case, Judge, Problem, find_problem, make_limits
from llmdrift.execution.problems import same
from llmdrift.execution.verdicts import Grader

ADD = Problem("Solution.add", [Case([1, 2], 3), Case({"a": 2, "b": 2}, 4), Case([5, 5], 10)])
JSON = st.recursive(
    st.none() | st.booleans() | st.integers() | st.floats() | st.text(max_size=4),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(st.text(max_size=2), inner),
    max_leaves=6,
)


def method(body):
    return f"class Solution(object):\n    def add(self, a, b):\n        {body}"


def test_each_verdict_names_its_cause(judge):
    expected = {
        method("return a + b"): "accepted",
        method("return 3"): 'wrong answer: case 2 of 3: input {"a": 2, "b": 2}, expected 4, got 3',
        method("while a == 5: pass"): "wrong answer: case 1 of 3",
        method("return object()"): "wrong answer: case 1 of 3: returned a object",
        method(
            "return a + b if a < 5 else [][0]"
        ): "runtime error: case 3 of 3: line 3: IndexError",
        method("return self.add(a, b)"): "runtime error: case 1 of 3: line 3: RecursionError",
        method("import ctypes; ctypes.string_at(0)"): "runtime error: case 1 of 3: crashed",
        method("raise ValueError('\\x1b[2J\\ud800')"): "runtime error: case 1 of 3: line 3: "
        "ValueError: \\x1b[2J\\ud800",
        method("print a"): "syntax error: line 3",
        "```python\n" + method("return a + b"): "syntax error: line 1",
        "x = '\0'": "syntax error",
        "x = '\ud800'": "syntax error",
        "(" * 10_000: "syntax error",
        "": "runtime error: case 1 of 3: the code does not define Solution",
    }
    verdicts = judge.run([(ADD, code) for code in expected])
    for verdict, start in zip(verdicts, expected.values(), strict=True):
        assert str(verdict).startswith(start)


def test_a_pre_imported_function_is_not_a_solution(bubblewrap):
    (verdict,) = bubblewrap.run([(Problem("add", [Case([1, 2], 3)]), "pass")])
    assert "does not define add" in verdict.detail


def test_leetcodes_imports_and_python_2_names_are_there(run):
    true = [
        "reduce(operator.add, xrange(4)) == long(6) and cmp(1, 2) == -1",
        "isinstance(unicode('a') + unichr(98), basestring) and sys.maxint > 2**31",
        "dict(Counter('aa').iteritems()) == {'a': 2} and {1: 2}.has_key(1)",
        "list(defaultdict(int, a=1).itervalues()) == [1] and next({1: 2}.iterkeys()) == 1",
        "string.lowercase[0] == 'a' and list(itertools.izip('a', 'b')) == [('a', 'b')]",
        "__import__('fractions').gcd(4, 6) == gcd(4, 6) == math.gcd(4, 6) == 2",
        "bisect.bisect([1], 1) == bisect_left([1], 2) and heapq.heappop is heappop",
        "pow(2, 3, 5) == 3 and inf > 0 and List[int] is not None and bool(re.match('a', 'a'))",
        "(lambda down: down(down, 20000))(lambda down, n: n == 0 or down(down, n - 1))",
        "len(str(10**5000)) == 5001 and __name__ != '__main__'",
    ]
    verdicts = run(*(f"return {each}" for each in true), expected=True)
    assert [str(each) for each in verdicts] == ["accepted"] * len(true)


def test_any_sequence_counts_as_a_list(run):
    forms = ["(2, 1)", "map(int, '21')", "range(2, 0, -1)", "deque([2, 1])", "{2: 0, 1: 0}.keys()"]
    assert all(each.accepted for each in run(*(f"return {f}" for f in forms), expected=[2, 1]))


@pytest.mark.parametrize(
    ("expected", "output", "equal"),
    [
        (2, 2.0, True),
        (0.3, 0.1 + 0.2, True),
        (0.3, 0.301, False),
        (10**17, 10**17 + 1, False),
        (1.0, 10**400, False),
        (1, True, False),
        ([False], [0], False),
        ("1", 1, False),
        ([1, 2], [2, 1], False),
        ([1], [1, 1], False),
        ({"a": 1}, {"a": 1, "b": 2}, False),
    ],
)
def test_equality(expected, output, equal):
    assert same(expected, output) is equal


@given(st.lists(JSON, min_size=1, max_size=4), st.integers(1, 30))
def test_right_outputs_are_accepted_however_the_stream_is_cut(values, step):
    grader = Grader(Problem("f", [Case([], value) for value in values]))
    stream = b"".join(b"=%s\n" % json.dumps(value).encode() for value in values)
    for at in range(0, len(stream), step):
        assert grader.verdict is None
        grader.feed(stream[at : at + step])
    assert grader.verdict.accepted


@given(st.sampled_from([b"=", b"!", b""]), st.binary() | JSON.map(lambda v: json.dumps(v).encode()))
def test_no_other_report_is_accepted_or_an_error(mark, body):
    grader = Grader(Problem("f", [Case([], "a long answer")]))
    grader.feed(mark + body + b"\n")
    assert grader.verdict.kind not in ("accepted", "error")


def test_several_right_answers():
    def accepts(spec, output):
        problem = find_problem({"entry_point": "f", **spec}, "p")
        return problem.accepts(problem.cases[0], output)

    either = {"cases": [{"args": [], "any_of": [1, 2]}]}
    assert [accepts(either, output) for output in (1, 2, 3)] == [True, True, False]
    unordered = {"cases": [{"args": [], "expected": [1, 1, 2]}], "any_order": True}
    outputs = ([2, 1, 1], [2.0, 1, 1], [2, 2, 1], [1, 2])
    assert [accepts(unordered, output) for output in outputs] == [True, True, False, False]


@pytest.mark.parametrize(
    ("checker", "kind"),
    [(lambda args, expected, output: len(output), "wrong answer"), (lambda *_: 1 / 0, "error")],
)
def test_a_broken_checker_is_not_the_replys_fault(checker, kind):
    grader = Grader(Problem("f", [Case([], [1])], checker))
    grader.feed(b"=null\n")
    assert grader.verdict.kind == kind


def test_a_checker_need_not_be_thread_safe(bubblewrap):
    inside = []

    def checker(args, expected, output):
        inside.append(output)
        time.sleep(0.05)
        alone = len(inside) == 1
        inside.pop()
        return alone

    jobs = [(Problem("f", [Case([], 1)], checker), "def f(): return 1")] * 8
    assert all(verdict.accepted for verdict in Judge("bubblewrap", workers=2).run(jobs))


@pytest.mark.parametrize(
    ("spec", "message"),
    [
        ("two-sum", "not a built-in problem"),
        ("{oops", "not JSON"),
        ({"cases": [{"args": [], "expected": 1}]}, "'entry_point' must name"),
        ({"entry_point": "f", "cases": []}, "at least one case"),
        ({"entry_point": "f", "cases": [[1, 2]]}, "case 1 is not an object"),
        ({"entry_point": "f", "cases": [{"args": 1, "expected": 1}]}, "needs 'args'"),
        ({"entry_point": "f", "cases": [{"args": []}]}, "needs 'expected'"),
        ({"entry_point": "f", "cases": [{"args": [], "expect": 1}]}, "Did you mean 'expected'"),
    ],
)
def test_a_bad_problem_is_refused(spec, message):
    with pytest.raises(UsageError, match=f"Problem mine: .*{message}"):
        find_problem(spec, "mine")


@pytest.mark.parametrize(
    "limits", [{"cpu": 1}, {"cpu_seconds": 0.5}, {"memory_mb": 1}, {"wall_seconds": "long"}]
)
def test_a_bad_limit_is_refused(limits):
    with pytest.raises(UsageError, match=next(iter(limits))):
        make_limits(limits)
