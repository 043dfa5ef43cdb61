"""A logistic regression on which text of a pair is the machine's.

What marks a topic or a domain is in both texts, so it cancels.
"""

from typing import Any

import numpy as np

from llmdrift.models.local.token_stats import Floats


def pairwise_weights(gaps: Any, inverse_penalty: float) -> Floats:
    """`gaps` has a row for each pair: the machine text's features minus the human text's."""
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
