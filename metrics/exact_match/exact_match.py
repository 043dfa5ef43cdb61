"""`evaluate` module: the share of answers that equal their reference."""

from typing import Any

import datasets
import evaluate

from llmdrift.hub.checked_metric import CheckedMetric, label

from .scoring import exact_match

_DESCRIPTION = "The share of answers that equal their reference. A missing answer is wrong."
_INPUTS = """
Args:
    predictions: the answer read from each reply, or None where there was none.
    references: the right answers. Both may be texts, or whole numbers such as class ids.
    ignore_case: compare without regard to case. Default False.
Returns:
    exact_match, n, unreadable.
"""


class ExactMatch(CheckedMetric):
    def _info(self) -> Any:
        text = datasets.Value("string")
        return evaluate.MetricInfo(
            description=_DESCRIPTION,
            citation="",
            inputs_description=_INPUTS,
            features=datasets.Features({"predictions": text, "references": text}),
        )

    def _checked(self, column: str, value: Any) -> str | None:
        return None if value is None and column == "predictions" else label(value)

    def _compute(self, predictions: list[str], references: list[str], **options: Any) -> Any:
        return exact_match(predictions, references, **options)
