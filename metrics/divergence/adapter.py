"""KL(baseline ‖ candidate) at each token of the baseline's own replies."""

from collections.abc import Iterable, Sequence
from typing import Any

from llmdrift.decision import Difference
from llmdrift.models import Model
from llmdrift.scoring import Measure, Scored, Summary
from llmdrift.scoring.pair_metric import Candidate, PairMetric, ScorePair

from .models import check_comparable, local

MARGIN_NATS = 0.005
"""Half precision and 8-bit weights stay within it, and a few steps of fine-tuning do not."""


class Divergence(PairMetric):
    measure = "KL divergence"
    better = "lower"
    asks_candidates = False
    _tokenizer: Any = None

    def describe(self) -> Measure:
        return Measure(self.measure, "lower", "nats", None, MARGIN_NATS, distance=True)

    def describe_also(self, name: str) -> Measure:
        if name == "top1_agreement":
            return Measure(name, gates=False)
        return Measure(name, unit="tokens", bounds=None, gates=False)

    def check_models(self, baseline: Model | None, candidates: Sequence[Model | None]) -> None:
        check_comparable(local(baseline), [local(candidate) for candidate in candidates])

    def score_pairs(
        self, baseline: Model | None, candidates: Sequence[Candidate]
    ) -> Iterable[Iterable[ScorePair]]:
        from .measuring import Side, key_of, measure
        from .summary import scores_of

        study = self.context.study
        self._tokenizer = local(baseline).tokenizer
        attempts = {key_of(first): first for side in candidates for first, _ in side.pairs}
        sides = [Side(local(side.model), study) for side in candidates]
        by_candidate = measure(Side(local(baseline), study), sides, list(attempts.values()))
        return [
            [scores_of(measured[key_of(first)]) for first, _ in candidate.pairs]
            for candidate, measured in zip(candidates, by_candidate, strict=True)
        ]

    def summarize_pairs(
        self, pairs: Iterable[tuple[Scored, Scored]], difference: Difference
    ) -> Summary:
        from .summary import summarize

        return summarize([after for _, after in pairs], difference.ci, self._tokenizer)


METRIC = Divergence
