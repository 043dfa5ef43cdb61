"""The parts of a comparison: differences, causes, and each measure's own result."""

from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass, field, fields
from typing import Any, Literal

from llmdrift.comparison.losses import Losses
from llmdrift.scoring import Measure

Verdict = Literal["improved", "regressed", "changed", "equivalent", "inconclusive", "invalid"]
CauseKind = str
"""`format`, `refusal`, `truncation`, `content`, `answer_bias`, `verbosity`, or a metric's own."""


@dataclass(frozen=True)
class Difference:
    """A paired difference: on the whole study, a slice of it, or a further measure."""

    name: str
    n: int
    baseline: float
    candidate: float
    delta: float
    ci: Sequence[float]
    p_value: float
    p_adjusted: float
    test: str
    regressed: int
    improved: int
    detectable: float | None
    column: str | None = None
    """For a slice, the column in which `name` is the value."""
    measure: Measure = field(default=Measure("score"), repr=False)
    """The scale of the figures."""

    @property
    def is_worse(self) -> bool:
        """Where neither way is better, any move counts."""
        better = self.measure.better
        return better == "neither" or (self.delta > 0) == (better == "lower")

    def to_dict(self) -> dict[str, Any]:
        figures = {each.name: getattr(self, each.name) for each in fields(self)}
        return figures | {"measure": self.measure.name}


@dataclass(frozen=True)
class Cause:
    """One reason why a score moved, such as refusals."""

    kind: CauseKind
    summary: str
    delta: float | None = None
    """This cause's part of the difference. None for a flag, which describes and adds nothing."""
    regressed: int = 0
    improved: int = 0
    p_value: float | None = None
    """For a flag: the evidence that the shift is no accident."""


@dataclass(frozen=True)
class Mismatch:
    rate: float
    """The share of items on which the two answers differ."""
    baseline_noise: float | None = None
    """The same between two repeats of the baseline."""
    candidate_noise: float | None = None
    p_value: float | None = None
    """That the mismatch is no more than that noise."""

    @property
    def noise_floor(self) -> float | None:
        known = [n for n in (self.baseline_noise, self.candidate_noise) if n is not None]
        return sum(known) / len(known) if known else None


@dataclass(frozen=True)
class Signal:
    """A test for a change that the score may not show."""

    name: str
    p_value: float
    verdict: Verdict = "changed"
    """What it means if it is significant."""


@dataclass(frozen=True)
class MeasureComparison:
    """One measure on both sides: the study's score, a check, or time, tokens or cost."""

    measure: Measure
    kind: Literal["score", "check", "also", "usage"]
    difference: Difference | None = None
    """None when no item has it on both sides."""
    margin: float = 0.0
    """In the measure's unit."""
    verdict: Verdict = "invalid"
    reason: str | None = None
    """Why the verdict is not the one that the difference alone would give."""
    losses: Losses | None = None
    at_worst: bool = False
    """True if neither side can be told from the worst score."""
    slices: Sequence[Difference] = field(default=(), repr=False)
    sides: Mapping[str, Mapping[str, Any]] = field(default_factory=dict, repr=False)
    """For `baseline` and `candidate`: `n`, `mean`, `median`, `p95` and `total`."""

    @property
    def name(self) -> str:
        return self.measure.name

    def to_dict(self) -> dict[str, Any]:
        unknown = dict.fromkeys(("delta", "ci", "p_value", "p_adjusted"))
        alone = {side: self.sides.get(side, {}).get("mean") for side in ("baseline", "candidate")}
        figures = self.difference.to_dict() if self.difference else {"n": 0, **alone, **unknown}
        return {
            "name": self.name,
            "kind": self.kind,
            "unit": self.measure.unit,
            "better": self.measure.better,
            "gates": self.measure.gates,
            **{key: value for key, value in figures.items() if key not in ("column", "measure")},
            "margin": self.margin,
            "verdict": self.verdict,
            "reason": self.reason,
            "lost": self.losses and asdict(self.losses),
            "sides": dict(self.sides),
        }
