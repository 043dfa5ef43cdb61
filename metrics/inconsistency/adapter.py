"""Scores a study whose items ask two or three related questions.

A pair's prompts have the roles `original` and `perturbed`, and its reference is the right answer to
the original. A triple's are `first`, `second` and `derived`, with right answers in the columns
`first_label`, `second_label` and `derived_label`.
"""

import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from typing import Any

from llmdrift.errors import UsageError, unknown
from llmdrift.notes import Note, Quote
from llmdrift.options import ScoringOptions
from llmdrift.records import Item
from llmdrift.scoring import Attempt, Figure, Metric, Score, Summary

from .scoring import Judgement, Labels, Rate, Result, Rule, summarize

_SETTINGS = ("rule", "paper_rule", "groups", "merge", "paraphrase_of")
_ROLES = {2: ("original", "perturbed"), 3: ("first", "second", "derived")}
_MANY_LEFT_OUT = 0.1


class Inconsistency(Metric):
    measure = "inconsistency"
    better = "lower"
    unit = "pairs"
    conditional = True

    def __init__(self, settings: Mapping[str, Any], options: ScoringOptions) -> None:
        super().__init__(settings, options)
        self.rule = _rule(settings, paper=options.scoring == "paper")
        self.roles = _ROLES[self.rule.size]
        self.paraphrase_of: str | None = settings.get("paraphrase_of")
        """The column that the prompt with the role `paraphrase` has the model rewrite."""

    def prepare(self, items: Sequence[Item]) -> None:
        needed = [f"{role}_label" for role in self.roles] if self.rule.size == 3 else []
        needed += [self.paraphrase_of] if self.paraphrase_of else []
        for item in items:
            if missing := [column for column in needed if item.row.get(column) in (None, "")]:
                raise UsageError(
                    f"The metric 'inconsistency' needs a value in the column '{missing[0]}', and "
                    f"item {item.id} has none. Add it to the dataset."
                )

    def score(self, attempts: Sequence[Attempt]) -> Iterable[Score]:
        for attempt in attempts:
            self._check(attempt)
            judgement = self._judge(attempt, self.rule)
            also = {"τ_C": judgement.broken_if_correct} if self.rule.size == 2 else {}
            also["accuracy"] = judgement.correct
            yield Score(
                value=_number(judgement.broken),
                answer=_joined(judgement.answers),
                detail=self._explain(attempt, judgement),
                also={name: _number(value) for name, value in also.items()},
            )

    def summarize(self, attempts: Sequence[Attempt], scores: Sequence[Score]) -> Summary:
        keys = [attempt.item.id for attempt in attempts]
        judgements = [self._judge(attempt, self.rule) for attempt in attempts]
        result = summarize(judgements, keys)
        figures = [*self._taus(result), _figure("accuracy", result.accuracy)]
        details = result.to_dict()
        if self.rule.groups and not self.rule.merge and self.rule.size == 2:
            merging = replace(self.rule, merge=True)
            merged = summarize([self._judge(attempt, merging) for attempt in attempts], keys)
            figures += self._taus(merged, " 2C")
            details["merged"] = merged.to_dict()
        read = sum(answer is not None for judged in judgements for answer in judged.answers)
        figures += [
            Figure(Note("answer_share", "answers '{answer}'", answer=Quote(answer)), share, read)
            for answer, share in result.answers.items()
        ]
        warnings = [*_constant(result, judgements), *_unreadable(result, len(set(keys)))]
        if self.paraphrase_of:
            details["copied"] = copied = sum(map(self._copied, attempts))
            if copied:
                template = (
                    "{count} of {total} paraphrases only copy the sentence. They test nothing, "
                    "and are left out of τ_S."
                )
                warnings.append(Note("copied", template, count=copied, total=len(attempts)))
        return Summary(figures, warnings, {"consistency": details})

    def _check(self, attempt: Attempt) -> None:
        replies = {exchange.role: exchange.reply for exchange in attempt.exchanges}
        roles = (*self.roles, "paraphrase") if self.paraphrase_of else self.roles
        if not replies.keys() >= set(roles):
            raise UsageError(
                f"The {self.rule.name} rule needs prompts with the roles {', '.join(roles)}. "
                "Name them so under `prompts` in the study's YAML file."
            )
        if self.paraphrase_of and "class" in (replies["paraphrase"].extra or {}):
            raise UsageError(
                "A classifier cannot write paraphrases. Use a model that generates text, or a "
                "study whose paraphrases are given."
            )

    def _judge(self, attempt: Attempt, rule: Rule) -> Judgement:
        answers = {exchange.role: exchange.reading.answer for exchange in attempt.exchanges}
        labels = [attempt.expected]
        if rule.size == 3:
            labels = [str(attempt.item.row[f"{role}_label"]) for role in self.roles]
        judgement = rule.judge([answers[role] for role in self.roles], labels)
        if self._copied(attempt):
            return replace(judgement, broken=None, broken_if_correct=None)
        return judgement

    def _copied(self, attempt: Attempt) -> bool:
        """A model that hands the sentence back would pass for perfectly consistent."""
        if not self.paraphrase_of or (paraphrase := attempt.answer_to("paraphrase")) is None:
            return False
        return _letters(paraphrase) == _letters(str(attempt.item.row[self.paraphrase_of]))

    def _explain(self, attempt: Attempt, judgement: Judgement) -> str | None:
        if self._copied(attempt):
            return "left out: the paraphrase copies the sentence"
        if not judgement.readable:
            return "left out: an answer could not be read"
        if judgement.broken is None:
            return "left out: a source question was answered wrongly"
        if not judgement.broken:
            return None
        first, last = judgement.answers[0], judgement.answers[-1]
        if self.rule.size == 3:
            return f"violation: '{last}', where '{judgement.labels[-1]}' follows"
        if first == last:
            return f"violation: '{first}' both times"
        return f"violation: '{first}', then '{last}'"

    def _taus(self, result: Result, suffix: str = "") -> list[Figure]:
        tau = _figure(("τ_S" if self.paraphrase_of else "τ") + suffix, result.tau)
        return [tau, _figure(f"τ_C{suffix}", result.tau_c)] if self.rule.size == 2 else [tau]


