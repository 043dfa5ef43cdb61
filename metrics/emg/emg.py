"""EvoBench's Evolving Model Generalization, as an `evaluate` module."""

from collections.abc import Mapping, Sequence
from typing import Any, ClassVar

import datasets
import evaluate

from llmdrift.hub.checked_metric import CheckedMetric, number

from .scoring import emg

_CITATION = """\
@misc{yu2025evobench,
  title={{EvoBench}: Towards Real-world {LLM}-Generated Text Detection Benchmarking for Evolving
         Large Language Models},
  author={Yu, Xiao and Yu, Yi and Liu, Dongrui and Chen, Kejiang and Zhang, Weiming and
          Yu, Nenghai and Shao, Jing},
  year={2025}
}
"""
_INPUTS = """
Args:
    aurocs (or predictions): a detector's AUROC on each version of a model, as fractions.
    base: the position of the base version. Default: 0.
    regularizer, scale: the paper's lambda and gamma. Default: 1 and 100.
Returns:
    emg, mean_change and volatility.
"""


class Emg(CheckedMetric):
    aliases: ClassVar[Mapping[str, str]] = {"predictions": "aurocs"}

    def _info(self) -> Any:
        return evaluate.MetricInfo(
            description="How a detector's AUROC moves across the versions of a model.",
            citation=_CITATION,
            inputs_description=_INPUTS,
            features=datasets.Features({"aurocs": datasets.Value("float64")}),
        )

    def _checked(self, column: str, value: Any) -> float:
        if isinstance(value, bool) or not 0 <= number(value) <= 1:
            raise ValueError("must be a fraction from 0 to 1, such as 0.85")
        return float(value)

    def _compute(
        self, aurocs: Sequence[float], base: int = 0, **constants: float
    ) -> dict[str, float]:
        return emg(aurocs, base, **constants)
