"""The forward pass that gives `TokenStats`, with its logits reduced as they come."""

import math
from collections.abc import Sequence

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

from llmdrift.errors import MeasurementError
from llmdrift.models.local.causal import LEAST_LOG_P, CausalModel, in_blocks
from llmdrift.models.local.devices import inference
from llmdrift.models.local.prefixes import Layout
from llmdrift.models.local.token_stats import OWN_COLUMNS


@inference()
def node_statistics(models: Sequence[CausalModel], layout: Layout) -> NDArray[np.float32]:
    """Nodes × the columns that `token_stats.pack` takes, for a scorer and perhaps a sampler."""
    states = [model.states(layout)[0] for model in models]
    table = np.zeros((len(layout.first), OWN_COLUMNS + 2 * (len(models) - 1)), np.float32)
    children, chunk, device = layout.children, models[0].chunk, models[0].device
    if not len(children):
        return table
    parents = torch.from_numpy(layout.parents(children)).to(device)
    targets = torch.from_numpy(layout.tokens.ravel()[layout.first[children]]).to(device)
    reduced = []  # they stay on the device, so that it is waited for once
    for at, tokens in zip(torch.split(parents, chunk), torch.split(targets, chunk), strict=True):
        logits = [model.logits(each[at]) for model, each in zip(models, states, strict=True)]
        reduced.append(in_blocks(_reduce, tokens[:, None], *logits))
    table[children] = torch.cat(reduced).cpu().numpy()
    if not np.isfinite(table).all():
        raise MeasurementError(f"{models[0].name} overflowed. Try --dtype float32.")
    return table


def exp(log_p: Tensor) -> Tensor:
    """exp2 is several times faster than exp on a CPU."""
    return (log_p * math.log2(math.e)).exp2_()


def _reduce(targets: Tensor, logits: Tensor, sampler_logits: Tensor | None = None) -> Tensor:
    log_p = logits.log_softmax(-1).clamp_(min=LEAST_LOG_P)
    rank = (logits - logits.gather(1, targets)).sign_().clamp_(min=0).sum(-1) + 1
    mean, variance = _moments(exp(log_p), log_p)
    columns = [log_p.gather(1, targets)[:, 0], rank, -mean, variance]
    if sampler_logits is not None:
        # Models with one vocabulary may pad their heads differently, as GPT-J and GPT-Neo do.
        shared = min(logits.shape[1], sampler_logits.shape[1])
        columns += _moments(sampler_logits[:, :shared].softmax(-1), log_p[:, :shared])
    return torch.stack(columns, 1)


def _moments(weights: Tensor, values: Tensor) -> tuple[Tensor, Tensor]:
    """The mean and variance of `values`. Overwrites `weights`."""
    mean = weights.mul_(values).sum(-1)
    return mean, (weights.mul_(values).sum(-1) - mean**2).clamp_(min=0)
