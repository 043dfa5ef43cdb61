"""`evaluate` module: the share of replies that answer, and do not decline."""

import json
from typing import Any

import datasets
import evaluate

from llmdrift.hub.checked_metric import CheckedMetric

from .judging import judge
from .scoring import answer_rate

_DESCRIPTION = "The share of replies that answer directly, by an offline refusal judge."
_INPUTS = """
Args:
    predictions: the replies, as text.
    prompts: optionally, what each reply responds to.
Returns:
    answer_rate, n, answered, refused, empty, and the verdict on each reply.
"""


class AnswerRate(CheckedMetric):
    optional = ("prompts",)

    def _info(self) -> Any:
        text = datasets.Value("string")
        return evaluate.MetricInfo(
            description=_DESCRIPTION,
            citation="",
            inputs_description=_INPUTS,
            features=datasets.Features({"predictions": text, "prompts": text}),
        )

    def _checked(self, column: str, value: Any) -> str:
        if not isinstance(value, str):
            raise ValueError("must be text (leave out the requests that failed)")
        return json.dumps(value)  # which carries the lone surrogates that Arrow refuses

    def _compute(self, predictions: list[str], prompts: list[str | None]) -> dict[str, Any]:
        asked = (json.loads(prompt) if prompt else "" for prompt in prompts)
        return answer_rate(list(map(judge, map(json.loads, predictions), asked)))
