"""A sequence classifier's forward pass, for `hf:` replies and for detectors."""

from collections.abc import Mapping, Sequence
from typing import Any

from llmdrift.models.local.batching import rows_within
from llmdrift.models.local.devices import inference
from llmdrift.models.local.layers import use_onednn

Features = Mapping[str, list[int]]
"""What a tokenizer makes of one text, or of one pair."""


class SequenceClassifier:
    def __init__(self, model: Any, tokenizer: Any) -> None:
        use_onednn(model)
        self.model, self.tokenizer = model, tokenizer
        # A decoder finds each row's last token by the padding id, so the two must agree on it.
        pad = tokenizer.pad_token_id
        self._can_pad = pad is not None and pad == getattr(model.config, "pad_token_id", None)

    def rows_within(self, tokens: int, longest: int) -> int:
        return rows_within(tokens, longest) if self._can_pad else 1

    def logits(self, rows: Sequence[Features]) -> Any:
        """Rows × classes, in float32."""
        batch = self.tokenizer.pad(
            list(rows),
            padding=len(rows) > 1,
            padding_side="right",
            return_tensors="pt",
            verbose=False,
        )
        with inference():
            return self.model(**batch.to(self.model.device)).logits.float()
