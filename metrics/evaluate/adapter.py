"""`--metric evaluate:NAME-OR-FOLDER`: any `evaluate` module, applied to each reply."""

import json
from collections.abc import Iterable, Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import cached_property
from statistics import fmean
from typing import Any, Literal

from pydantic import Field

from llmdrift.answers import final_text
from llmdrift.errors import UsageError
from llmdrift.options import ScoringOptions
from llmdrift.records import Item
from llmdrift.scoring import Attempt, Measure, Score, StudyReader
from llmdrift.scoring.declared import validated
from llmdrift.scoring.own_metric import OwnMetric, OwnSettings
from llmdrift.scoring.row_values import as_list
from llmdrift.studies.template import as_text

from .module import Input, inputs_of, load, numbers_in

# A module says neither which way is better, nor whether one example has a score.
_LOWER_IS_BETTER = {
    *("brier_score", "cer", "character", "charcut", "mae", "mape", "mase", "mse"),
    *("perplexity", "smape", "ter", "toxicity", "wer"),
}
_OF_A_SET = {
    *("f1", "matthews_correlation", "pearsonr", "precision", "r_squared", "recall", "roc_auc"),
    "spearmanr",
}
_PROMPTS = ("prompts", "sources")


class _Settings(OwnSettings):
    config: str | None = None
    compute: dict[str, Any] = Field(default_factory=dict)
    """Keywords of the module's `compute`."""
    use: Literal["reply", "answer"] | None = None
    """Default: the reader's answer with `--reader` or where the module takes numbers."""
    jackknife: bool | None = None
    """For a score that only a whole set has, such as F1."""


