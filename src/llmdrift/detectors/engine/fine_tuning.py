"""Fine-tunes an encoder, such as RoBERTa, to tell machine texts from human ones."""

import math
from collections.abc import Callable, Sequence
from typing import Any

import torch
from torch import Tensor, nn

from llmdrift.detectors.engine.context import DetectorContext
from llmdrift.detectors.engine.rewriting import seeded
from llmdrift.models.local import devices, loading
from llmdrift.terminal import progress

# Within the ranges that RoBERTa's authors searched for fine-tuning.
LEARNING_RATE = 2e-5
BATCH = 16
EPOCHS = 3
WARMUP = 0.06
WEIGHT_DECAY = 0.1


class TunedClassifier(nn.Module):
    """The encoder, and a new linear head on the mean of its last states."""

    def __init__(self, encoder: Any, tokenizer: Any, max_tokens: int) -> None:
        super().__init__()
        self.encoder, self.tokenizer = encoder, tokenizer
        self.max_tokens = min(max_tokens, tokenizer.model_max_length)
        self.head = nn.Linear(encoder.config.hidden_size, 1, device=encoder.device)

    def forward(self, texts: Sequence[str]) -> Tensor:
        """The log odds of "machine"."""
        batch = self.tokenizer(
            list(texts),
            truncation=True,
            max_length=self.max_tokens,
            padding=True,
            return_tensors="pt",
        ).to(self.encoder.device)
        states, mask = self.encoder(**batch).last_hidden_state, batch["attention_mask"][..., None]
        log_odds: Tensor = self.head((states * mask).sum(1) / mask.sum(1))[:, 0]
        return log_odds

    def length(self, text: str) -> int:
        return len(self.tokenizer(text, verbose=False)["input_ids"])


def fine_tune(context: DetectorContext) -> TunedClassifier:
    examples = [
        (text, float(label))
        for pair in context.training
        for label, text in enumerate((pair.human, pair.machine))
    ]
    steps = EPOCHS * math.ceil(len(examples) / BATCH)
    with seeded(context.options.seed) as generator, progress("Fine-tuning", steps) as advance:
        tokenizer = context.tokenizer("classifier")
        model = TunedClassifier(_encoder(context), tokenizer, context.count("max_tokens"))
        model.train().requires_grad_(True)
        optimizer = torch.optim.AdamW(model.parameters(), LEARNING_RATE, weight_decay=WEIGHT_DECAY)
        schedule = torch.optim.lr_scheduler.LambdaLR(optimizer, _warmup_then_decay(steps))
        for _ in range(EPOCHS):
            generator.shuffle(examples)
            for start in range(0, len(examples), BATCH):
                optimizer.zero_grad()
                _accumulate(model, examples[start : start + BATCH], context.budget)
                optimizer.step()
                schedule.step()
                advance(1)
    return model.eval().requires_grad_(False)


def _encoder(context: DetectorContext) -> Any:
    """Without its own head, and in float32, since half precision loses updates this small."""
    checkpoint = context.checkpoint("classifier")
    kinds = loading.load_config(checkpoint).architectures or ()
    classifies = any(kind.endswith("ForSequenceClassification") for kind in kinds)
    auto_class = loading.CLASSIFIER if classifies else "AutoModelForMaskedLM"
    device = devices.choose_device(context.options.device)
    return loading.load_model(checkpoint, auto_class, device, "float32").base_model


def _accumulate(model: TunedClassifier, batch: Sequence[tuple[str, float]], budget: int) -> None:
    """One batch's gradient, in parts of at most `budget` tokens."""
    waiting = sorted(batch, key=lambda example: -model.length(example[0]))
    while waiting:
        rows = max(1, budget // min(model.length(waiting[0][0]), model.max_tokens))
        texts, labels = zip(*waiting[:rows], strict=True)
        log_odds = model(texts)
        loss = nn.functional.binary_cross_entropy_with_logits(
            log_odds, log_odds.new_tensor(labels), reduction="sum"
        )
        torch.autograd.backward(loss / len(batch))
        del waiting[:rows]


def _warmup_then_decay(steps: int) -> Callable[[int], float]:
    """Linear warm-up, and then linear decay."""
    warmup = math.ceil(WARMUP * steps)
    return lambda step: min((step + 1) / warmup, (steps - step) / max(steps - warmup, 1))
