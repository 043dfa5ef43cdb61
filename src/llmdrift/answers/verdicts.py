"""The base of the readers that choose among a few known answers."""

import re
from abc import abstractmethod
from collections.abc import Iterator, Mapping
from contextlib import suppress
from dataclasses import replace
from functools import lru_cache

from llmdrift.answers import wording
from llmdrift.answers.base import ValueReader
from llmdrift.answers.picking import Pick, closing_answer, pick
from llmdrift.answers.statements import Mention
from llmdrift.answers.structured.diff import leaves
from llmdrift.answers.structured.values import Json, parse
from llmdrift.records import Reading

# "no divisors" and "neither of them" say nothing; "neither true nor false" does.
_DETERMINER = re.compile(
    rf"no(?:-\w| (?!{wording.CONTINUES}|(?:or|is|would) )[a-z])"
    rf"|neither (?!{wording.CONTINUES}|[^.\n]{{1,60}} nor )\w"
)
_FENCED = re.compile(r"```\w*+\s*+(.*)```", re.DOTALL)
_UNSPACED = re.compile("[\u0e00-\u0e7f\u3040-\u30ff\u3400-\u9fff]")
"""Thai, Japanese and Chinese put no space between words."""
_KOREAN_IS = ("입니", "이다", "이에", "예요")


class VerdictReader(ValueReader):
    occurs_in_formulas = False
    """True if an answer may also be a term of the working, as the B of `k[A][B]` is."""

    @abstractmethod
    def statements(self, text: str, prompt: str) -> list[Mention]:
        """What the text says that could be its verdict, in order."""

    def read(self, reply: str, *, prompt: str = "", truncated: bool = False) -> Reading:
        closing = None if truncated else closing_answer(reply)
        if closing and (reading := self.read_alone(closing, prompt)):
            return reading
        picked = pick(reply, prompt, truncated, lambda text: self.statements(text, prompt))
        is_doubtful = self.occurs_in_formulas and picked.may_be_a_term
        return replace(picked.reading, unsure=True) if is_doubtful else picked.reading

    def read_alone(self, text: str, prompt: str) -> Reading | None:
        """The reading of a text that is one verdict, and nothing else."""
        return _read_alone(self, text)


@lru_cache(maxsize=1024)
def _read_alone(reader: VerdictReader, text: str) -> Reading | None:
    found = reader.statements(text, "")
    if len(found) != 1 or any(map(str.isalnum, text[: found[0].start] + text[found[0].end :])):
        return None
    picked = Pick(text, found[0])
    return picked.reading if picked.is_stated else None


def json_values(text: str) -> list[Json]:
    """The values in a reply that is one JSON object."""
    text = fenced[1] if text.startswith("```") and (fenced := _FENCED.fullmatch(text)) else text
    with suppress(ValueError):
        return [leaf for *_, leaf in leaves(parse(text))] if text.startswith("{") else []
    return []


def find_phrases(text: str, answers: Mapping[str, str]) -> list[Mention]:
    """Each whole-word use of a lower-case phrase. Of two that overlap, the longer counts."""
    lowered = text.lower()
    found = [
        Mention(answer, start, start + len(phrase))
        for phrase, answer in answers.items()
        if phrase in lowered
        for start in _places(lowered, phrase)
        if " " in phrase or not _DETERMINER.match(lowered, start)
    ]
    return without_overlaps(found)


def without_overlaps(mentions: list[Mention]) -> list[Mention]:
    kept: list[Mention] = []
    for mention in sorted(mentions, key=lambda each: (each.start, -each.end)):
        if not kept or mention.start >= kept[-1].end:
            kept.append(mention)
    return kept


def _places(text: str, phrase: str) -> Iterator[int]:
    start = text.find(phrase) if phrase else -1
    while start >= 0:
        end = start + len(phrase)
        if not (
            _joins(text[max(start - 2, 0) : start][::-1], phrase[0])
            or _joins(text[end : end + 2], phrase[-1])
        ):
            yield start
        start = text.find(phrase, end)


def _joins(outward: str, edge: str) -> bool:
    """Whether the characters beside a phrase make it part of a longer word or number."""
    if edge.isdigit() and outward[:1] in (".", ",") and outward[1:].isdigit():
        return True
    is_apart = outward in _KOREAN_IS or _UNSPACED.search(edge + outward[:1])
    return outward[:1].isalnum() and not is_apart