class EvaluateModule(OwnMetric):
    declared: _Settings

    def __init__(self, settings: Mapping[str, Any], options: ScoringOptions) -> None:
        super().__init__(settings, options)
        self.title = f"evaluate:{settings.get('target', '')}"
        self.declared = validated(_Settings, settings, f"The metric {self.title}")
        self.measure = self.declared.target.rstrip("/").rpartition("/")[2].removesuffix(".py")
        self.main_key = self.declared.main
        self._results: dict[str, dict[str, float]] = {}

    @cached_property
    def _module(self) -> Any:
        return load(self.declared.target, self.declared.config, self.folder)

    @cached_property
    def _inputs(self) -> dict[str, Input]:
        """The one that takes the reply comes first."""
        inputs = inputs_of(self._module, self.title)
        return dict(sorted(inputs.items(), key=lambda each: each[0] != "predictions"))

    def prepare(self, items: Sequence[Item]) -> None:
        for name in list(self._inputs)[1:]:
            if name == "references" and all(item.reference is None for item in items):
                raise UsageError(f"{self.title} needs references. Add --reference-column COLUMN.")
            if name not in ("references", *_PROMPTS) and not self._column_for(name):
                raise UsageError(f"{self.title} takes `{name}`. Add a column of that name.")

    def undeclared(self, key: str | None) -> Measure:
        lower = not _LOWER_IS_BETTER.isdisjoint((self.measure, key))
        name = self.measure if key in (None, "score") else str(key)
        # Its further keys may be anything, such as a count, so they gate only when declared.
        gates = key == self.main_key or key in self.declared.measures
        return Measure(name, "lower" if lower else "higher", "", None, gates=gates)

    def score(self, attempts: Sequence[Attempt]) -> Iterable[Score]:
        whole = self.declared.jackknife
        if whole or (whole is None and self.measure in _OF_A_SET):
            if 2 * len({each.item.id for each in attempts}) < len(self.context.study.items):
                raise UsageError(
                    f"{self.title} scores a whole set, and got under half of the items. "
                    "Leave out --early-stop, or finish the run."
                )
            self._results = self._pseudovalues([e for e in map(self._example, attempts) if e])
        return super().score(attempts)

    def result(self, attempt: Attempt) -> Any:
        """A module that takes one reference gets each accepted answer, and the best counts."""
        accepted = [attempt.item.reference]
        if self._inputs.get("references") == Input("text", listed=False):
            accepted = as_list(attempt.item.reference)
        variants = (replace(attempt, item=replace(attempt.item, reference=r)) for r in accepted)
        results = [self._numbers(example) for example in map(self._example, variants) if example]
        if len(results) < 2:
            return next(iter(results), None)
        best = min if self.describe().better == "lower" else max
        return best(results, key=lambda numbers: numbers.get(self.main_key or "", 0))

    def _numbers(self, example: str) -> dict[str, float]:
        if example not in self._results:
            self._results[example] = self._compute([example])
        numbers = self._results[example]
        if not numbers:
            raise UsageError(f"{self.title} gives no number to compare. Call it from a py: metric.")
        usual = (self.measure, "score", "f1", *numbers)
        self.main_key = self.main_key or next(key for key in usual if key in numbers)
        # A count of examples says nothing of one reply.
        return {key: value for key, value in numbers.items() if key != "n" or key == self.main_key}

    def _compute(self, examples: Sequence[str]) -> dict[str, float]:
        columns = map(list, zip(*map(json.loads, examples), strict=True))
        inputs = dict(zip(self._inputs, columns, strict=True))
        try:
            result = self._module.compute(**inputs, **self.declared.compute)
        except Exception:
            del self._module  # it would keep the examples that failed
            raise
        return numbers_in(result if isinstance(result, Mapping) else {self.measure: result})

    def _pseudovalues(self, examples: Sequence[str]) -> dict[str, dict[str, float]]:
        """Tukey's jackknife: each example's influence, so that their mean is the set's score."""
        if len(examples) < 2:
            return {}
        without = {}
        try:
            whole = self._compute(examples)
            for at, example in enumerate(examples):
                if example not in without:
                    without[example] = self._compute([*examples[:at], *examples[at + 1 :]])
        except Exception as error:
            raise UsageError(
                f"{self.title} failed: {type(error).__name__}: {error} Its keywords go in a YAML "
                "study, as in `compute: {average: macro}`."
            ) from error
        means = {key: fmean(without[example][key] for example in examples) for key in whole}
        return {
            example: {k: whole[k] + (len(examples) - 1) * (means[k] - rest[k]) for k in whole}
            for example, rest in without.items()
        }

    def _example(self, attempt: Attempt) -> str | None:
        """Its inputs in order, as JSON, which serves as a key. None if one is missing."""
        first, *others = self._inputs
        use = self.declared.use or ("answer" if self.options.reader else "reply")
        read = use == "answer" or self._inputs[first].kind != "text"
        reply = final_text(attempt.exchanges[-1].reply.text)
        values = [self._typed(first, (attempt.answer or "") if read else reply)]
        for name in others:
            given: Any = attempt.exchanges[-1].prompt
            if name == "references":
                given = attempt.expected if read else attempt.item.reference
            elif column := self._column_for(name):
                given = attempt.item.row.get(column)
            values.append(None if given is None else self._typed(name, given))
        if self._inputs[first] == Input("integer", listed=False) and len(values) == 2:
            # An answer outside the classes is a miss. As a third class it would break a binary F1.
            values[0] = int(not values[1]) if values[0] is None else values[0]
        return None if None in values else json.dumps(values)

    def _typed(self, name: str, value: Any) -> Any:
        kind, listed = self._inputs[name]
        values = as_list(value) if listed and name != "predictions" else [value]
        texts = [as_text(each).encode(errors="backslashreplace").decode() for each in values]
        typed = texts if kind == "text" else [self._number_for(each, kind) for each in texts]
        return typed if listed else typed[0]

    def _number_for(self, answer: str, kind: str) -> float | None:
        with suppress(ValueError):
            return int(answer) if kind == "integer" else float(answer)
        return self._classes.get(answer) if kind == "integer" else None

    @cached_property
    def _classes(self) -> dict[str, int]:
        """Labels in words are numbered alphabetically, so `yes` and `true` are the class 1."""
        attempts = StudyReader(self.context.study).attempts({}, 1)
        labels = sorted({attempt.expected for attempt in attempts if attempt.expected})
        return {label: number for number, label in enumerate(labels)}

    def _column_for(self, name: str) -> str | None:
        columns = self.context.study.columns
        return next((each for each in (name, name.removesuffix("s")) if each in columns), None)


METRIC = EvaluateModule
