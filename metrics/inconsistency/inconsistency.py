"""BECEL's inconsistency rates, as an `evaluate` module."""

from collections.abc import Mapping, Sequence
from typing import Any

import datasets
import evaluate

from llmdrift.hub.checked_metric import CheckedMetric, label, plain

from .scoring import Labels, Rule, summarize

_CITATION = """\
@inproceedings{jang2022becel,
  title={{BECEL}: Benchmark for Consistency Evaluation of Language Models},
  author={Jang, Myeongjun and Kwon, Deuk Sin and Lukasiewicz, Thomas},
  booktitle={COLING},
  year={2022}
}
"""
_INPUTS = """
Args:
    predictions: for each item, its answers: [original, perturbed], or [first, second, derived]
        under the transitive and additive rules. An answer is text or a whole number, or None if
        it could not be read.
    references: for each item, the right answer to its original question, or a list of right
        answers in the order of its predictions. Pairs need them only for tau_c and accuracy.
    rule: semantic, negation, symmetric, transitive or additive. Default: the config name,
        as in evaluate.load(NAME, "negation").
    groups: labels that several answers meet, as {label: [answers]}.
    merge: whether to replace each answer by its group first, as SNLI-2C does.
Returns:
    tau, tau_c and accuracy, each with NAME_ci (Wilson, 95%) and NAME_n; unreadable;
    answer_distribution; constant_answer.
"""


def _labels(value: Any) -> list[str | None]:
    """Empty text, like None, is an answer that could not be read."""
    values = map(plain, value if isinstance(value, list | tuple) else [value])
    return [None if value is None else label(value) or None for value in values]


class Inconsistency(CheckedMetric):
    optional = ("references",)

    def _info(self) -> Any:
        if self.config_name != "default":
            Rule(self.config_name)  # a misspelt rule fails when it is loaded
        labels = datasets.Sequence(datasets.Value("string"))
        return evaluate.MetricInfo(
            description="The share of question pairs whose answers break a rule of logic.",
            citation=_CITATION,
            inputs_description=_INPUTS,
            features=datasets.Features({"predictions": labels, "references": labels}),
        )

    def _checked(self, column: str, value: Any) -> list[str | None]:
        if column == "predictions" and not isinstance(value, list | tuple):
            raise ValueError(
                "must hold an item's answers, so it is a list such as [original, perturbed]"
            )
        return _labels(value)

    def _compute(
        self,
        predictions: Sequence[Labels],
        references: Sequence[Labels | None],
        rule: str | None = None,
        groups: Mapping[Any, Any] | None = None,
        merge: bool = False,
    ) -> dict[str, Any]:
        if merge not in (True, False) or not isinstance(groups or {}, Mapping):
            raise ValueError("`merge` is True or False, and `groups` is {label: [answers]}.")
        try:
            named = {
                label(plain(name)): [member for member in _labels(plain(members)) if member]
                for name, members in (groups or {}).items()
            }
        except ValueError as error:
            raise ValueError(f"Each label in `groups` {error}.") from None
        configured = "" if self.config_name == "default" else self.config_name
        judge = Rule(rule or configured, named, merge).judge
        pairs = zip(predictions, references, strict=True)
        return summarize([judge(answers, labels or ()) for answers, labels in pairs]).to_dict()
