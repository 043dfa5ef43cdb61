"""Every fast path against transformers' own `generate`."""

import random

import pytest

from llmdrift.models.local import architectures
from support.tiny_models import (
    PAD,
    ask,
    build,
    by_generate,
    byte_tokenizer,
    request,
    session,
    texts,
)

pytestmark = pytest.mark.local

OPENING = "Worked examples, which several prompts share. "
# Rows that share openings, repeat each other, end at once, and outgrow their bucket.
MIXED = [
    request(OPENING + "Is 7 prime?", max_tokens=14),
    request("x", max_tokens=3),
    request(OPENING + "Is 91 prime?", max_tokens=1),
    request(OPENING + "Is 7 prime?", max_tokens=9),
    request(OPENING * 3, max_tokens=6),
    request(OPENING, max_tokens=4),
    request("Something else", max_tokens=8),
]
WINDOW = {"sliding_window": 16}
ALTERNATING = {**WINDOW, "layer_types": ["sliding_attention", "full_attention"]}
SPECIAL = {
    "gemma3_text": ALTERNATING,
    "gpt2": {"scale_attn_by_inverse_layer_idx": True},
    "mistral": WINDOW,
    "phi3": WINDOW,
    "qwen2": {**ALTERNATING, "use_sliding_window": True},
    "qwen3": {**ALTERNATING, "use_sliding_window": True},
    "smollm3": {**ALTERNATING, "use_sliding_window": True, "no_rope_layers": [1, 0]},
    "starcoder2": WINDOW,
}


def check_against_generate(folder, model, batcher):
    with session(folder, batch_size=3) as opened:
        ours = texts(opened.replies(MIXED))
        chosen = opened.model._batcher
    assert type(chosen).__name__ == batcher
    assert ours == by_generate(model, chosen.loaded.tokenizer, MIXED)
    assert len(set(ours)) > 3


@pytest.mark.parametrize("kind", sorted(architectures.PACKED))
def test_packed_rows_match_generate(tmp_path, kind):
    model = build(tmp_path, kind, tie_word_embeddings=False, **SPECIAL.get(kind, {}))
    check_against_generate(tmp_path, model, "PackedGenerator")


@pytest.mark.parametrize(
    ("kind", "config"),
    [
        ("opt", {"ffn_dim": 48, "init_std": 0.3}),
        ("bloom", {}),
        ("gemma2", {"tie_word_embeddings": False, **ALTERNATING}),
        (
            "bart",
            {
                "is_encoder_decoder": False,
                "decoder_layers": 1,
                "init_std": 0.3,
                "forced_eos_token_id": None,
            },
        ),
        ("mamba", {"tie_word_embeddings": False}),
        (
            "llama",
            {
                "max_position_embeddings": 160,
                "rope_parameters": {"rope_type": "dynamic", "factor": 2.0, "rope_theta": 1e4},
            },
        ),
    ],
)
def test_other_architectures_fall_back(tmp_path, kind, config):
    check_against_generate(tmp_path, build(tmp_path, kind, **config), "PaddedGenerator")


def test_a_model_that_keeps_its_own_attention_falls_back(tmp_path, monkeypatch):
    model = build(tmp_path)
    monkeypatch.setattr(type(model), "set_attn_implementation", lambda *_: None)
    check_against_generate(tmp_path, model, "PaddedGenerator")


def test_seq2seq_rows_match_generate(tmp_path):
    sizes = {"d_ff": 48, "d_kv": 8, "num_decoder_layers": 2, "initializer_factor": 3.0}
    model = build(tmp_path, "t5", "AutoModelForSeq2SeqLM", decoder_start_token_id=PAD, **sizes)
    check_against_generate(tmp_path, model, "PaddedGenerator")


@pytest.mark.parametrize("dtype", ["bfloat16", "float16"])
def test_half_precision_runs_and_is_recorded(llama, dtype):
    asked = [request(one.prompt, max_tokens=3, top_logprobs=1) for one in MIXED]
    with session(llama, dtype=dtype) as opened:
        half = opened.replies(asked)
        assert opened.model.compared_settings() == {"dtype": dtype}
    for coarse, fine in zip(half, ask(llama, asked), strict=True):
        (first,), (second,) = (reply.extra["top_logprobs"].values() for reply in (coarse, fine))
        assert first != second
        assert first == pytest.approx(second, abs=0.3)


def test_a_shared_opening_is_computed_once(llama):
    with session(llama) as opened:
        opened.replies([request("warm up")])
        computed = []
        embeddings = opened.model._batcher.loaded.model.get_input_embeddings()
        embeddings.register_forward_pre_hook(lambda _, args: computed.append(args[0].numel()))
        opened.replies([request(OPENING + digit, max_tokens=1) for digit in "0123456789"])
    assert sum(computed) == len(OPENING) + 10


def test_any_mix_of_lengths_and_shared_openings_matches_generate(tmp_path):
    """Prompts share openings within a step and across steps, and are padded into groups."""
    model, rng = build(tmp_path, "mistral", sliding_window=40), random.Random(0)
    prompts = [""]
    for _ in range(40):
        source = rng.choice(prompts)
        own = "".join(rng.choices("abcdef", k=rng.choice([1, 3, 9, 30])))
        prompts.append(source[: rng.randint(len(source) // 2, len(source))] + own)
    asked = [request(prompt, max_tokens=rng.randint(1, 5)) for prompt in prompts[1:]]
    assert texts(ask(tmp_path, asked, batch_size=12)) == by_generate(model, byte_tokenizer(), asked)
