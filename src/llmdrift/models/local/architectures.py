"""Which architectures take which fast path. The tests check each against `generate`."""

import inspect
from typing import Any

# Model types whose attention can be replaced, and is the only layer in which tokens meet.
PACKED = frozenset(
    {
        "cohere",
        "gemma",
        "gemma3_text",
        "gpt2",
        "gpt_neox",
        "granite",
        "llama",
        "ministral3",
        "mistral",
        "olmo2",
        "phi",
        "phi3",
        "qwen2",
        "qwen3",
        "smollm3",
        "starcoder2",
    }
)
# Model types that call their linear layers, and never read those layers' weights themselves.
ONEDNN = PACKED | {"bart", "bert", "distilbert", "roberta", "t5", "xlm-roberta"}
# Image-text models that, given no image, only run their text model.
_PASS_TEXT_THROUGH = frozenset({"llava", "mistral3"})
_SKIPS_PADDING = frozenset({"bloom", "mamba"})


def can_pack(config: Any) -> bool:
    if config.model_type in _PASS_TEXT_THROUGH:
        config = config.get_text_config()
    two_way = getattr(config, "use_bidirectional_attention", False)
    capped = getattr(config, "attn_logit_softcapping", None)
    return config.model_type in PACKED and not (two_way or capped or rescales_positions(config))


def can_pad(model: Any) -> bool:
    """Whether a row's reply is the same in a padded batch as alone."""
    config = model.config
    # Unless it is told each token's position, a decoder counts the padding on the left too.
    told = "position_ids" in inspect.signature(model.forward).parameters
    unmoved = told or config.is_encoder_decoder or config.model_type in _SKIPS_PADDING
    return unmoved and not rescales_positions(config)


def rescales_positions(config: Any) -> bool:
    """Such a model stretches its position encoding to fit the longest row of the batch."""
    rope = getattr(config.get_text_config(), "rope_parameters", None) or {}
    kinds = [part.get("rope_type") for part in (rope, *rope.values()) if isinstance(part, dict)]
    return "dynamic" in kinds or "longrope" in kinds
