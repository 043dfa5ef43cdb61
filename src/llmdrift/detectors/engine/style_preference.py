"""ImBD's style preference optimization: DPO on a LoRA adapter, with machine text preferred."""

from typing import Any

import torch
from torch import Tensor, nn

from llmdrift.detectors.engine.context import DetectorContext
from llmdrift.detectors.engine.rewriting import seeded
from llmdrift.errors import UsageError
from llmdrift.models.local.adapters import Adapter
from llmdrift.models.local.layers import linear_layers
from llmdrift.terminal import progress

RANK, ALPHA, DROPOUT = 8, 32, 0.1
BETA = 0.05
LEARNING_RATE = 1e-4
EPOCHS = 2
# The attention projections that PEFT adapts by default, across the common architectures.
_TARGETS = (".c_attn", ".q_proj", ".v_proj", ".query_key_value", ".qkv_proj")


def train(context: DetectorContext) -> Adapter:
    model, tokenizer = context.fresh_model("scorer"), context.tokenizer("scorer")
    most = context.count("max_tokens")
    most = min(most, getattr(model.config, "max_position_embeddings", most))
    encoded = (
        tokenizer([pair.machine, pair.human], verbose=False)["input_ids"]
        for pair in context.training
    )
    pairs = [[ids[:most] for ids in both] for both in encoded if min(map(len, both)) > 1]
    with (
        seeded(context.options.seed) as generator,
        progress("Tuning imbd", (EPOCHS + 1) * len(pairs)) as advance,
    ):
        examples = []
        for both in pairs:
            examples.append((both, float(_preference(model, both))))
            advance(1)
        tuned = _with_lora(model)
        trained = [weight for weight in tuned.parameters() if weight.requires_grad]
        optimizer = torch.optim.AdamW(trained, LEARNING_RATE)
        schedule = torch.optim.lr_scheduler.CosineAnnealingLR(optimizer, EPOCHS * len(examples))
        for _ in range(EPOCHS):
            for both, before in generator.sample(examples, len(examples)):
                optimizer.zero_grad()
                gain = _preference(model, both) - before
                torch.autograd.backward(-nn.functional.logsigmoid(BETA * gain))
                optimizer.step()
                schedule.step()
                advance(1)
    return Adapter.of(tuned)


def _preference(model: Any, both: list[list[int]]) -> Tensor:
    """log p(machine text) − log p(human text)."""

    def surprise(ids: list[int]) -> Tensor:
        tokens = torch.tensor([ids], device=model.device)
        logits = model(input_ids=tokens, use_cache=False).logits[0, :-1].float()
        return nn.functional.cross_entropy(logits, tokens[0, 1:], reduction="sum")

    machine, human = both
    return surprise(human) - surprise(machine)


def _with_lora(model: Any) -> Any:
    from peft import LoraConfig, get_peft_model

    layers = {
        name: layer for name, layer in linear_layers(model).items() if name.endswith(_TARGETS)
    }
    if not layers:
        raise UsageError("imbd finds no attention projection to tune. Name another --scorer.")
    config = LoraConfig(
        r=RANK,
        lora_alpha=ALPHA,
        lora_dropout=DROPOUT,
        target_modules=list(layers),
        fan_in_fan_out=not any(isinstance(layer, nn.Linear) for layer in layers.values()),
    )
    tuned = get_peft_model(model, config)
    for name, module in tuned.named_modules():  # the model's own dropout stays off
        module.training = "lora_dropout" in name
    return tuned
