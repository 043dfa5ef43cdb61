"""Teacher forcing: what a model makes of tokens that it is given after a prompt."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import torch
from torch import Tensor

from llmdrift.models.local.architectures import rescales_positions
from llmdrift.models.local.causal import CausalModel, in_blocks
from llmdrift.models.local.devices import inference
from llmdrift.models.local.prefixes import Tokens, plan


@dataclass(frozen=True)
class Continuation:
    """Neither part is empty."""

    prompt: Tokens
    tokens: Tokens

    @cached_property
    def inputs(self) -> Tokens:
        """Nothing is predicted from the last token, so it is left out."""
        return self.prompt + self.tokens[:-1]


@inference()
def predicting_states(
    model: CausalModel,
    continuations: Sequence[Continuation],
    budget: int,
    keep_on: str | None = None,
) -> list[Tensor]:
    """For each continuation, the hidden state before each of its tokens.

    A shared opening is computed once, and no more than `budget` tokens at a time.
    """
    budget = 1 if rescales_positions(model.model.config) else budget
    owners = defaultdict(set)
    for continuation in continuations:
        owners[continuation.inputs].add(continuation)
    states: dict[Continuation, Tensor] = {}
    for layout in plan(owners, budget):
        nodes = {
            continuation: path[-len(continuation.tokens) :]
            for inputs, path in layout.paths.items()
            for continuation in owners[inputs]
        }
        wanted = torch.from_numpy(np.concatenate([*nodes.values()])).to(model.device)
        hidden = model.states(layout)[0][wanted].to(keep_on or model.device)
        states |= zip(nodes, torch.split(hidden, [*map(len, nodes.values())]), strict=True)
    return [states[continuation] for continuation in continuations]


@inference()
def log_likelihoods(
    model: CausalModel, continuations: Sequence[Continuation], budget: int
) -> list[float]:
    """The sum of log p over each continuation's tokens."""
    states = torch.cat(predicting_states(model, continuations, budget))
    tokens = [token for continuation in continuations for token in continuation.tokens]
    targets = torch.tensor(tokens, device=model.device)[:, None]
    chunks = zip(torch.split(states, model.chunk), torch.split(targets, model.chunk), strict=True)
    log_p = torch.cat([in_blocks(_log_p, model.logits(chunk), chosen) for chunk, chosen in chunks])
    sizes = [len(continuation.tokens) for continuation in continuations]
    return [float(part.sum()) for part in torch.split(log_p.cpu().double(), sizes)]


def _log_p(logits: Tensor, targets: Tensor) -> Tensor:
    return logits.log_softmax(-1).gather(1, targets)[:, 0]
