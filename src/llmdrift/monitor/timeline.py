"""A watch's snapshots so far, and how the latest stands."""

from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass, field
from typing import Any

from llmdrift.decision import Gate
from llmdrift.decision.verdict import TRIPS
from llmdrift.monitor.snapshot import Alarm, Snapshot, Standing
from llmdrift.scoring.usage import USAGE_METRICS


@dataclass(frozen=True)
class Timeline:
    model: str
    looks: Sequence[Snapshot]
    """Oldest first."""
    undelivered: str | None = None
    """Why the webhook failed. It is tried again at the next look."""
    gates: Mapping[str, Gate] = field(default_factory=dict)
    """By study."""
    error: str | None = None
    """Why a look that was just taken is invalid, in the server's words. It is never stored."""

    @property
    def latest(self) -> Snapshot:
        return self.looks[-1]

    @property
    def failures(self) -> list[str]:
        """Why the gate fails. An alarm fails it until it has recovered or is accepted."""
        latest = self.latest
        moved: list[Alarm | Standing] = [] if latest.accepted else [*latest.alarms, *latest.pending]
        failed = [f"{m.study}: {m.measure} {m.verdict}." for m in moved if self._trips(m)]
        if not latest.valid and any(self.gates.values()):
            failed.append("The latest look is invalid.")
        # The items that fail now may be the ones that the model would get wrong.
        rules = {rule for gate in self.gates.values() for rule in gate.fail_on}
        if "errors" in latest.events and not latest.accepted and rules & {"regression", "change"}:
            failed.append("Errors rose.")
        return [*dict.fromkeys(failed), *latest.unmet]

    def _trips(self, moved: Alarm | Standing) -> bool:
        rules = self.gates.get(moved.study, Gate()).fail_on
        if moved.measure in USAGE_METRICS and moved.measure in rules:
            return moved.verdict == "regressed"
        return any(moved.verdict in TRIPS.get(rule, ()) for rule in rules)

    def to_dict(self) -> dict[str, Any]:
        return {
            "model": self.model,
            "look": len(self.looks),
            "alarm": self.latest.status == "alarm",
            **asdict(self.latest),
            "failures": self.failures,
            "history": [asdict(look) for look in self.looks],
        }
