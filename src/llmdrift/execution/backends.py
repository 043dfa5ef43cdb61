"""Finds a sandbox that really works. There is no way to run code without one."""

from contextlib import closing
from dataclasses import dataclass

from llmdrift.errors import unknown
from llmdrift.execution.bubblewrap import Bubblewrap
from llmdrift.execution.docker_engine import Docker
from llmdrift.execution.problems import Case, Problem
from llmdrift.execution.sandbox import Backend, Limits, SandboxError
from llmdrift.execution.session import Session
from llmdrift.terminal import note

SANDBOXES: dict[str, type[Backend]] = {"docker": Docker, "bubblewrap": Bubblewrap}
"""In order of preference."""

_ALIASES = {"bwrap": "bubblewrap"}
_TRIAL = Problem("double", [Case([21], 42)]), "def double(x): return 2 * x"


@dataclass(frozen=True)
class Availability:
    name: str
    version: str | None
    """None if it is not installed or not running."""
    problem: str | None
    """Why it cannot be used, with the way out. None if it just ran a trial program."""


def survey() -> list[Availability]:
    return [_try(backend()) for backend in SANDBOXES.values()]


def choose_sandbox(asked: str = "auto") -> Backend:
    asked = _ALIASES.get(asked, asked)
    if asked != "auto" and asked not in SANDBOXES:
        raise unknown("sandbox", asked, ["auto", *SANDBOXES])
    failed: list[Availability] = []
    for name in SANDBOXES if asked == "auto" else [asked]:
        backend = SANDBOXES[name]()
        if (tried := _try(backend)).problem:
            failed.append(tried)
            continue
        for broken in filter(lambda sandbox: sandbox.version, failed):
            note(f"Using {name}, because {broken.name} runs but {broken.problem}")
        return backend
    reasons = "".join(f"\n  {sandbox.name}: {sandbox.problem}" for sandbox in failed)
    which = "none is available" if asked == "auto" else f"{asked} is not available"
    raise SandboxError(
        f"Model-written code runs only in a sandbox, and {which}.{reasons}\n"
        "`llmdrift doctor` shows what works here, and --sandbox picks docker or bubblewrap."
    )


def _try(backend: Backend) -> Availability:
    version = None
    try:
        version = backend.version()
        with closing(Session(backend, Limits())) as session:
            verdict = session.run(*_TRIAL)
    except SandboxError as error:
        return Availability(backend.name, version, str(error))
    problem = None if verdict.accepted else f"a trial program failed: {verdict}"
    return Availability(backend.name, version, problem)
