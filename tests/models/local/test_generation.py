import json
import math
import shutil
from collections import Counter
from dataclasses import replace

import pytest

from llmdrift.errors import UsageError
from support.tiny_models import (
    ask,
    build,
    by_generate,
    byte_tokenizer,
    device,
    request,
    session,
    texts,
)

pytestmark = pytest.mark.local

PROMPTS = [f"Question {number}: " + "why? " * number for number in range(9)]


def test_a_reply_says_what_was_sent(causal):
    with session(causal) as opened:
        assert opened.model.compared_settings() == {}
        (reply,) = opened.replies([request("Hello", max_tokens=5, seed=3, extra={"top_k": 4})])
        assert opened.model.compared_settings() == {"dtype": "float32"}
        assert opened.model.provenance() == {
            "revision": None,
            "device": device(),
            "hub_kernels": False,
        }
    assert (reply.finish_reason, reply.prompt_tokens, reply.completion_tokens) == ("length", 5, 5)
    assert reply.seconds > 0
    assert reply.sent == {
        "prompt": "Hello",
        "temperature": 0,
        "max_tokens": 5,
        "seed": 3,
        "top_k": 4,
    }


@pytest.mark.parametrize("settings", [{}, {"temperature": 1.0, "seed": 5}])
def test_replies_depend_on_neither_batch_size_nor_order(causal, settings):
    asked = [request(prompt, max_tokens=4 + len(prompt) % 7, **settings) for prompt in PROMPTS]
    alone = texts(ask(causal, asked, batch_size=1))
    assert texts(ask(causal, asked, batch_size=4)) == alone
    assert texts(ask(causal, asked[::-1]))[::-1] == alone


def test_samples_differ_between_seeds_repeats_and_unseeded_requests(llama):
    seeded = request("Hello", temperature=2.0, seed=1)
    asked = [
        seeded,
        replace(seeded, repeat=1),
        replace(seeded, item_id="another"),
        request("Hello", temperature=2.0, seed=2),
        request("Hello", temperature=2.0),
        request("Hello", temperature=2.0),
    ]
    assert len(set(texts(ask(llama, asked)))) == len(asked)


def test_samples_follow_the_models_probabilities(llama):
    settings = {"max_tokens": 1, "temperature": 1.0, "top_logprobs": 2, "extra": {"top_k": 2}}
    replies = ask(llama, [request("Hello you", seed=seed, **settings) for seed in range(400)])
    (first, high), (second, low) = replies[0].extra["top_logprobs"].items()
    drawn = Counter(texts(replies))
    assert drawn.keys() == {first, second}
    assert drawn[first] / 400 == pytest.approx(1 / (1 + math.exp(low - high)), abs=0.07)


def test_top_logprobs_are_those_of_the_first_token_before_temperature(tmp_path):
    model, tokenizer = build(tmp_path), byte_tokenizer()
    logits = model(tokenizer("Hello", return_tensors="pt").input_ids).logits[0, -1]
    (reply,) = ask(tmp_path, [request("Hello", temperature=0.3, top_logprobs=5)])
    top = reply.extra["top_logprobs"]
    assert top[tokenizer.decode(logits.argmax())] == max(top.values())
    assert max(top.values()) == pytest.approx(logits.log_softmax(-1).max().item(), abs=1e-4)


@pytest.mark.parametrize("extra", [{"repetition_penalty": 3.0}, {"no_repeat_ngram_size": 1}])
def test_penalties_match_generate(tmp_path, extra):
    model = build(tmp_path)
    asked = [request(prompt, max_tokens=40, extra=extra) for prompt in PROMPTS[:2]]
    ours = texts(ask(tmp_path, asked))
    assert ours == by_generate(model, byte_tokenizer(), asked, **extra)
    assert ours != by_generate(model, byte_tokenizer(), asked)


@pytest.mark.parametrize("extra", [{"top_k": 1}, {"top_p": 1e-6}, {"min_p": 1}])
def test_the_narrowest_filter_is_greedy(llama, extra):
    greedy, narrowed = texts(ask(llama, [request("Hi"), request("Hi", temperature=5, extra=extra)]))
    assert narrowed == greedy


