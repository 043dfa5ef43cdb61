"""Removes the cues of layout and length that give a machine text away."""

import re
import unicodedata
from collections.abc import Iterable, Sequence
from dataclasses import replace
from itertools import islice

from llmdrift.detectors.data.pairs import Pair

NEXT_TO_NO_WORDS = 5
"""A machine text that adds at most this many words to the human opening is mostly human."""

_TYPOGRAPHY = {
    **dict.fromkeys("\u2018\u2019", "'"),
    **dict.fromkeys("\u201c\u201d", '"'),
    **dict.fromkeys("\u2010\u2013", "-"),
    "\u2014": " - ",
    **dict.fromkeys("*\u200b\ufeff", ""),
}
_HEADING_MARK = re.compile(r"(?<!\S)#+(?!\S)")
_LETTERS = re.compile(r"\w+")
# Quotes, brackets and other marks that belong to the word after them.
_OPENERS = re.compile(r"(?:[\[(\"]\s+)*\S*\Z|\A\W+\Z")
# A text takes up an opening where it repeats this many of its words, within its first _LEAD_WORDS.
_OPENING_WORDS = 6
_LEAD_WORDS = 60


def well_formed(text: str) -> str:
    """Replaces lone surrogates, which no tokenizer or database takes."""
    return text.encode("utf-8", "replace").decode("utf-8")


def normalize(text: str) -> str:
    """One line of single spaces, plain quotes and dashes, with no Markdown emphasis or headings."""
    plain = unicodedata.normalize("NFKC", text)
    for fancy, usual in _TYPOGRAPHY.items():
        plain = plain.replace(fancy, usual)
    return " ".join((_HEADING_MARK.sub("", plain) if "#" in plain else plain).split())


def first_words(text: str, count: int) -> str:
    parts = text.split(maxsplit=count)
    rest = parts[count] if len(parts) > count else ""
    return text[: len(text) - len(rest)].rstrip()


def folded_words(text: str) -> list[str]:
    """Without case or punctuation, which a model changes when it repeats a text."""
    return list(map(str.casefold, _LETTERS.findall(text)))


def last_opening(text: str, opening: str, words: int = _OPENING_WORDS) -> int | None:
    """The last offset near the start of `text` at which it takes up `opening`'s first words."""
    wanted = folded_words(first_words(opening, 3 * words))[:words]
    lead = first_words(text, _LEAD_WORDS + words)
    before, matched, _ = f" {' '.join(folded_words(lead))} ".rpartition(f" {' '.join(wanted)} ")
    if not (wanted and matched):
        return None
    start = next(islice(_LETTERS.finditer(lead), before.count(" "), None)).start()
    return len(_OPENERS.sub("", text[:start]))


def lead_in(human: str, machine: str) -> int:
    """The length of a headline, or of a first copy of the opening, before the machine's text."""
    long_enough = len(folded_words(first_words(human, 3 * _OPENING_WORDS))) >= _OPENING_WORDS
    return (last_opening(machine, human) or 0) if long_enough else 0


def normalized(pair: Pair) -> Pair:
    """Normalizes both texts, removes any lead-in, and cuts both to the shorter one's word count."""
    human, machine = normalize(pair.human), normalize(pair.machine)
    return cut_to_shorter(replace(pair, human=human, machine=machine[lead_in(human, machine) :]))


def cut_to_shorter(pair: Pair) -> Pair:
    """Counts words by spaces alone, as the published files do."""
    human, machine = pair.human.split(" "), pair.machine.split(" ")
    most = min(len(human), len(machine))
    return replace(pair, human=" ".join(human[:most]), machine=" ".join(machine[:most]))


def common_words(one: Sequence[str], other: Sequence[str]) -> int:
    """How many words the two texts have in common at their start."""
    differing = (at for at, both in enumerate(zip(one, other, strict=False)) if both[0] != both[1])
    return next(differing, min(len(one), len(other)))


def added_words(pair: Pair) -> int:
    """The words of a normalized machine text after the opening that it shares with the human's."""
    machine = pair.machine.split()
    return len(machine) - common_words(pair.human.split(), machine)


def clean(pairs: Iterable[Pair]) -> list[Pair]:
    return [pair for pair in map(normalized, pairs) if added_words(pair) > NEXT_TO_NO_WORDS]
