import os
import warnings
from functools import cache

import pytest

from llmdrift.execution import Case, Judge, Problem, make_limits
from llmdrift.execution.sandbox import SandboxError


@cache
def _judge_or_reason(name):
    # Only an engine that was named for the tests is used, never the machine's own by default.
    if name == "docker" and not os.environ.get("DOCKER_HOST"):
        return "set DOCKER_HOST, or source .ci/docker-engine"
    try:
        return Judge(name, workers=1)
    except SandboxError as error:
        return str(error)


def _require(name):
    found = _judge_or_reason(name)
    if not isinstance(found, str):
        return found
    # An engine that CI did start must work, and so must bubblewrap.
    promised = os.environ.get("LLMDRIFT_SANDBOX_BASE" if name == "docker" else "CI")
    if promised and os.environ.get("CI"):
        pytest.fail(found)
    warnings.warn(f"THE {name.upper()} TESTS ARE SKIPPED: {found}", stacklevel=1)
    return pytest.skip(f"NO {name.upper()} SANDBOX: {found}")


@pytest.fixture(params=["docker", "bubblewrap"])
def judge(request):
    """One worker, so that a test's replies follow each other in one sandbox."""
    return _require(request.param)


@pytest.fixture
def bubblewrap():
    return _require("bubblewrap")


@pytest.fixture
def docker_judge():
    return _require("docker")


@pytest.fixture
def no_engine(monkeypatch, tmp_path):
    monkeypatch.setenv("DOCKER_HOST", f"unix://{tmp_path}/none.sock")


@pytest.fixture
def no_sandbox(no_engine, monkeypatch, tmp_path):
    monkeypatch.setenv("PATH", str(tmp_path))


@pytest.fixture
def run(judge, monkeypatch):
    """`run(BODY, ..., expected=1, cpu_seconds=1)`: the verdict on each body of a function."""

    def verdicts(*bodies, expected=1, **limits):
        monkeypatch.setattr(judge, "limits", make_limits(limits))
        problem = Problem("f", [Case([], expected)])
        codes = ["import os\ndef f():\n    " + body.replace("\n", "\n    ") for body in bodies]
        return judge.run([(problem, code) for code in codes])

    return verdicts
