"""The base of the readers that choose among a few known answers."""

import re
from abc import abstractmethod
from collections.abc import Iterator, Mapping

from llmdrift.answers import wording
from llmdrift.answers.base import NO_ANSWER, ValueReader
from llmdrift.answers.markup import readable
from llmdrift.answers.refusals import is_refusal
from llmdrift.answers.statements import Force, Mention, corrections, settle, turns
from llmdrift.records import Reading

# "no divisors" and "neither of them" say nothing; "neither true nor false" does.
_DETERMINER = re.compile(
    rf"no(?:-\w| (?!{wording.CONTINUES}|(?:or|is|would) )[a-z])"
    rf"|neither (?!{wording.CONTINUES}|[^.\n]{{1,60}} nor )\w"
)
_OPENING_ENDS = re.compile(rf"{wording.SENTENCE_END.pattern}| because ")
_PROVISIONAL = re.compile(r"\b(?:so far|thus far|for now|first glance|assum\w{1,5}|let)\b", re.I)


class VerdictReader(ValueReader):
    @abstractmethod
    def statements(self, text: str, prompt: str) -> list[Mention]:
        """What the text says that could be its verdict, in order."""

    def read(self, reply: str, *, prompt: str = "", truncated: bool = False) -> Reading:
        for text in turns(readable(reply)):
            find = self._statements_if_truncated if truncated else self.statements
            verdict = settle(text, find(text, prompt))
            if verdict and (_is_stated(verdict) or not is_refusal(text, prompt)):
                return Reading(verdict.answer, as_asked=_is_stated(verdict))
        return NO_ANSWER

    def _statements_if_truncated(self, text: str, prompt: str) -> list[Mention]:
        """Its last line only happens to be the last, and prose may be a step of the working."""
        found = self.statements(f"{text}\n(more)" if "\n" in text else text, prompt)
        return [each for each in found if _is_stated(each)] or self._opening(text, prompt, found)

    def _opening(self, text: str, prompt: str, later: list[Mention]) -> list[Mention]:
        """A claim that opens the reply, as in "91 is not prime, because", and stands."""
        end = _OPENING_ENDS.search(text)
        if not end or _PROVISIONAL.search(text, 0, end.start()) or corrections(text, 0):
            return []
        first = self.statements(text[: end.start()], prompt)
        claims = [each for each in first if each.needs is Force.IMPLIED]
        return claims if len({each.answer for each in (*claims, *later)}) == 1 else []


def _is_stated(mention: Mention) -> bool:
    return mention.force >= Force.OPENING and mention.needs is not Force.IMPLIED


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
    return outward[:1].isalnum()
