"""What the store knows about a run, and about a comparison of runs."""

import secrets
from collections.abc import Mapping
from dataclasses import dataclass, field
from datetime import UTC, datetime
from typing import Any

PULLED = "pulled"
"""The key in a run's options that says which results dataset it came from."""


def new_run_id() -> str:
    return f"{datetime.now(UTC):%Y%m%d}-{secrets.token_hex(4)}"


def _now() -> str:
    return datetime.now(UTC).isoformat(timespec="seconds")


@dataclass(frozen=True)
class RunRecord:
    model: str
    id: str = field(default_factory=new_run_id)
    label: str | None = None
    created: str = field(default_factory=_now)
    repeats: int = 1
    partner: str | None = None
    """The other run of the comparison that made this one."""
    options: Mapping[str, Any] = field(default_factory=dict)
    """The options that were given, under `model` and `scoring`."""
    facts: Mapping[str, Any] = field(default_factory=dict)
    identity: Mapping[str, Any] = field(default_factory=dict)

    @property
    def from_elsewhere(self) -> bool:
        """True for a baseline file or a pulled run, which arrive without being the newest."""
        return not self.options.keys().isdisjoint({"baseline_file", PULLED})


@dataclass(frozen=True)
class RunStudy:
    """One study of a run."""

    id: int
    name: str
    size: int
    digest: str
    """Equal for equal declarations and items."""
    settings: Mapping[str, Any] | None
    """The generation settings and system prompt; None where they are unknown."""


@dataclass(frozen=True)
class DecisionRecord:
    """What `compare` decided on one study."""

    baseline: str
    """`run:ID`, or the MODEL of a side that was not stored."""
    candidate: str
    name: str
    """The study's."""
    command: str
    """Equal for the decisions of one command."""
    verdict: str
    decision: str
    """The evidence and the policy, as JSON. `comparison/stored.py` writes and reads it."""
    id: int | None = None
    parts: tuple[int | None, int | None] = (None, None)
    """The id of each side's `RunStudy`."""
    is_current: bool = True
    """False if a run has gained replies since."""


@dataclass(frozen=True)
class ReplyCount:
    replies: int
    errors: int
    attempts: int
    """Repeats of items that have been asked."""
