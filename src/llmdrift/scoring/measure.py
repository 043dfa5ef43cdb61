"""What a score means: its direction, its scale, and how small a change may be ignored."""

from collections.abc import Iterable
from dataclasses import dataclass, replace
from typing import Literal

Better = Literal["higher", "lower", "neither"]
Bounds = tuple[float, float]

RATE = "rate"
"""The unit of a share between 0 and 1, which is shown in percent."""


@dataclass(frozen=True)
class Measure:
    """By default a rate. A rating is `Measure("stars", unit="", bounds=(1, 5))`."""

    name: str
    better: Better = "higher"
    unit: str = RATE
    """Such as `seconds`, `tokens` or `nats`. Empty for a plain number."""
    bounds: Bounds | None = (0.0, 1.0)
    margin: float | None = None
    """In the measure's unit. Default: 3% of its range, or of the baseline if it has no bounds."""
    relative: bool = False
    """True if `margin` is a share of the baseline's mean."""
    gates: bool = True
    """False if it is reported, and decides no verdict."""
    distance: bool = False
    """True for a distance between the sides. It always differs from 0, so the margin decides."""

    @property
    def worst(self) -> float | None:
        if self.bounds is None or self.better == "neither":
            return None
        return self.bounds[self.better == "lower"]

    @property
    def best(self) -> float | None:
        if self.bounds is None or self.better == "neither":
            return None
        return self.bounds[self.better == "higher"]

    def fitted_to(self, values: Iterable[float]) -> "Measure":
        """A plain number without bounds is a rate, if it only ever is 0 or 1. NaN is skipped."""
        if self.bounds or self.unit or any(v == v and v not in (0, 1) for v in values):
            return self
        return replace(self, unit=RATE, bounds=(0.0, 1.0))
