"""Text Fluoroscopy's features: the last token's state in the most distinctive middle layer."""

from collections.abc import Iterator, Sequence
from functools import partial

import torch
from torch import Tensor

from llmdrift.detectors.engine.memo import Job
from llmdrift.detectors.engine.token_jobs import Owners, batch_jobs
from llmdrift.errors import UsageError
from llmdrift.models.local.causal import CausalModel
from llmdrift.models.local.devices import inference
from llmdrift.models.local.prefixes import Layout


def feature_jobs(
    model: CausalModel, texts: Sequence[str], max_tokens: int, budget: int
) -> Iterator[Job]:
    """A value is one byte that says whether the text was truncated, and then the state."""
    return batch_jobs(model, texts, max_tokens, budget, partial(_features, model), b"")


@inference()
def _features(model: CausalModel, owners: Owners, layout: Layout) -> dict[str, bytes]:
    layers = model.states(layout, all_layers=True)
    if len(layers) < 3:
        raise UsageError(f"{model.name} has no middle layer. Name a deeper --encoder.")
    chunks = zip(*(torch.split(layer, model.chunk) for layer in layers), strict=True)
    distances = torch.cat([_distances(model, chunk) for chunk in chunks]).cpu()
    values: dict[str, bytes] = {}
    for tokens, path in layout.paths.items():
        chosen = 1 + int(distances[path].mean(0).argmax())
        state = layers[chosen][path[-1]].float().cpu().numpy().astype("<f4").tobytes()
        values |= {text: bytes([truncated]) + state for text, truncated in owners[tokens]}
    return values


def _distances(model: CausalModel, layers: Sequence[Tensor]) -> Tensor:
    """Positions × middle layers: KL(first ‖ layer) + KL(last ‖ layer), up to a constant a row."""
    ends = model.logits(layers[0]).softmax(-1) + model.logits(layers[-1]).softmax(-1)
    middle = (model.logits(layer).log_softmax(-1) for layer in layers[1:-1])
    return torch.stack([-log_q.mul_(ends).sum(-1) for log_q in middle], 1)
