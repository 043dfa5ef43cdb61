import os
import signal
import socket
from functools import cache
from importlib.util import find_spec
from pathlib import Path

import pytest
from hypothesis import HealthCheck, settings

from support.cli import invoke

settings.register_profile(
    "quick",
    max_examples=60,
    derandomize=True,
    deadline=None,
    database=None,
    suppress_health_check=[HealthCheck.function_scoped_fixture, HealthCheck.too_slow],
)
settings.load_profile("quick")

# A shell's background job ignores Ctrl-C, and the commands that tests interrupt would inherit that.
signal.signal(signal.SIGINT, signal.default_int_handler)

# Nothing in a test may reach a real provider or engine, or use the developer's keys.
for provider in ("OPENAI", "ANTHROPIC", "GEMINI"):
    for name in (f"{provider}_API_KEY", f"{provider}_BASE_URL"):
        os.environ.pop(name, None)
os.environ.pop("LLMDRIFT_DEBUG", None)
os.environ.setdefault("DOCKER_HOST", "unix:///nonexistent/docker.sock")
if mirror := os.environ.get("LLMDRIFT_MIRROR"):
    os.environ["LLMDRIFT_OFFLINE"] = "1"
    if "://" not in mirror:
        os.environ["LLMDRIFT_MIRROR"] = str(Path(mirror).resolve())


@cache
def reachable(host):
    try:
        socket.getaddrinfo(host, 443)
    except OSError:
        return False
    return True


def missing_for(item):
    upstream = item.get_closest_marker("upstream")
    if upstream and not mirror and not reachable("raw.githubusercontent.com"):
        return "needs the studies' data: connect to the internet or set LLMDRIFT_MIRROR"
    if item.get_closest_marker("local"):
        if not find_spec("torch"):
            return "needs the `local` extra"
        if not reachable("huggingface.co"):
            return "needs small models from huggingface.co, which cannot be reached"
    return None


def pytest_runtest_setup(item):
    if reason := missing_for(item):
        (pytest.fail if os.environ.get("CI") else pytest.skip)(reason)


@pytest.fixture(scope="session", autouse=True)
def _session_home(tmp_path_factory):
    """Keeps fixtures of wider scope away from the developer's own store."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("LLMDRIFT_HOME", str(tmp_path_factory.mktemp("session-home")))
        yield


@pytest.fixture(autouse=True)
def home(tmp_path_factory, monkeypatch):
    folder = tmp_path_factory.mktemp("home")
    monkeypatch.setenv("LLMDRIFT_HOME", str(folder))
    return folder


@pytest.fixture
def cli(monkeypatch):
    """Runs the command line in this process: `cli("runs", "--json").json`."""
    monkeypatch.setenv("LLMDRIFT_DEBUG", "1")
    monkeypatch.setenv("COLUMNS", "110")
    return invoke
