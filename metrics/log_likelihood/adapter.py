"""Multiple choice by the likelihood of each option, as lm-evaluation-harness scores it."""

import math
from collections.abc import Iterable, Sequence

from llmdrift.scoring import Attempt, Measure, Metric, Score
from llmdrift.studies.choices import continuations_of, right_options

NORMALISED = "accuracy_norm"
PROBABILITY = "probability"
_NOT_SCORED = Score(
    None,
    outcome="error",
    detail="the reply holds no log-likelihoods: run the model with --metric log-likelihood",
)


class LogLikelihood(Metric):
    measure = "accuracy"
    scores_text = False

    def describe_also(self, name: str) -> Measure:
        """The probability moves before any answer flips, so it shares in the verdict."""
        return Measure(name, gates=name == PROBABILITY)

    def score(self, attempts: Sequence[Attempt]) -> Iterable[Score]:
        return map(self._score, attempts)

    def _score(self, attempt: Attempt) -> Score:
        spec = self.context.study.spec
        options = continuations_of(spec, attempt.item.row)
        values = (attempt.exchanges[-1].reply.extra or {}).get("log_likelihoods")
        if not values or len(values) != len(options):
            return _NOT_SCORED
        right = right_options(spec, attempt.item.row)
        per_character = [value / len(option) for value, option in zip(values, options, strict=True)]
        chosen, normalised = (scores.index(max(scores)) for scores in (values, per_character))
        weights = [math.exp(value - values[chosen]) for value in values]
        probability = sum(weights[at] for at in right) / sum(weights)
        also = {NORMALISED: float(normalised in right), PROBABILITY: probability}
        return Score(float(chosen in right), options[chosen].strip(), "ok", also=also)


METRIC = LogLikelihood
