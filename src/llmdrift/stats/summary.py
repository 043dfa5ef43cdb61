"""One side's figures on one measure."""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike


def summary_of(values: ArrayLike) -> dict[str, Any]:
    """NaN stands for a missing value."""
    known = np.asarray(values, dtype=float)
    known = known[~np.isnan(known)]
    if not len(known):
        return {"n": 0, **dict.fromkeys(("mean", "median", "p95", "total"))}
    median, p95 = np.quantile(known, [0.5, 0.95])
    figures = {"mean": known.mean(), "median": median, "p95": p95, "total": known.sum()}
    return {"n": len(known), **{name: float(value) for name, value in figures.items()}}
