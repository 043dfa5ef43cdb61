"""How a source text becomes a prompt, and a reply a pair, as in the published files."""

import re
from collections.abc import Iterable
from dataclasses import replace
from itertools import pairwise

from llmdrift.answers.reasoning import final_text
from llmdrift.detectors.benchmark import ANSWER_MARK, benchmark
from llmdrift.detectors.data.cleaning import (
    cut_to_shorter,
    first_words,
    folded_words,
    last_opening,
)
from llmdrift.detectors.data.pairs import Pair
from llmdrift.records import Reply

# About the paper's 30 tokens, and the same whether or not a tokenizer is installed.
PREFIX_WORDS = 24
_RUN_WORDS = 4
_LEAD_WORDS = 60
_HEADLINE = re.compile(r"\s*(?:#+ |\*\*|(?:title|headline):)", re.IGNORECASE)


def prompt_for(source: Pair) -> str:
    return benchmark().domains[source.domain].prompt.format(_given(source))


def _given(source: Pair) -> str:
    """The part of the human text that the model is shown."""
    task = benchmark().domains[source.domain].task
    if task == "answer":
        return source.human.partition(ANSWER_MARK)[0]
    return first_words(source.human, PREFIX_WORDS) if task == "continue" else source.human


def text_in(reply: Reply) -> str:
    """Without any reasoning. Empty for a refusal, which makes no pair."""
    text = final_text(reply.text)
    return text if text.strip() and reply.finish_reason not in ("refusal", "content_filter") else ""


def paired(source: Pair, reply: str) -> Pair:
    """Both texts hold the opening once, and are cut to the shorter's word count."""
    task, given = benchmark().domains[source.domain].task, _given(source)
    machine = reply
    if task == "answer" and not (ANSWER_MARK in reply and _restates(reply, given)):
        machine = f"{given}{ANSWER_MARK} {reply.strip()}"
    elif task == "continue" and not _starts_anew(reply, given):
        machine = f"{given} {reply.strip()}"
    return cut_to_shorter(replace(source, machine=machine))


def _restates(reply: str, given: str) -> bool:
    return last_opening(reply, given, _RUN_WORDS) is not None


def _starts_anew(reply: str, given: str) -> bool:
    """A chat model writes the whole text, often under a headline. A base model only goes on."""
    if _HEADLINE.match(reply) or _restates(reply, given):
        return True
    opening, lead = folded_words(given), folded_words(reply)
    # A restatement with a word changed here and there still shares most pairs of words.
    wanted, written = set(_bigrams(opening)), set(_bigrams(lead[:_LEAD_WORDS]))
    return 2 * len(wanted & written) > len(wanted) or _bigrams(lead[:3]) == _bigrams(opening[:3])


def _bigrams(words: list[str]) -> list[tuple[str, str]]:
    return list(pairwise(words))


def doubled(pairs: Iterable[Pair]) -> list[Pair]:
    """The pairs in which the prefix was put before a reply that had its own opening."""

    def is_doubled(pair: Pair) -> bool:
        domain = benchmark().domains.get(pair.domain)
        if domain is None or domain.task == "paraphrase":
            return False
        given = _given(pair)
        if domain.task == "answer":
            return pair.machine.count(f"{given}{ANSWER_MARK}") > 1
        before, prefix, reply = pair.machine.partition(f"{given} ")
        return bool(prefix) and not before and _starts_anew(reply, given)

    return list(filter(is_doubled, pairs))
