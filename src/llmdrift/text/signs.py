"""Exact sign tests of many features at once, corrected for their number."""

from typing import NamedTuple

import numpy as np

from llmdrift.text.arrays import Floats, Ints, Keys, run_lengths, run_starts, run_sums
from llmdrift.text.contrasts import Contrasts


class SignTests(NamedTuple):
    """An entry for each feature."""

    key: Keys
    rises: Ints
    """The units in which the candidate has more of it."""
    falls: Ints
    log_p: Floats
    p_adjusted: Floats


def sign_tests(views: list[Contrasts], share: float) -> list[SignTests]:
    """Tests one family of features, which may spend this share of alpha.

    Tarone's (1990) correction is Bonferroni's, but counts only the features that differ in enough
    units to reach the p-value at all. Most phrases are too rare for that.
    """
    counted = [_counted(view) for view in views]
    support = np.concatenate([rises + falls for _, rises, falls in counted])
    at_least = np.append(np.cumsum(np.bincount(support)[::-1])[::-1], 0)
    tests = []
    for key, rises, falls in counted:
        log_p = _log_p(np.minimum(rises, falls), rises + falls)
        needed = np.ceil(1 - log_p / np.log(2) - 1e-6).astype(np.int64)
        rivals = at_least[np.minimum(needed, len(at_least) - 1)]
        adjusted = np.clip(np.exp(log_p) * np.maximum(rivals, 1) / share, 1e-300, 1)
        tests.append(SignTests(key, rises, falls, log_p, adjusted))
    return tests


def _counted(view: Contrasts) -> tuple[Keys, Ints, Ints]:
    starts = run_starts(view.key)
    rises = run_sums((view.value > 0).astype(np.int64), starts)
    return view.key[starts], rises, run_lengths(starts, len(view.key)) - rises


def _log_p(fewer: Ints, total: Ints) -> Floats:
    """Two-sided. A split within two standard deviations of even is no finding, and is given 1."""
    log_p = np.zeros(len(total))
    uneven = np.flatnonzero((total - 2 * fewer) ** 2 >= 4 * total)
    for n in np.unique(total[uneven]):
        k = np.arange(n // 2)
        log_ways = np.append(0.0, np.cumsum(np.log((n - k) / (k + 1))))
        tails = np.logaddexp.accumulate(log_ways) - (n - 1) * np.log(2)
        these = uneven[total[uneven] == n]
        log_p[these] = np.minimum(tails[fewer[these]], 0)
    return log_p
