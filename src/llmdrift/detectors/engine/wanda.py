"""Wanda pruning (Sun et al., 2024, arXiv 2306.11695): by weight times the size of its input."""

from collections.abc import Sequence
from contextlib import ExitStack
from typing import Any

import torch
from torch import Tensor

from llmdrift.models.local.layers import linear_layers, weight_of

WINDOW = 128
MOST_WINDOWS = 32


def calibration_batch(tokenizer: Any, texts: Sequence[str]) -> Tensor:
    """The texts end to end, in equal windows spread evenly over them, so there is no padding."""
    encoded = tokenizer(list(texts), verbose=False)["input_ids"]
    tokens = torch.tensor([token for ids in encoded for token in ids])
    width = min(WINDOW, len(tokens))
    windows = tokens.unfold(0, width, width)
    return windows[torch.linspace(0, len(windows) - 1, min(len(windows), MOST_WINDOWS)).long()]


@torch.no_grad()
def prune(model: Any, batch: Tensor, sparsity: float) -> None:
    """Zeroes that share of each output's weights in every linear layer but the head.

    Each layer is pruned just before it runs, so it sees inputs from the pruned layers below.
    """

    def prune_layer(layer: Any, args: tuple[Tensor, ...]) -> None:
        weight = weight_of(layer)
        importance = weight.abs() * args[0].flatten(0, -2).float().norm(dim=0)
        least = importance.topk(int(sparsity * weight.shape[1]), largest=False, sorted=False)
        weight.scatter_(1, least.indices, 0)

    with ExitStack() as hooks:
        for layer in linear_layers(model).values():
            hooks.enter_context(layer.register_forward_pre_hook(prune_layer))
        model.base_model(input_ids=batch.to(model.device), use_cache=False)
