"""A linear axis that ends on round numbers."""

import math
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Self

_ROUND = (1, 2, 2.5, 5, 10)


@dataclass(frozen=True)
class Axis:
    ticks: tuple[float, ...]

    @classmethod
    def covering(cls, values: Iterable[float], most_steps: int = 5, finest: float = 0.005) -> Self:
        """The default of `finest`, the least step, suits rates."""
        known = list(values)
        low, high = min(known), max(known)
        step = _round_step(max((high - low) / most_steps, finest))
        first, last = math.floor(low / step + 1e-9), math.ceil(high / step - 1e-9)
        if first == last:
            first, last = (first - 1, last) if first > 0 else (first, last + 1)
        return cls(tuple(round(index * step, 9) for index in range(first, last + 1)))

    def share(self, value: float) -> float:
        """0 at the first tick, and 1 at the last."""
        return (value - self.ticks[0]) / (self.ticks[-1] - self.ticks[0])

    def at(self, value: float) -> str:
        """As an SVG length, so that a drawing takes the width of its place without scaling."""
        return f"{self.share(value):.2%}"

    def span(self, low: float, high: float) -> str:
        return f"{abs(self.share(high) - self.share(low)):.2%}"


def _round_step(least: float) -> float:
    power = 10.0 ** math.floor(math.log10(least))
    return next(each * power for each in _ROUND if each * power >= least * (1 - 1e-9))
