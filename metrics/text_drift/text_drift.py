"""`evaluate` module: did the text change between two models' replies to the same prompts?"""

import json
from numbers import Integral, Real
from typing import Any, ClassVar

import datasets
import evaluate

from llmdrift.hub.checked_metric import CheckedMetric
from llmdrift.text.compare import compare
from llmdrift.text.records import Case

_DESCRIPTION = "An exact paired test of two lists of texts, and a list of how they differ."
_INPUTS = """
Args:
    baseline (or references): the first model's reply to each prompt, or a list of its repeats.
    candidate (or predictions): the second model's, in the same order.
    prompts: optionally, what each item's replies respond to.
    margin: the share of items whose meaning may move in an `equivalent` result. Default 0.03.
    alpha: the rate of false alarms. Default 0.05.
    seed: seeds the permutation test.
Returns:
    verdict, summary, p_value, size, ci, differences, most_moved, and more: see the card.
"""


class TextDrift(CheckedMetric):
    aliases: ClassVar = {"references": "baseline", "predictions": "candidate"}
    optional = ("prompts",)

    def _info(self) -> Any:
        names = ("baseline", "candidate", "prompts")
        return evaluate.MetricInfo(
            description=_DESCRIPTION,
            citation="",
            inputs_description=_INPUTS,
            features=datasets.Features(dict.fromkeys(names, datasets.Value("string"))),
        )

    def _checked(self, column: str, value: Any) -> str:
        """As JSON, which also carries the lone surrogates that Arrow refuses."""
        texts = value if column != "prompts" and isinstance(value, list | tuple) else [value]
        if not texts or not all(isinstance(text, str) for text in texts):
            raise ValueError("must be text (leave out the items that failed)")
        return json.dumps(texts)

    def _compute(
        self,
        baseline: list[str],
        candidate: list[str],
        prompts: list[str | None],
        margin: float = 0.03,
        alpha: float = 0.05,
        seed: int = 0,
    ) -> dict[str, Any]:
        _check_options(margin, alpha, seed)
        cases = [
            Case(str(at), json.loads(prompt)[0] if prompt else "", json.loads(old), json.loads(new))
            for at, (prompt, old, new) in enumerate(zip(prompts, baseline, candidate, strict=True))
        ]
        result = compare(cases, float(alpha), float(margin), int(seed)).to_dict()
        result["most_moved"] = list(map(int, result["most_moved"]))
        for difference in result["differences"]:
            difference["examples"] = list(map(int, difference["examples"]))
        return result


def _check_options(margin: Any, alpha: Any, seed: Any) -> None:
    if not isinstance(alpha, Real) or not 0 < float(alpha) < 1:
        raise ValueError(f"alpha must be a number between 0 and 1, not {alpha!r}.")
    if not isinstance(margin, Real) or not 0 <= float(margin) <= 1:
        raise ValueError(f"margin must be a number from 0 to 1, not {margin!r}.")
    if not isinstance(seed, Integral):
        raise ValueError(f"seed must be a whole number, not {seed!r}.")
