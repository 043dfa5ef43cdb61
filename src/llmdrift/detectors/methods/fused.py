"""A linear score over the one-pass features, fitted on base versions only.

The features and the penalty were chosen by cross-validation within the training pairs.
"""

from collections.abc import Sequence
from itertools import pairwise
from typing import Any

import numpy as np

from llmdrift.detectors.detector import Detector, Scores
from llmdrift.detectors.engine.context import DetectorContext
from llmdrift.detectors.engine.token_stats import Floats, TokenStats
from llmdrift.detectors.methods.fast_detectgpt import curvature
from llmdrift.detectors.methods.late_stage import stability
from llmdrift.errors import UsageError

INVERSE_PENALTY = 0.003
CURVATURE = 1
"""Where Fast-DetectGPT's score stands among the features."""
_ENTROPY_BANDS = (0, 1, 2.5, 4, 5.5, np.inf)
# Keeps a ratio finite where the model is certain.
_LEAST_VARIANCE = 0.1


def features(stats: TokenStats) -> Floats | None:
    overall, late = curvature(stats), stability(stats)
    if overall is None or late is None:
        return None
    whole, second_half = (_moments(stats, start) for start in (0, len(stats) // 2))
    return np.array([np.log(len(stats)), overall, late, *whole, *second_half, *_shape(stats)])


def _moments(stats: TokenStats, start: int) -> list[float]:
    log_p, rank, entropy = stats.log_p[start:], stats.rank[start:], stats.entropy[start:]
    excess, variance = log_p + entropy, stats.variance[start:]
    standard = excess / np.sqrt(variance + _LEAST_VARIANCE)
    spread = (log_p, np.log(rank), entropy, excess, standard)
    shares = (rank == 1, rank > 10, rank > 100, rank > 1000, entropy < 1, standard < -2)
    averaged = (*spread, *shares, variance, np.abs(np.diff(log_p)))
    return [
        *(float(values.mean()) for values in averaged),
        *(float(values.std()) for values in spread),
    ]


def _shape(stats: TokenStats) -> list[float]:
    """Where the text is likelier than expected: by the model's doubt, and by position."""
    excess, rank, position = stats.log_p + stats.entropy, stats.rank, np.arange(len(stats))
    bands = [(stats.entropy >= a) & (stats.entropy < b) for a, b in pairwise(_ENTROPY_BANDS)]
    parts = [*bands, position >= len(stats) // 4, position >= len(stats) // 2]
    shares = [*bands, (rank > 1) & (rank <= 3), (rank > 3) & (rank <= 30)]
    return [
        *(excess[part].sum() / np.sqrt(stats.variance[part].sum() + 1) for part in parts),
        *(float(share.mean()) for share in shares),
        np.maximum(excess, -4).sum() / np.sqrt(stats.variance.sum()),
        *map(_autocorrelation, (excess, stats.entropy)),
    ]


def _autocorrelation(values: Floats) -> float:
    centered = values - values.mean()
    return float((centered[1:] * centered[:-1]).mean() / (centered.var() + _LEAST_VARIANCE))


def score(context: DetectorContext, texts: Sequence[str]) -> Scores:
    training = [text for pair in context.training for text in (pair.human, pair.machine)]
    vectors = [features(stats) for stats in context.tokens([*training, *texts])]
    both = zip(vectors[0 : len(training) : 2], vectors[1 : len(training) : 2], strict=True)
    pairs = [
        (human, machine) for human, machine in both if human is not None and machine is not None
    ]
    if not pairs:
        raise UsageError("The training texts are too short for fused. Name another --train-family.")
    center, weights = standardized_weights(np.array(pairs), INVERSE_PENALTY)
    scored = vectors[len(training) :]
    return [None if vector is None else float((vector - center) @ weights) for vector in scored]


def pairwise_weights(gaps: Any, inverse_penalty: float) -> Floats:
    """A logistic regression on which text of a pair is the machine's.

    `gaps` has a row for each pair: the machine text's features minus the human text's. What marks
    a topic or a domain is in both texts, and cancels.
    """
    from scipy import sparse
    from sklearn.linear_model import LogisticRegression

    stack = sparse.vstack if sparse.issparse(gaps) else np.vstack
    model = LogisticRegression(C=inverse_penalty, fit_intercept=False, max_iter=1000)
    model.fit(stack([gaps, -gaps]), np.repeat([1, 0], gaps.shape[0]))
    weights: Floats = model.coef_[0]
    return weights


def standardized_weights(pairs: Floats, inverse_penalty: float) -> tuple[Floats, Floats]:
    """`pairs` is pairs × (human, machine) × features. Returns the features' centre and weights."""
    center, spread = pairs.mean(axis=(0, 1)), pairs.std(axis=(0, 1))
    spread[spread < 1e-9] = 1
    return center, pairwise_weights((pairs[:, 1] - pairs[:, 0]) / spread, inverse_penalty) / spread


DETECTOR = Detector(
    "A linear score over the one-pass features, trained here on base versions.",
    score,
    trains=lambda _: True,
)
