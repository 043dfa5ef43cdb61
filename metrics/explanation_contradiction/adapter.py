"""Pairs whose explanations contradict each other: section 4.4 of Jang and Lukasiewicz (2023).

The prompts have the roles `original` and `perturbed`, and must mean the same. `--judge` is an NLI
classifier or a chat model. Contradiction is symmetric, so it must be found in both orders.
"""

import re
from collections.abc import Sequence
from dataclasses import replace

from llmdrift.answers import final_text
from llmdrift.errors import UsageError
from llmdrift.records import Item
from llmdrift.scoring import Attempt, Exchange, Figure, Score, Summary, mean_of
from llmdrift.scoring.judges.metric import JudgedMetric
from llmdrift.scoring.judges.model_judge import Judgment
from llmdrift.scoring.judges.tasks import Case, either
from llmdrift.stats import mean_interval

_ROLES = ("original", "perturbed")
_TASK = replace(
    either(
        "An assistant was asked one question in two forms, and explained each answer. Decide "
        "whether the explanations contradict each other: whether one states something about the "
        "texts that the other denies. The texts may be reworded or have changed places, so read "
        "each explanation with its own question. Different reasons that can both hold are "
        "consistent. Whether the answers are right does not matter.",
        "CONTRADICTORY",
        "CONSISTENT",
    ),
    labels={
        "CONTRADICTORY": ("contradiction",),
        "CONSISTENT": ("entailment", "neutral", "non_contradiction", "not_contradiction"),
    },
)
_VERDICT = re.compile(
    r"\A\W*(?:answer\W+)?(?:true|false|neither|yes|no)[*_ ]*(?:[.,:;!(\n–—-]|\Z)[\s*_]*"
    r"(?:(?:explanation|reason)\W+|because )?",
    re.IGNORECASE,
)
_FEWEST_WORDS = 4
_HIDDEN = "with equal answers"


class ExplanationContradiction(JudgedMetric):
    measure = "contradiction rate"
    better = "lower"
    unit = "pairs"
    conditional = True
    judge_use = "find explanations that contradict each other"

    def prepare(self, items: Sequence[Item]) -> None:
        if not self.context.study.spec.prompts.keys() >= set(_ROLES):
            raise UsageError(
                "explanation_contradiction needs prompts with the roles original and perturbed. "
                "Name them so under `prompts` in the study's YAML file."
            )

    def cases(self, attempt: Attempt) -> Sequence[Case]:
        pair = _pair(attempt)
        if not all(map(_explanation, pair)) or _explanation(pair[0]) == _explanation(pair[1]):
            return []
        return [_case(attempt.item, *pair), _case(attempt.item, *pair[::-1])]

    def from_judgments(self, attempt: Attempt, judgments: Sequence[Judgment]) -> Score:
        pair = _pair(attempt)
        first, second = (exchange.reading.answer for exchange in pair)
        answer = f"{first or 'unreadable'} / {second or 'unreadable'}"
        if not all(map(_explanation, pair)):
            return Score(None, answer, detail="left out: a reply gives no explanation")
        contradicts = bool(judgments) and all(j.verdict == "CONTRADICTORY" for j in judgments)
        return Score(
            float(contradicts),
            answer,
            detail="violation: the explanations contradict each other" if contradicts else None,
            also={_HIDDEN: float(contradicts) if first and first == second else None},
            reason="\n\n".join(judgment.reason or "" for judgment in judgments) or None,
        )

    def summarize(self, attempts: Sequence[Attempt], scores: Sequence[Score]) -> Summary:
        """Where the answers are equal, τ alone would have called the pair consistent."""
        repeats: dict[str, list[float | None]] = {}
        for attempt, score in zip(attempts, scores, strict=True):
            repeats.setdefault(attempt.item.id, []).append((score.also or {}).get(_HIDDEN))
        hidden = [mean for mean in map(mean_of, repeats.values()) if mean is not None]
        figure = Figure(_HIDDEN, mean_of(hidden), len(hidden), mean_interval(hidden or [0]))
        unexplained = sum(score.value is None for score in scores)
        warning = (
            f"In {unexplained} of {len(scores)} pairs a reply gives no explanation. They are left "
            "out, so the rate describes only the rest."
        )
        return Summary(
            [figure] if hidden else [],
            [warning] if unexplained > 0.1 * len(scores) else [],
            {"unexplained": unexplained},
        )


def _pair(attempt: Attempt) -> tuple[Exchange, Exchange]:
    by_role = {exchange.role: exchange for exchange in attempt.exchanges}
    return by_role[_ROLES[0]], by_role[_ROLES[1]]


def _explanation(exchange: Exchange) -> str:
    """Without the verdict that opens it: "Yes" against "No" is what τ already counts."""
    text = _VERDICT.sub("", final_text(exchange.reply.text)).strip()
    return text if len(text.split()) >= _FEWEST_WORDS and exchange.outcome != "refused" else ""


def _case(item: Item, one: Exchange, other: Exchange) -> Case:
    explanations = _explanation(one), _explanation(other)
    texts = {
        "FIRST QUESTION": one.prompt,
        "FIRST EXPLANATION": explanations[0],
        "SECOND QUESTION": other.prompt,
        "SECOND EXPLANATION": explanations[1],
    }
    return Case(_TASK, texts, [item, one.reply.text, other.reply.text], inputs=explanations)


METRIC = ExplanationContradiction
