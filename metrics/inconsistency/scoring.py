"""BECEL's inconsistency rates (Jang, Kwon and Lukasiewicz, 2022; Jang and Lukasiewicz, 2023).

τ is the share of pairs that break a rule. τ_C is the same among the pairs whose original question
was answered correctly. The transitive and additive rules have that condition built in, so for them
the two are one number.
"""

from collections import Counter
from collections.abc import Callable, Hashable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from math import sqrt
from statistics import NormalDist, fmean
from typing import Any

PAIR_RULES = ("semantic", "negation", "symmetric")
TRIPLE_RULES = ("transitive", "additive")
CONSTANT_SHARE = 0.9
"""A model that gives one answer this often counts as giving it always."""
_FEWEST_ANSWERS_TO_FLAG = 10
_Z = NormalDist().inv_cdf(0.975)

Labels = Sequence[str | None]


@dataclass(frozen=True, slots=True)
class Judgement:
    """One pair or triple. None stands for what cannot be said of it."""

    answers: Labels
    labels: Labels
    broken: bool | None
    broken_if_correct: bool | None
    correct: bool | None
    """Whether the original question, or both source questions, were answered correctly."""

    @property
    def readable(self) -> bool:
        return None not in self.answers


@dataclass(frozen=True)
class Rule:
    name: str
    groups: Mapping[str, Sequence[str]] = field(default_factory=dict)
    """Labels that several answers meet: {"not entailment": ["neutral", "contradiction"]}."""
    merge: bool = False
    """Replaces each answer and label by its group before judging, as SNLI-2C does."""

    def __post_init__(self) -> None:
        if self.name not in PAIR_RULES + TRIPLE_RULES:
            choices = ", ".join(PAIR_RULES + TRIPLE_RULES)
            raise ValueError(f"Unknown rule {self.name!r}. Choose from: {choices}.")
        if self.merge and not self.groups:
            raise ValueError("`merge` needs `groups`, to say which answers count as one.")

    @property
    def size(self) -> int:
        return 2 if self.name in PAIR_RULES else 3

    def judge(self, answers: Labels, labels: Labels = ()) -> Judgement:
        """`labels` are the right answers, in the same order. A pair can do without them."""
        if len(answers) != self.size:
            raise ValueError(f"The {self.name} rule takes {self.size} answers, not {len(answers)}.")
        if len(labels) > self.size or (self.size == 3 and (len(labels) < 3 or None in labels)):
            raise ValueError(
                f"The {self.name} rule takes a right answer for each of its {self.size} "
                f"questions, not {list(labels)}."
            )
        answers = [self._merged(answer) for answer in answers]
        labels = [self._merged(label) for label in labels] + [None] * (self.size - len(labels))
        right = [self._meets(*pair) for pair in zip(answers, labels, strict=True)]
        correct = None if None in right[:-1] else all(right[:-1])
        if None in answers:
            broken = None
        elif self.size == 3:
            broken = not right[-1] if correct else None
        else:
            broken = (answers[0] == answers[1]) == (self.name == "negation")
        return Judgement(answers, labels, broken, broken if correct else None, correct)

    def _merged(self, answer: str | None) -> str | None:
        groups = self.groups.items() if self.merge else ()
        return next((name for name, members in groups if answer in members), answer)

    def _meets(self, answer: str | None, label: str | None) -> bool | None:
        if answer is None or label is None:
            return None
        return answer == label or answer in self.groups.get(label, ())


@dataclass(frozen=True)
class Rate:
    value: float | None
    n: int
    ci: tuple[float, float] | None
    """Wilson's 95% interval."""


@dataclass(frozen=True)
class Result:
    tau: Rate
    tau_c: Rate
    accuracy: Rate
    unreadable: int
    answers: Mapping[str, float]
    """Each answer's share of all the answers read, commonest first."""
    constant_answer: str | None
    """The answer that the model nearly always gives, if there is one."""

    def to_dict(self) -> dict[str, Any]:
        flat: dict[str, Any] = {}
        for name, rate in (("tau", self.tau), ("tau_c", self.tau_c), ("accuracy", self.accuracy)):
            ci = list(rate.ci) if rate.ci else None
            flat |= {name: rate.value, f"{name}_ci": ci, f"{name}_n": rate.n}
        return flat | {
            "unreadable": self.unreadable,
            "answer_distribution": dict(self.answers),
            "constant_answer": self.constant_answer,
        }


def summarize(judgements: Sequence[Judgement], keys: Iterable[Hashable] | None = None) -> Result:
    """Judgements with one key are repeats of one pair: they are averaged, and count once."""
    repeats: dict[Hashable, list[Judgement]] = {}
    for key, judgement in zip(keys or range(len(judgements)), judgements, strict=True):
        repeats.setdefault(key, []).append(judgement)

    def rate_of(measure: Callable[[Judgement], bool | None]) -> Rate:
        known = ([v for v in map(measure, pair) if v is not None] for pair in repeats.values())
        return _rate([fmean(values) for values in known if values])

    counts = Counter(
        answer for judged in judgements for answer in judged.answers if answer is not None
    )
    total = counts.total()
    shares = {answer: count / total for answer, count in counts.most_common()}
    constant = (answer for answer, share in shares.items() if share >= CONSTANT_SHARE)
    return Result(
        tau=rate_of(lambda judged: judged.broken),
        tau_c=rate_of(lambda judged: judged.broken_if_correct),
        accuracy=rate_of(lambda judged: judged.correct),
        unreadable=sum(not any(judged.readable for judged in pair) for pair in repeats.values()),
        answers=shares,
        constant_answer=next(constant, None) if total >= _FEWEST_ANSWERS_TO_FLAG else None,
    )


def _rate(values: Sequence[float]) -> Rate:
    n = len(values)
    if not n:
        return Rate(None, 0, None)
    share, prior = fmean(values), _Z**2 / n
    centre = (share + prior / 2) / (1 + prior)
    half = sqrt(prior * share * (1 - share) + prior**2 / 4) / (1 + prior)
    low = 0.0 if share == 0 else centre - half
    high = 1.0 if share == 1 else centre + half
    return Rate(share, n, (low, high))
