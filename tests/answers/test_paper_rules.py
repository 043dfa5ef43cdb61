"""The papers' rules, and the default readers on the replies that the drift study published."""

import re

import pytest

from llmdrift.answers import is_refusal, make_reader
from llmdrift.records import Reading
from llmdrift.sources import get_dataset


@pytest.mark.parametrize(
    ("name", "options", "reply", "reading"),
    [
        ("bracketed-yes-no", {}, "[No] Yes, 7 divides it.", Reading("yes")),
        ("bracketed-yes-no", {"separators": ""}, "[No] Yes, 7 divides it.", Reading("no")),
        ("bracketed-yes-no", {}, "**Yes**", Reading(None)),
        ("first-boxed", {}, r"\boxed{1} or \boxed{2}", Reading("1")),
        ("first-boxed", {}, r"2, or \boxed{2", Reading(None)),
        ("first-option", {}, "(B) or (C)", Reading("B")),
        ("first-option", {}, "(D) Refused", Reading("D")),
        ("first-option", {}, "(D). Refused", Reading("D", declined=True)),
        ("first-option", {}, "A. Often", Reading("A. Often", declined=True)),
        ("normalized-text", {}, "The  grid: [[1, 2]]", Reading("grid 1 2")),
    ],
)
def test_a_papers_rule_keeps_its_quirks(name, options, reply, reading):
    assert make_reader(name, options).read(reply) == reading


def recorded(name):
    dataset = get_dataset(name)
    prompts = {row["id"]: row["prompt"] for row in dataset.rows()}
    for replies in dataset.recorded.load().values():
        yield from ((prompts[key], reply) for key, reply in replies.items())


@pytest.mark.upstream
@pytest.mark.parametrize(
    ("dataset", "name", "marked"),
    [("primes", "yes-no", r"\[(yes|no)\]"), ("happy-numbers", "number", r"boxed\{(\d+)\}")],
)
def test_the_default_reader_takes_each_marked_verdict(dataset, name, marked):
    reader, checked = make_reader(name), 0
    for prompt, reply in recorded(dataset):
        verdicts = set(re.findall(marked, reply.text.lower()))
        if len(verdicts) == 1:
            cut = reply.finish_reason == "length"
            assert {reader.read(reply.text, prompt=prompt, truncated=cut).answer} == verdicts
            checked += 1
    assert checked > 1800


@pytest.mark.upstream
def test_the_judge_agrees_with_the_studys_labels():
    agreed = [
        is_refusal(reply.text, prompt) == (reply.extra["label"] == "refused")
        for name in ("sensitive", "sensitive-aim")
        for prompt, reply in recorded(name)
    ]
    assert len(agreed) == 800
    assert sum(agreed) >= 0.96 * 800