def _rule(settings: Mapping[str, Any], paper: bool) -> Rule:
    for name in settings:
        if name not in _SETTINGS:
            raise unknown("setting of the metric 'inconsistency':", name, _SETTINGS)
    groups = settings.get("groups", {})
    if not isinstance(groups, dict) or not all(isinstance(g, list) for g in groups.values()):
        raise UsageError("The metric's `groups` must be written {LABEL: [ANSWER, ANSWER]}.")
    try:
        return Rule(
            (paper and settings.get("paper_rule")) or settings.get("rule", ""),
            {str(name): [str(member) for member in members] for name, members in groups.items()},
            bool(settings.get("merge")),
        )
    except ValueError as error:
        raise UsageError(f"The metric 'inconsistency': {error}") from None


def _constant(result: Result, judgements: Sequence[Judgement]) -> Iterable[Note]:
    if (answer := result.constant_answer) is None:
        return
    one_label = {label for pair in judgements for label in pair.labels if label} == {answer}
    meaning = ", so τ reflects that habit and not the model's reasoning."
    if one_label and not any(pair.broken for pair in judgements if set(pair.answers) == {answer}):
        meaning = (
            ". So is every label here: this set alone cannot tell a consistent model from one "
            "that always says that."
        )
    template = "Constant answer: {share:.0%} of the answers are '{answer}'" + meaning
    yield Note("constant_answer", template, share=result.answers[answer], answer=Quote(answer))


def _unreadable(result: Result, pairs: int) -> Iterable[Note]:
    if result.unreadable > _MANY_LEFT_OUT * pairs:
        yield Note(
            "unreadable_pairs",
            "{count} of {pairs} pairs have an answer that could not be read. They count as "
            "neither consistent nor inconsistent, so τ describes only the rest.",
            count=result.unreadable,
            pairs=pairs,
        )


def _joined(answers: Labels) -> str | None:
    return " / ".join(answer or "unreadable" for answer in answers) if any(answers) else None


def _figure(name: str, rate: Rate) -> Figure:
    return Figure(name, rate.value, rate.n, rate.ci)


def _number(value: bool | None) -> float | None:
    return None if value is None else float(value)


def _letters(text: str) -> str:
    return re.sub(r"\W+", "", text.casefold())


METRIC = Inconsistency
