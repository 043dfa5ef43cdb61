"""Stacks four scores: Fast-DetectGPT, `fused`, and linear models of word and character n-grams.

It reads normalized text only, so layout cannot help it. The parts and their penalties were chosen
by cross-validation within the training pairs.
"""

from collections.abc import Iterator, Sequence
from itertools import compress
from typing import Any

import numpy as np
from numpy.typing import NDArray

from llmdrift.detectors.data.cleaning import clean, normalize
from llmdrift.detectors.data.pairs import Pair, SourceKey, shuffled
from llmdrift.detectors.detector import Detector, Scores
from llmdrift.detectors.engine.context import DetectorContext
from llmdrift.detectors.engine.token_stats import Floats
from llmdrift.detectors.methods import fused
from llmdrift.errors import UsageError

SCORED_SOURCES = 30
"""How many training sources of each domain the scorer reads. The n-grams use all."""
FOLDS = 4
_NGRAMS: Sequence[tuple[dict[str, Any], float]] = (
    ({"token_pattern": r"\w+|[^\w\s]", "ngram_range": (1, 2)}, 5.0),
    ({"analyzer": "char_wb", "ngram_range": (3, 4)}, 0.5),
)
"""How each kind is counted, and its inverse penalty."""
_LEAST_TEXTS = 3
_TRAINING = {"train_pairs": 75}
_TOO_SHORT = "The training texts are too short for stacked. Name another --train-family."

Mask = NDArray[np.bool_]


class _Parts:
    """The texts' features. The first rows are the training pairs: human, machine, human, ..."""

    def __init__(
        self, context: DetectorContext, pairs: Sequence[Pair], texts: Sequence[str]
    ) -> None:
        from scipy import sparse
        from sklearn.feature_extraction.text import TfidfVectorizer

        training = [text for pair in pairs for text in (pair.human, pair.machine)]
        every, self.training_rows = [*training, *texts], len(training)
        sources = _scored_sources(pairs, context.options.seed)
        read = [text for p in pairs if p.source in sources for text in (p.human, p.machine)]
        read = list(dict.fromkeys([*read, *texts]))
        features = dict(zip(read, map(fused.features, context.tokens(read)), strict=True))
        self.known = np.array([features.get(text) is not None for text in every])
        self.scored: Mask = np.array([pair.source in sources for pair in pairs])
        self.scored &= self.known[: self.training_rows].reshape(-1, 2).all(axis=1)
        if len({pair.source for pair in compress(pairs, self.scored)}) < 2:
            raise UsageError(_TOO_SHORT)
        vectors = [vector for text in every if (vector := features.get(text)) is not None]
        self.one_pass = np.zeros((len(every), len(vectors[0])))
        self.one_pass[self.known] = vectors
        least = _LEAST_TEXTS if len(pairs) > 10 * _LEAST_TEXTS else 1
        self.ngrams = []
        for how, inverse_penalty in _NGRAMS:
            counter = TfidfVectorizer(min_df=least, sublinear_tf=True, **how)
            counts = counter.fit_transform(training), counter.transform(texts)
            self.ngrams.append((sparse.vstack(counts, format="csr"), inverse_penalty))

    def scores(self, fitted_on: Mask) -> Floats:
        """Texts × parts, with each part fitted on those training pairs."""
        paired = self.one_pass[: self.training_rows].reshape(len(fitted_on), 2, -1)
        training = paired[fitted_on & self.scored]
        center, weights = fused.standardized_weights(training, fused.INVERSE_PENALTY)
        columns = [self.one_pass[:, fused.CURVATURE], (self.one_pass - center) @ weights]
        humans = 2 * np.flatnonzero(fitted_on)
        for counts, inverse_penalty in self.ngrams:
            gaps = counts[humans + 1] - counts[humans]
            columns.append(counts @ fused.pairwise_weights(gaps, inverse_penalty))
        return np.stack(columns, axis=1)


def _scored_sources(pairs: Sequence[Pair], seed: int) -> set[SourceKey]:
    by_domain: dict[str, dict[SourceKey, None]] = {}
    for pair in shuffled(pairs, seed):
        by_domain.setdefault(pair.domain, {})[pair.source] = None
    return {source for sources in by_domain.values() for source in list(sources)[-SCORED_SOURCES:]}


def _held_out(pairs: Sequence[Pair], scored: Mask) -> Iterator[Mask]:
    """Folds by source text, and by domain, which keeps the n-grams from being overrated."""
    order = sorted(range(len(pairs)), key=lambda at: not scored[at])
    sources = dict.fromkeys(pairs[at].source for at in order)
    numbers = {source: at for at, source in enumerate(sources)}
    for groups in ([numbers[p.source] % FOLDS for p in pairs], [p.domain for p in pairs]):
        for group in dict.fromkeys(groups):
            held = np.array([member == group for member in groups])
            if (scored & held).any() and (scored & ~held).any():
                yield held


def score(context: DetectorContext, texts: Sequence[str]) -> Scores:
    pairs, plain = clean(context.training), list(map(normalize, texts))
    if not pairs:
        raise UsageError(_TOO_SHORT)
    parts = _Parts(context, pairs, plain)
    out_of_fold = [
        parts.scores(~held)[: parts.training_rows].reshape(len(pairs), 2, -1)[held & parts.scored]
        for held in _held_out(pairs, parts.scored)
    ]
    _, weights = fused.standardized_weights(np.concatenate(out_of_fold), inverse_penalty=1)
    stacked = parts.scores(np.ones(len(pairs), bool)) @ weights
    stacked -= stacked[: parts.training_rows][parts.scored.repeat(2)].mean()
    context.truncated.update(t for t, p in zip(texts, plain, strict=True) if p in context.truncated)
    results = zip(stacked[parts.training_rows :], parts.known[parts.training_rows :], strict=True)
    return [float(value) if known else None for value, known in results]


DETECTOR = Detector(
    "fast-detectgpt, fused and the text's own n-grams, stacked. Trained here on base versions.",
    score,
    uses=("scorer", "max_tokens", "seed"),
    presets={"laptop": _TRAINING, "paper": _TRAINING},
    trains=lambda _: True,
)