@pytest.mark.parametrize("field", ["presence_penalty", "frequency_penalty"])
def test_a_negative_penalty_makes_the_first_token_repeat(llama, field):
    first, repeated = texts(
        ask(llama, [request("Hello you", max_tokens=1), request("Hello you", extra={field: -99})])
    )
    assert repeated == first * 12


def test_a_stop_text_ends_the_reply_and_is_left_out(causal):
    (whole,) = texts(ask(causal, [request("Hello", max_tokens=60)]))
    stop = next(whole[at : at + 2] for at in range(3, 50) if whole[at : at + 2].isascii())
    (reply,) = ask(causal, [request("Hello", max_tokens=60, extra={"stop": ["never", stop]})])
    assert (reply.text, reply.finish_reason) == (whole.partition(stop)[0], "stop")
    assert reply.completion_tokens < 60


def test_a_field_with_no_effect_is_refused_by_name(llama):
    with pytest.raises(UsageError, match="no extra field 'num_beams'"):
        ask(llama, [request("Hello", extra={"num_beams": 4})])


@pytest.mark.parametrize("file", ["config.json", "generation_config.json"])
def test_every_end_token_ends_a_reply(causal, tmp_path, file):
    folder = shutil.copytree(causal, tmp_path / "model")
    settings = json.loads((folder / file).read_text())
    settings["eos_token_id"] = list(range(259))
    (folder / file).write_text(json.dumps(settings))
    (reply,) = ask(folder, [request("Hello")])
    assert (reply.text, reply.finish_reason, reply.completion_tokens) == ("", "stop", 1)


def test_the_checkpoints_taste_in_decoding_is_ignored(causal, tmp_path):
    folder = shutil.copytree(causal, tmp_path / "model")
    taste = {"do_sample": True, "temperature": 5.0, "repetition_penalty": 9.0, "num_beams": 2}
    (folder / "generation_config.json").write_text(json.dumps(taste))
    asked = [request("Hello", max_tokens=30)]
    assert texts(ask(folder, asked)) == texts(ask(causal, asked))


def test_a_prompt_is_never_cut_and_a_reply_ends_with_the_context(causal):
    asked = [request("a" * 300), request("a" * 297), request("b", max_tokens=20), request("\ud800")]
    too_long, snug, short, broken = ask(causal, asked)
    assert too_long.error == "The prompt is too long: 300 tokens, and this model takes 299."
    assert (snug.completion_tokens, snug.finish_reason, snug.sent["max_tokens"]) == (3, "length", 3)
    assert short.completion_tokens == 20
    assert "surrogate" in broken.error


def test_output_that_is_not_a_number_is_an_error(tmp_path):
    model = build(tmp_path)
    model.lm_head.weight.data[5] = math.nan
    model.save_pretrained(tmp_path)
    (reply,) = ask(tmp_path, [request("Hello")])
    assert "not a number in float32" in reply.error


def test_seeded_samples_are_those_of_multinomial():
    """So a stored seeded run, or a watch, is continued with the replies that it would have had."""
    import torch

    from llmdrift.models.backends.hf.sampling import Sampler, choose

    logits = torch.randn(6, 259, generator=torch.Generator().manual_seed(0)).to(device())
    asked = [request(prompt, temperature=0.7, seed=3) for prompt in PROMPTS[:6]]
    samplers = [Sampler(one, {}, []) for one in asked]
    generators = [Sampler(one, {}, []).generator(logits.device) for one in asked]
    for _ in range(20):
        assert choose(logits, samplers, [[]] * 6) == [
            int(torch.multinomial((row[None] / 0.7).softmax(-1), 1, generator=generator))
            for row, generator in zip(logits, generators, strict=True)
        ]


def test_rows_with_different_settings_share_a_batch(causal):
    settings = [
        {},
        {"temperature": 1.0, "seed": 1},
        {"temperature": 1.0, "seed": 1, "extra": {"top_p": 0.5}},
        {"temperature": 0.5, "seed": 1, "extra": {"frequency_penalty": 2}},
        {"extra": {"repetition_penalty": 3.0}},
    ]
    asked = [request(prompt, **each) for prompt in PROMPTS[:2] for each in settings]
    unseeded = request("Hello", temperature=1.0)
    assert texts(ask(causal, [*asked, unseeded]))[:-1] == texts(ask(causal, asked, batch_size=1))
