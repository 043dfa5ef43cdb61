"""Evolving Model Generalization: Yu et al., "EvoBench", 2025, equations 1 to 4."""

from collections.abc import Sequence
from numbers import Integral, Real
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

REGULARIZER = 1
SCALE = 100


def emg(
    aurocs: Sequence[float], base: int = 0, regularizer: float = REGULARIZER, scale: float = SCALE
) -> dict[str, float]:
    """`aurocs` holds one fraction for each version, and `base` is the base version's position."""
    values = np.asarray(aurocs, dtype=float)
    if values.ndim != 1 or len(values) < 2:
        raise ValueError("EMG needs the AUROC of a base version and of at least one later version.")
    if not ((values >= 0) & (values <= 1)).all():
        raise ValueError("Each AUROC must be a fraction from 0 to 1: write 0.85, not 85.")
    if isinstance(base, bool) or not isinstance(base, Integral) or not 0 <= base < len(values):
        raise ValueError(f"`base` must be a position from 0 to {len(values) - 1}, not {base!r}.")
    for name, constant in {"regularizer": regularizer, "scale": scale}.items():
        if not isinstance(constant, Real) or not 0 < float(constant) < np.inf:
            raise ValueError(f"`{name}` must be a number above 0, not {constant!r}.")
    changes = np.delete(values, base) - values[base]
    return {name: float(value) for name, value in from_changes(changes, regularizer, scale).items()}


def from_changes(
    changes: ArrayLike, regularizer: float = REGULARIZER, scale: float = SCALE
) -> dict[str, Any]:
    """The first axis runs over the later versions. Any other, such as resamples, is kept."""
    mean, volatility = np.mean(np.asarray(changes), axis=0), np.std(np.asarray(changes), axis=0)
    return {
        "emg": scale * mean / (volatility + regularizer),
        "mean_change": mean,
        "volatility": volatility,
    }
