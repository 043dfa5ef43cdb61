"""Small trained models from the Hub."""

import re
from dataclasses import replace

import pytest

from support.tiny_models import SMOL, ask, request, session, texts

pytestmark = pytest.mark.local


def test_a_chat_model_writes_what_generate_writes():
    from transformers import AutoModelForCausalLM, AutoTokenizer

    asked = [
        request("What is the capital of France?"),
        request("Is 1037 a prime number? Answer yes or no."),
        request("Write a story.", "You are a pirate.", max_tokens=6),
    ]
    with session(SMOL, batch_size=2) as opened:
        replies = opened.replies(asked)
        assert re.fullmatch("[0-9a-f]{40}", opened.model.provenance()["revision"])
    model = AutoModelForCausalLM.from_pretrained(SMOL, dtype="float32")
    tokenizer = AutoTokenizer.from_pretrained(SMOL)
    for one, reply in zip(asked, replies, strict=True):
        chat = tokenizer.apply_chat_template(
            list(one.messages), add_generation_prompt=True, return_tensors="pt"
        )
        output = model.generate(**chat, max_new_tokens=one.settings.max_tokens)
        written = output[0, reply.prompt_tokens :]
        assert reply.text == tokenizer.decode(written, skip_special_tokens=True)
        assert reply.completion_tokens == len(written)
    assert "Paris" in replies[0].text
    assert [reply.finish_reason for reply in replies] == ["stop", "stop", "length"]


def test_a_seq2seq_model_answers_alike_in_any_batch():
    asked = [
        request("Translate to German: the cat is small"),
        request("Is the sky blue? Answer yes or no."),
        request("word " * 600),
    ]
    *alone, too_long = ask("google/flan-t5-small", asked, batch_size=1)
    assert texts(ask("google/flan-t5-small", asked[:2])) == texts(alone)
    assert "ist klein" in alone[0].text
    assert "this model takes 512" in too_long.error


def test_a_sentiment_classifier_gives_the_studys_replies():
    labels = {"Good": ("positive",), "Bad": ("negative",)}
    reviews = ["A wonderful, moving film.", "Dull, and far too long."]
    asked = [replace(request(""), inputs=(review,), labels=labels) for review in reviews]
    model = "distilbert/distilbert-base-uncased-finetuned-sst-2-english"
    assert texts(ask(model, asked)) == ["Good", "Bad"]
