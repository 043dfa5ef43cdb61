"""PEFT adapters: LoRA and its kin, read from a checkpoint or trained here."""

import json
import warnings
from dataclasses import dataclass
from functools import cached_property
from importlib.util import find_spec
from typing import Any, Self

from llmdrift.errors import UsageError, needs_local_extra
from llmdrift.models.local.checkpoint import ADAPTER_CONFIG, Checkpoint
from llmdrift.models.local.devices import is_spread

_PREFIX = "base_model.model."
_NAME = "default"


@dataclass(frozen=True)
class Adapter:
    config: dict[str, Any]
    weights: bytes
    """A safetensors file."""

    @classmethod
    def read(cls, checkpoint: Checkpoint) -> Self:
        config = checkpoint.adapter_config()
        if config is not None and (file := checkpoint.file("adapter_model.safetensors")):
            return cls(config, file.read_bytes())
        if config is not None and (file := checkpoint.file("adapter_model.bin")):
            import torch

            return cls(config, _saved(torch.load(file, map_location="cpu", weights_only=True)))
        raise UsageError(
            f"Cannot get the {ADAPTER_CONFIG} and adapter_model.safetensors of hf:{checkpoint}. "
            "Name a folder that PEFT saved, or a repository that can be reached."
        )

    @classmethod
    def of(cls, tuned: Any) -> Self:
        """From a `PeftModel` with a LoRA adapter."""
        from peft import get_peft_model_state_dict

        lora = tuned.peft_config[_NAME]
        config = {"peft_type": "LORA", "r": lora.r, "lora_alpha": lora.lora_alpha}
        return cls(config, _saved(get_peft_model_state_dict(tuned, save_embedding_layers=False)))

    def to_bytes(self) -> bytes:
        return json.dumps(self.config, sort_keys=True).encode() + b"\n" + self.weights

    @classmethod
    def from_bytes(cls, packed: bytes) -> Self:
        config, _, weights = packed.partition(b"\n")
        return cls(json.loads(config), weights)

    def replaces(self, weight: str) -> bool:
        """Whether it brings this weight whole, as it does a classifier's head."""
        return _PREFIX + weight in self._tensors

    def classes(self) -> int | None:
        """How many outputs the classification head has that it brings."""
        heads = ("classifier.weight", "classifier.out_proj.weight", "score.weight")
        return next((len(self._tensors[_PREFIX + h]) for h in heads if self.replaces(h)), None)

    def apply_to(self, model: Any) -> None:
        """Changes `model` in place.

        Only float32 weights are merged: rounding into coarser ones would erase a small update.
        """
        if not find_spec("peft"):
            raise needs_local_extra("A PEFT adapter")
        import torch

        try:
            with warnings.catch_warnings(action="ignore"):
                tuned = self._inject(model)
                exact = model.dtype == torch.float32 and not getattr(model, "is_quantized", False)
                if exact and not is_spread(model) and not self.config.get("lora_bias"):
                    tuned.merge_and_unload()
        except UsageError:
            raise
        except Exception as error:  # PEFT raises whatever the first misfit causes
            raise self._misfit(" ".join(str(error).split())[:200]) from error
        model.eval().requires_grad_(False)

    def _inject(self, model: Any) -> Any:
        import peft

        config = peft.PeftConfig.from_peft_type(**self._full_config())
        if config.is_prompt_learning or self.config.get("alora_invocation_tokens"):
            raise UsageError(
                f"A {self.config['peft_type']} adapter that acts on the prompt cannot be applied "
                "to the weights. Load it yourself behind py:module:function."
            )
        self._make_room_for_tokens(model)
        tuned = peft.PeftModel(model, config)
        report = peft.set_peft_model_state_dict(tuned, dict(self._tensors))
        # PEFT only warns of these, and would leave the base model to pass for the tuned one.
        unfilled = [key for key in report.missing_keys if _NAME in key.split(".")]
        if strays := [*report.unexpected_keys, *unfilled]:
            raise self._misfit(f"{min(strays).removeprefix(_PREFIX)} has no counterpart")
        return tuned

    def _full_config(self) -> dict[str, Any]:
        config = self.config | {"inference_mode": True}
        if config.get("peft_type") == "LORA" and config.get("target_modules") is None:
            layers = {key.partition(".lora_")[0] for key in self._tensors if ".lora_" in key}
            config["target_modules"] = sorted(layer.removeprefix(_PREFIX) for layer in layers)
        return config

    def _make_room_for_tokens(self, model: Any) -> None:
        """An adapter that was trained with added tokens brings larger embeddings."""
        embeddings = model.get_input_embeddings()
        name = next(name for name, module in model.named_modules() if module is embeddings)
        for key in (f"{_PREFIX}{name}.weight", f"{_PREFIX}{name}.base_layer.weight"):
            if key in self._tensors and len(self._tensors[key]) != len(embeddings.weight):
                model.resize_token_embeddings(len(self._tensors[key]), mean_resizing=False)

    def _misfit(self, reason: str) -> UsageError:
        base = self.config.get("base_model_name_or_path") or "another model"
        return UsageError(
            f"The adapter does not fit the model ({reason}). It was trained on {base}: "
            "apply it to that model."
        )

    @cached_property
    def _tensors(self) -> dict[str, Any]:
        from safetensors import SafetensorError
        from safetensors.torch import load

        try:
            return load(self.weights)
        except SafetensorError as error:
            raise UsageError(f"The adapter's weights are damaged: {error}") from error


def _saved(tensors: dict[str, Any]) -> bytes:
    from safetensors.torch import save

    return save(
        {name: tensor.detach().cpu().contiguous().clone() for name, tensor in tensors.items()}
    )
