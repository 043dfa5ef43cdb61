"""Plans the one forward pass that serves every one-pass detector."""

from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from functools import partial

import numpy as np

from llmdrift.detectors.engine.memo import Job
from llmdrift.models.local.causal import CausalModel
from llmdrift.models.local.one_pass import node_statistics
from llmdrift.models.local.prefixes import Layout, Tokens, plan
from llmdrift.models.local.token_stats import OWN_COLUMNS, pack

Owners = dict[Tokens, list[tuple[str, bool]]]
"""The texts that have each token sequence, and whether each was truncated to it."""


def batch_jobs(
    model: CausalModel,
    texts: Sequence[str],
    max_tokens: int,
    budget: int,
    run: Callable[[Owners, Layout], dict[str, bytes]],
    when_empty: bytes,
) -> Iterator[Job]:
    owners: Owners = defaultdict(list)
    for text, (tokens, truncated) in zip(texts, model.encode(texts, max_tokens), strict=True):
        owners[tokens].append((text, truncated))
    if empty := owners.pop((), None):
        yield lambda: {text: when_empty for text, _ in empty}
    for layout in plan(owners, budget):
        yield partial(run, owners, layout)


def token_jobs(
    models: Sequence[CausalModel], texts: Sequence[str], max_tokens: int, budget: int
) -> Iterator[Job]:
    """`models` is the scorer, and the sampler if there is one."""
    nothing = pack(np.empty((0, OWN_COLUMNS), np.float32), truncated=False)
    max_tokens = min(model.window(max_tokens) for model in models)
    return batch_jobs(models[0], texts, max_tokens, budget, partial(_measure, models), nothing)


def _measure(models: Sequence[CausalModel], owners: Owners, layout: Layout) -> dict[str, bytes]:
    table = node_statistics(models, layout)
    return {
        text: pack(table[path[1:]], truncated)
        for tokens, path in layout.paths.items()
        for text, truncated in owners[tokens]
    }
