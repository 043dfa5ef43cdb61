"""Float32 matrix products through oneDNN, with weights laid out once.

torch sends them to MKL, which lays the weights out again for every call, and is slower on AMD
processors.
"""

from typing import Any

import torch

from llmdrift.models.local import architectures
from llmdrift.models.local.devices import is_spread


class _PackedLinear(torch.nn.Module):
    def __init__(self, weight: torch.Tensor, bias: torch.Tensor | None) -> None:
        super().__init__()
        self._packed = torch.ops.mkldnn._reorder_linear_weight(weight.contiguous(), 64)
        self._bias = bias
        # T5 reads `weight.dtype`. An empty one answers that, and holds no memory.
        self.weight = weight.new_empty(0)

    def forward(self, hidden: torch.Tensor) -> Any:
        return torch.ops.mkldnn._linear_pointwise(hidden, self._packed, self._bias, "none", [], "")


def use_onednn(model: Any) -> None:
    """Swaps the model's linear layers in place, where that is safe and faster."""
    if model.device.type != "cpu" or model.dtype != torch.float32 or not _available():
        return
    if getattr(model, "is_quantized", False) or is_spread(model):
        return
    if model.config.model_type not in architectures.ONEDNN:
        return
    for parent in list(model.modules()):
        for name, layer in list(parent.named_children()):
            if type(layer) is torch.nn.Linear:
                setattr(parent, name, _PackedLinear(layer.weight, layer.bias))
            elif type(layer).__name__ == "Conv1D":  # GPT-2's transposed linear layer
                setattr(parent, name, _PackedLinear(layer.weight.T, layer.bias))


def _available() -> bool:
    operators = ("_reorder_linear_weight", "_linear_pointwise")
    x86 = torch.backends.cpu.get_cpu_capability() in ("AVX2", "AVX512")
    return x86 and all(hasattr(torch.ops.mkldnn, operator) for operator in operators)
