"""A module's score of a whole set of examples, such as F1. A bootstrap asks for it many times."""

import inspect
import math
import warnings
from collections.abc import Collection, Mapping, Sequence
from typing import Any

from .module import numbers_in

Example = Sequence[Any]
"""The module's inputs in order: the prediction first. That is None if the reply names no class."""


class WholeSet:
    def __init__(
        self,
        module: Any,
        inputs: Sequence[str],
        keywords: Mapping[str, Any],
        classes: Collection[int],
    ) -> None:
        """`classes` are those of the study's references, and empty if it predicts no class."""
        import evaluate

        self._inputs, self._keywords, self._classes = inputs, keywords, classes
        self._name = module.name
        # The stock `compute` only passes its inputs through Arrow, which takes most of the time.
        stock = type(module).compute is evaluate.EvaluationModule.compute
        self._compute = module._compute if stock else module.compute
        self._takes_labels = "labels" in inspect.signature(module._compute).parameters

    def scores(self, examples: Sequence[Example]) -> dict[str, float]:
        columns = dict(zip(self._inputs, map(list, zip(*examples, strict=True)), strict=True))
        inputs = self._with_misses(columns) if self._classes else columns
        with warnings.catch_warnings(action="ignore"):  # such as of a class that a resample lacks
            result = self._compute(**{**inputs, **self._keywords})
        return numbers_in(result if isinstance(result, Mapping) else {self._name: result})

    def score(self, key: str, examples: Sequence[Example]) -> float:
        """NaN where it is undefined, as AUROC is on examples of one class."""
        try:
            score = self.scores(examples).get(key, math.nan)
        except (ArithmeticError, ValueError):
            return math.nan
        return score if math.isfinite(score) else math.nan

    def _with_misses(self, columns: dict[str, list[Any]]) -> dict[str, list[Any]]:
        """A reply that names no class misses the right one, and is no prediction of another."""
        (name, predictions), (_, references) = columns.items()
        classes, outside = self._classes, max(self._classes) + 1
        if len(classes) <= 2 and self._keywords.get("average", "binary") == "binary":
            # A binary score takes no third class, so there a miss is the wrong one.
            wrong = {right: min({*classes} - {right}, default=int(not right)) for right in classes}
            both = zip(predictions, references, strict=True)
            return columns | {name: [p if p in classes else wrong[right] for p, right in both]}
        filled = [outside if prediction is None else prediction for prediction in predictions]
        labels = sorted({*filled, *references}.intersection(classes))
        return columns | {name: filled} | ({"labels": labels} if self._takes_labels else {})
