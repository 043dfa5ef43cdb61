"""A checkpoint in memory, and what its several config files say about it."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

_UNSET = 10**9  # a tokenizer with no limit claims 1e30
_LENGTH_FIELDS = ("max_position_embeddings", "n_positions", "max_seq_len")


@dataclass(frozen=True)
class Loaded:
    name: str
    commit: str | None
    weights_id: str | None
    device: str
    dtype: str
    model: Any
    tokenizer: Any

    @property
    def weights(self) -> str:
        return f"{self.weights_id or self.name} in {self.dtype}"

    @cached_property
    def seq2seq(self) -> bool:
        return bool(self.model.config.is_encoder_decoder)

    @cached_property
    def context(self) -> int:
        """The most tokens that the model takes."""
        config = self.model.config.get_text_config()
        declared = (getattr(config, name, None) or 0 for name in _LENGTH_FIELDS)
        by_model = next((length for length in declared if length > 0), _UNSET)
        by_tokenizer = min(int(self.tokenizer.model_max_length or _UNSET), _UNSET)
        if self.model.can_generate():
            return by_tokenizer if by_model == _UNSET else by_model
        # RoBERTa and its kin start counting positions after the padding token.
        embeddings = getattr(self.model.base_model, "embeddings", None)
        skipped = getattr(getattr(embeddings, "position_embeddings", None), "padding_idx", None)
        return min(by_model - (0 if skipped is None else int(skipped) + 1), by_tokenizer)

    @cached_property
    def end_tokens(self) -> frozenset[int]:
        """A chat model may name its end of turn in one file, and its end of text in another."""
        holders = (
            self.model.generation_config,
            self.model.config.get_text_config(),
            self.tokenizer,
        )
        named = [getattr(holder, "eos_token_id", None) for holder in holders]
        lists = (ids if isinstance(ids, list | tuple) else [ids] for ids in named)
        return frozenset(token for ids in lists for token in ids if token is not None)
