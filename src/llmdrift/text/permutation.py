"""The exact test: sides are swapped at random, and the replies should then differ just as much.

Each view gives a kernel two-sample statistic, the squared length of the sum of the paired
differences. Weights depend only on how often a feature differs, never on which way.
"""

import math
from collections.abc import Sequence

import numpy as np

from llmdrift.text.arrays import Floats, Ints, ratio, run_lengths, run_numbers, run_starts, sums
from llmdrift.text.contrasts import Contrasts

MOST_BLOCKS = 256
"""Units are swapped in at most this many blocks. That is still exact, and bounds the work."""

_MOST_FEATURES = 4096
_ENOUGH_TOKENS = 400
_SHARE_OF_OTHERS = 0.05
_ENOUGH_AS_EXTREME = 100
_LEAST_SWAPS = 1_999
_SWAPS_AT_ONCE = 2_000
_MOST_WORK = 1e11  # multiplications


def kernel(view: Contrasts, weights: Floats, standardising: float = 0.5) -> Floats:
    """How much the differences in each two blocks of units agree. Each unit has a weight."""
    starts = run_starts(view.key)
    support = run_lengths(starts, len(view.key))
    commonest = np.argsort(-support, kind="stable")[: min(_MOST_FEATURES, (support > 1).sum())]
    column = np.full(len(starts), -1)
    column[commonest] = np.arange(len(commonest))
    feature = column[run_numbers(starts, len(view.key))]
    kept = np.flatnonzero(feature >= 0)
    feature, unit, values = feature[kept], view.pair[kept], view.value[kept]
    blocks, width = min(len(weights), MOST_BLOCKS), len(commonest)
    values = values * (sums(feature, values**2, width) ** (-standardising / 2))[feature]
    # Each unit's difference gets the length of its weight, so that no outlier drowns the rest.
    values *= ratio(weights, np.sqrt(sums(unit, values**2, len(weights))))[unit]
    table = sums(unit % blocks * width + feature, values, blocks * width).reshape(blocks, width)
    return _standardised(table @ table.T)


def weights_of(tokens: Floats) -> Floats:
    """For units with this many tokens: a longer reply shows more of a model's habits."""
    return np.clip(tokens, 1, _ENOUGH_TOKENS) ** 0.25


def repeat_kernel(view: Contrasts, items: Ints) -> Floats:
    """Agreement among the repeats of one item: it sees a change that is each item's own.

    `items` gives each unit's item. An item's units are adjacent.
    """
    blocks = min(len(items), MOST_BLOCKS)
    values = view.value / sums(view.pair, view.value**2, len(items))[view.pair] ** 0.5
    starts = run_starts(view.key, items[view.pair])
    later = np.repeat(starts + run_lengths(starts, len(values)), run_lengths(starts, len(values)))
    table = np.zeros(blocks * blocks)
    at = np.arange(len(values))
    for step in range(1, MOST_BLOCKS // 8):
        if not len(at := at[at + step < later[at]]):
            break
        cell = view.pair[at] % blocks * blocks + view.pair[at + step] % blocks
        table += sums(cell, values[at] * values[at + step], blocks * blocks)
    half = table.reshape(blocks, blocks)
    return _standardised(half + half.T)


def permutation_p(
    style: Sequence[Floats], others: Sequence[Floats], alpha: float, seed: int
) -> float:
    """Besag and Clifford's (1991) sequential Monte Carlo p-value, fine enough to get below alpha.

    A new model differs a little in every view of style, so those are summed. A fault may show in
    one of the `others` alone, so each of them can also decide by itself.
    """
    kernels = [_standardised(np.sum(style, axis=0)), *others]
    shares = np.array([1, *[_SHARE_OF_OTHERS] * len(others)])[[gram.any() for gram in kernels]]
    if not len(shares):
        return 1.0
    stack = np.array([gram for gram in kernels if gram.any()])
    blocks = stack.shape[1]
    skew = np.maximum([8 * np.vdot(gram @ gram, gram) for gram in stack], 0.01)

    def evidence(signs: Floats) -> Floats:
        # Wilson and Hilferty's cube root puts skewed statistics on one scale. That only weighs
        # them against each other: the p-value is exact whatever they are.
        z = np.einsum("ksb,sb->sk", signs @ stack, signs)
        normal = 6 / skew * (np.cbrt(1 + skew * z / 2) - 1) + skew / 6
        joined: Floats = np.logaddexp.reduce(normal * np.abs(normal) / 2 + np.log(shares), axis=1)
        return joined

    observed = evidence(np.ones((1, blocks)))[0]
    most = max(_LEAST_SWAPS, min(math.ceil(20 / alpha), int(_MOST_WORK / stack.size)))
    rng = np.random.default_rng([seed % 2**64, blocks])
    done = extreme = 0
    while done < most:
        count = min(most - done, _SWAPS_AT_ONCE, max(done, 4 * _ENOUGH_AS_EXTREME))
        signs = rng.integers(0, 2, (count, blocks), dtype=np.int8) * 2.0 - 1
        hits = np.flatnonzero(evidence(signs) >= observed - 1e-7)
        if extreme + len(hits) >= _ENOUGH_AS_EXTREME:
            return _ENOUGH_AS_EXTREME / (done + int(hits[_ENOUGH_AS_EXTREME - extreme - 1]) + 1)
        done, extreme = done + count, extreme + len(hits)
    return (extreme + 1) / (most + 1)


def _standardised(gram: Floats) -> Floats:
    """Scaled so that its statistic has a mean of 0 and a variance of 1 over all swaps."""
    across = gram - np.diag(np.diag(gram))
    spread = math.sqrt(2 * np.vdot(across, across))
    return across / spread if spread > 1e-9 else np.zeros_like(gram)
