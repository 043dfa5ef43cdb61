"""`evaluate` module: did the scores change between two models, on the same items?"""

import math
from collections.abc import Iterable, Mapping, Set
from numbers import Real
from typing import Any

import datasets
import evaluate

from llmdrift.stats.paired import compare

_DESCRIPTION = "A paired test, interval and verdict for two models' scores on the same items."
_INPUTS = """
Args:
    baseline: the first model's score on each item.
    candidate: the second model's scores, in the same order.
    margin: differences within it are `equivalent`. Default 0.03.
    alpha: the rate of false alarms. Default 0.05.
    better: `higher` (default), `lower` or `neither`.
    seed: seeds the permutation test.
Returns:
    n, baseline, candidate, delta, ci, p_value, test, regressed, improved, detectable, verdict.
"""


def _score(value: Any, where: str) -> float:
    number = value.item() if getattr(value, "ndim", None) == 0 else value
    if not isinstance(number, Real) or not math.isfinite(number):
        raise ValueError(
            f"{where} must be a finite number, True or False, not {value!r:.60}. "
            "Leave out the pairs that failed."
        )
    return float(number)


def _scores(values: Any, name: str) -> list[float]:
    if isinstance(values, str | bytes | Mapping | Set) or not isinstance(values, Iterable):
        raise ValueError(f"`{name}` must be a list with one score for each item.")
    return [_score(each, f"{name}[{at}]") for at, each in enumerate(values)]


class Drift(evaluate.Metric):  # type: ignore[misc]
    def _info(self) -> Any:
        score = datasets.Value("float64")
        return evaluate.MetricInfo(
            description=_DESCRIPTION,
            citation="",
            inputs_description=_INPUTS,
            features=datasets.Features({"baseline": score, "candidate": score}),
        )

    def add(self, *, baseline: Any = None, candidate: Any = None) -> None:
        """Adds one item."""
        self.add_batch(baseline=[baseline], candidate=[candidate])

    def add_batch(self, *, baseline: Any = None, candidate: Any = None) -> None:
        """Adds items. They are checked here, before `datasets` can coerce them."""
        before, after = _scores(baseline, "baseline"), _scores(candidate, "candidate")
        if not 0 < len(before) == len(after):
            raise ValueError(
                f"Got {len(before)} baseline and {len(after)} candidate scores. "
                "Give one of each for every item, and at least one item."
            )
        super().add_batch(baseline=before, candidate=after)

    def _compute(self, baseline: list[float], candidate: list[float], **options: Any) -> Any:
        return compare(baseline, candidate, **options)
