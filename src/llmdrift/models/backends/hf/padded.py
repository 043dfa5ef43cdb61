"""Generation through transformers' `generate`, which knows every architecture's cache."""

import math
from typing import Any

import torch
from transformers import GenerationConfig

from llmdrift.models.backends.hf.batcher import Loaded
from llmdrift.models.backends.hf.generator import Generation, Generator
from llmdrift.models.base import Deliver
from llmdrift.models.local.loading import quiet

# The only generation settings kept from the checkpoint. Its sampling defaults are ignored.
_STRUCTURAL = ("bos_token_id", "decoder_start_token_id", "forced_bos_token_id")


class PaddedGenerator(Generator):
    def __init__(self, loaded: Loaded, batch_size: int | None) -> None:
        super().__init__(loaded, batch_size or (16 if loaded.device == "cpu" else 32))
        self._pad = loaded.tokenizer.pad_token_id or 0
        own = loaded.model.generation_config
        loaded.model.generation_config = GenerationConfig(
            eos_token_id=sorted(loaded.end_tokens) or None,
            pad_token_id=self._pad,
            **{name: getattr(own, name, None) for name in _STRUCTURAL},
        )

    def _step(self, deliver: Deliver) -> None:
        generations = self._start_similar()
        device = self.loaded.device

        def choose(_: torch.Tensor, scores: torch.Tensor) -> torch.Tensor:
            """Leaves `generate` one possible token a row: the one that `_write` chose."""
            rows = [row for row, generation in enumerate(generations) if generation in self.running]
            if rows:
                self._write([generations[row] for row in rows], scores[rows], deliver)
            chosen = [
                generation.written[-1] if generation.written else self._pad
                for generation in generations
            ]
            forced = torch.full_like(scores, -math.inf)
            return forced.scatter_(1, torch.tensor(chosen, device=device)[:, None], 0.0)

        def ended(*_: Any, **__: Any) -> torch.Tensor:
            return torch.tensor(
                [generation not in self.running for generation in generations], device=device
            )

        with quiet():
            self.loaded.model.generate(
                input_ids=self._stack([generation.tokens for generation in generations], self._pad),
                attention_mask=self._stack(
                    [[1] * len(generation.tokens) for generation in generations], 0
                ),
                max_new_tokens=max(generation.limit for generation in generations),
                logits_processor=[choose],
                stopping_criteria=[ended],
            )

    def _start_similar(self) -> list[Generation]:
        """A padded row steps on until the last one ends, and must not step out of the context."""
        generations = super()._start_similar()
        room = self.loaded.context - (0 if self.loaded.seq2seq else len(generations[0].tokens))
        for generation in [generation for generation in generations if generation.limit > room]:
            self.running.remove(generation)
            self.waiting.append(generation)
        return list(self.running)

    def _stack(self, rows: list[list[int]], filler: int) -> torch.Tensor:
        return torch.nn.utils.rnn.pad_sequence(
            [torch.tensor(row) for row in rows],
            batch_first=True,
            padding_value=filler,
            padding_side="right" if self.loaded.seq2seq else "left",
        ).to(self.loaded.device)
