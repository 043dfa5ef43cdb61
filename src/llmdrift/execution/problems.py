"""A problem and its cases. A reply's process gets only the entry point and the inputs."""

import hashlib
import json
import math
import threading
from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import cache, cached_property
from typing import Any

from llmdrift.errors import UsageError, suggest
from llmdrift.execution.checked import CheckFunction
from llmdrift.sources import all_datasets

Checker = Callable[[Any, Any, Any], bool]
"""Takes a case's `args`, its `expected`, and the output. It runs on the host, on JSON values."""

# The judge's threads take turns: a user's checker need not be thread-safe, and `ast` is not.
_CHECKER_LOCK = threading.Lock()
_TOLERANCE = 1e-6
_CASE_KEYS = ("args", "expected", "any_of")
_CASE_SHAPE = 'Write each case as {"args": [1, 2], "expected": 3}.'


@dataclass(frozen=True, slots=True)
class Case:
    args: Sequence[Any] | Mapping[str, Any]
    expected: Any
    alternatives: Sequence[Any] = ()


@dataclass(frozen=True, eq=False)
class Problem:
    entry_point: str
    """`function`, or `Class.method`, which is called on a new instance for each case."""
    cases: Sequence[Case]
    checker: Checker | None = None
    any_order: bool = False
    check: CheckFunction | None = None
    """It judges in place of `cases`, in a process of its own."""

    @cached_property
    def inputs(self) -> bytes:
        """A line of JSON for each case."""
        return "\n".join(json.dumps(c.args, separators=(",", ":")) for c in self.cases).encode()

    @cached_property
    def identity(self) -> tuple[bytes, Checker | None]:
        """Equal for problems that judge alike."""
        answers = [(case.expected, case.alternatives) for case in self.cases]
        rest = json.dumps([self.entry_point, self.any_order, answers, repr(self.check)]).encode()
        return hashlib.sha256(rest + self.inputs).digest(), self.checker

    def accepts(self, case: Case, output: Any) -> bool:
        if self.checker:
            with _CHECKER_LOCK:
                return bool(self.checker(case.args, case.expected, output))
        equal = _same_in_any_order if self.any_order else same
        return any(equal(right, output) for right in (case.expected, *case.alternatives))


def same(expected: Any, output: Any) -> bool:
    """Equality of JSON values: 2.0 is 2, but true is not 1. An expected float has a tolerance."""
    if isinstance(expected, list):
        if not isinstance(output, list) or len(output) != len(expected):
            return False
        return all(map(same, expected, output))
    if isinstance(expected, dict):
        if not isinstance(output, dict) or output.keys() != expected.keys():
            return False
        return all(same(value, output[key]) for key, value in expected.items())
    if isinstance(expected, float) and type(output) in (int, float):
        return _close(expected, output)
    return bool(expected == output) and isinstance(expected, bool) == isinstance(output, bool)


def _close(expected: float, output: float) -> bool:
    try:
        both_nan = math.isnan(expected) and math.isnan(output)
        return both_nan or math.isclose(expected, output, rel_tol=_TOLERANCE, abs_tol=_TOLERANCE)
    except OverflowError:
        return False


def _same_in_any_order(expected: Any, output: Any) -> bool:
    if not (isinstance(expected, list) and isinstance(output, list)):
        return same(expected, output)
    if len(expected) != len(output):
        return False
    if Counter(map(repr, expected)) == Counter(map(repr, output)):
        return True
    unmatched = list(output)
    for wanted in expected:
        at = next((at for at, value in enumerate(unmatched) if same(wanted, value)), None)
        if at is None:
            return False
        del unmatched[at]
    return True


def find_problem(
    given: str | Mapping[str, Any], name: str, checker: Checker | None = None
) -> Problem:
    """Takes the id of a built-in problem, or a user's own problem, which may be JSON text.

    That has an `entry_point`, `cases` (a list, or it as JSON), and perhaps `any_order`. Or it is
    in HumanEval's format: an `entry_point`, a `test`, and perhaps a `prompt` to continue.
    """
    try:
        if isinstance(given, str) and not given.lstrip().startswith("{"):
            return _built_in(given)
        spec = _as_json(given, "it") if isinstance(given, str) else given
        if spec.get("test") and not spec.get("cases"):
            check = CheckFunction.of(spec["test"], spec.get("prompt"), _entry_point(spec))
            return Problem(_entry_point(spec), (), check=check)
        any_order = str(spec.get("any_order")).lower() in ("true", "1", "yes")
        return Problem(_entry_point(spec), _cases(spec.get("cases")), checker, any_order)
    except UsageError as error:
        raise UsageError(f"Problem {name}: {error}") from None


@cache
def _declared() -> dict[str, Callable[[], Problem]]:
    with_problems = (dataset.problems for dataset in all_datasets().values() if dataset.problems)
    return {key: build for problems in with_problems for key, build in problems().items()}


def _built_in(problem_id: str) -> Problem:
    for known, build in _declared().items():
        if problem_id in (known, *known.split("-", 1)):
            return build()
    raise UsageError(
        f"it has no 'cases', and '{problem_id:.60}' is not a built-in problem's id, such as "
        f"'{next(iter(_declared()))}'. Give it an 'entry_point' and 'cases'. {_CASE_SHAPE}"
    )


def _as_json(given: Any, what: str) -> Any:
    try:
        # The round trip turns tuples into lists, as the trip to the sandbox does.
        return json.loads(given if isinstance(given, str) else json.dumps(given))
    except (TypeError, ValueError) as error:
        raise UsageError(f"{what} is not JSON ({error}). {_CASE_SHAPE}") from None


def _entry_point(spec: Mapping[str, Any]) -> str:
    given = spec.get("entry_point")
    if not isinstance(given, str) or not all(map(str.isidentifier, given.split(".", 1))):
        raise UsageError(
            "'entry_point' must name a function, such as 'add', or a method, such as "
            f"'Solution.add', not {given!r}."
        )
    return given


def _cases(given: Any) -> list[Case]:
    cases = _as_json(given, "'cases'")
    if not isinstance(cases, list) or not cases:
        raise UsageError(f"'cases' must be a list of at least one case. {_CASE_SHAPE}")
    return [_case(case, number) for number, case in enumerate(cases, 1)]


def _case(given: Any, number: int) -> Case:
    if not isinstance(given, dict):
        raise UsageError(f"case {number} is not an object. {_CASE_SHAPE}")
    for key in given.keys() - _CASE_KEYS:
        raise UsageError(f"case {number} has the unknown key '{key}'. {suggest(key, _CASE_KEYS)}")
    if not isinstance(given.get("args"), list | dict):
        raise UsageError(f"case {number} needs 'args', a list of arguments. {_CASE_SHAPE}")
    right = given.get("any_of")
    if right is None:
        right = [given["expected"]] if "expected" in given else []
    if not isinstance(right, list) or not right:
        raise UsageError(f"case {number} needs 'expected', or a list as 'any_of'. {_CASE_SHAPE}")
    return Case(given["args"], right[0], right[1:])
