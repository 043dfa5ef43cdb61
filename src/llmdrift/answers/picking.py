"""Picks the answer of a reply from its statements, and tells how sure that is."""

import re
from collections.abc import Callable, Sequence
from functools import lru_cache
from typing import NamedTuple

from llmdrift.answers import wording
from llmdrift.answers.markup import readable
from llmdrift.answers.reasoning import final_text
from llmdrift.answers.refusals import is_refusal
from llmdrift.answers.statements import Force, Mention, Surroundings, corrections, turns
from llmdrift.records import Reading

Statements = Callable[[str], list[Mention]]

_CLOSING = re.compile(
    r"(?:(?i:(?:(?:so|therefore|thus|hence),? )?\**(?:the )?(?:final |correct )?answer(?: is:?|:)"
    r"\**)|####|A:) (?P<announced>[^\n]{1,40}?)\.?"
    r"|\[(?P<bracketed>\w{1,20})\]\.?"
    r"|(?:(?:So|Therefore|Thus|The)\b[^{}]*)?\W*boxed\{(?P<boxed>[\w.-]{1,20})\}[^{}]{0,99}"
)
_LIST_ITEM = re.compile(r"\W*(?:[-•|*]|\d+[.)]|[Ss]tep)")
_CONDITIONS = ("?", "if", "whether", "e.g")
_CONDITION = re.compile(r"\?|\b(?:if|whether|e\.g)\b")
HEDGE = re.compile(r"\b(?:if|not|or|but|wait|actually|whether|unless|example|format|e\.g)\b|n't")
_OPENING_ENDS = re.compile(rf"{wording.SENTENCE_END.pattern}| because ")
_PROVISIONAL = re.compile(r"\b(?:so far|thus far|for now|first glance|assum\w{1,5}|let)\b", re.I)
_STOP = re.compile(r"[.!?][\W_]{0,5}$|[^\x00-\u24ff]$")
_FINISHED = re.compile(rf"{_STOP.pattern}|\n\W{{0,4}}(?:[-•*|]|\d\d?[.)]) [^\n]*$")
_FORMULA = re.compile(r"[=\\≡]|[_^]\{")
_GOES_ON = re.compile(r"[\n=\\]|\. |[-+*/] ?[\d(]|[-+*/,]$|\([^)]*$")
_WORKING = 200
"""A reply of more characters that ends without a stop is taken to be cut off."""


class Pick(NamedTuple):
    text: str
    """The part of the reply that was read."""
    best: Mention | None
    rivals: Sequence[Mention] = ()
    """Other answers that it states about as firmly."""

    @property
    def is_stated(self) -> bool:
        return self.best is not None and _is_stated(self.best)

    @property
    def reading(self) -> Reading:
        answer = self.best.answer if self.best else None
        unsure = bool(self.rivals) or self._is_buried
        return Reading(answer, False, self.is_stated or not answer, unsure)

    @property
    def may_be_a_term(self) -> bool:
        """Whether the reply breaks off in formulas, and has not announced what was picked."""
        text, best = self.text, self.best
        if not best or len(text) < _WORKING or not _FORMULA.search(text):
            return False
        around = Surroundings(text, best)
        is_heading = around.starts_reply and around.trail.startswith("\n")
        if around.announced or is_heading or _STOP.search(text[-200:]):
            return False
        return not (around.ends_reply and self.is_stated)

    @property
    def _is_buried(self) -> bool:
        """Whether it is a mere mention in a long reply, which then goes on or breaks off."""
        if not self.best or len(self.text) < _WORKING:
            return False
        if self.is_stated or self.best.needs is Force.IMPLIED:
            return False
        before, after = self.text[: self.best.start], self.text[self.best.end :]
        goes_on = wording.SENTENCE_END.search(after) or not _FINISHED.search(after[-200:])
        return bool(goes_on and len(after) > 5 and wording.SENTENCE_END.search(before))


NO_PICK = Pick("", None)


@lru_cache(maxsize=1)
def closing_answer(reply: str) -> str | None:
    """What a reply ends on as its marked answer, or all of a short reply.

    Most replies do, and where that is one plain value, nothing else needs to be read.
    """
    if len(reply) < 20 and " " not in reply:
        return reply
    text = final_text(reply).rstrip()
    before, _, sentence = text[text.rfind("\n") + 1 :][-300:].rpartition(". ")
    found = _CLOSING.fullmatch(sentence)
    if not found or len(turns(text)) > 1:
        return None
    if (found["bracketed"] and _is_a_step(before)) or (found["boxed"] and HEDGE.search(sentence)):
        return None
    return found[found.lastgroup or 0]


def _is_a_step(line: str) -> bool:
    may_ask = any(map(line.__contains__, _CONDITIONS))  # far faster than the pattern
    return bool(_LIST_ITEM.match(line) or (may_ask and _CONDITION.search(line)))


def pick(reply: str, prompt: str, truncated: bool, statements: Statements) -> Pick:
    """`statements` gives what a text says that could be its answer, in order, with their force."""
    picked = NO_PICK
    for text in turns(readable(reply)):
        found = _despite_the_cut(text, statements) if truncated else statements(text)
        picked = _settle(text, found)
        if picked.is_stated:
            return picked
        if found and " = " not in text and is_refusal(text, prompt):
            picked = NO_PICK
        elif found and not truncated and _stops_short(text, picked.best or found[-1]):
            picked = Pick(text, None)
        elif picked.best:
            return picked
    return NO_PICK if truncated else picked


def _is_stated(mention: Mention) -> bool:
    return mention.force >= Force.OPENING and mention.needs is not Force.IMPLIED


def _settle(text: str, statements: list[Mention]) -> Pick:
    """The firmest statement, unless a correction follows it."""
    if not statements:
        return Pick(text, None)
    best = _firmest(statements)
    since = (best or statements[0]).end
    for correction in reversed(corrections(text, since)):
        later = [said for said in statements if said.start >= since + correction.start()]
        retracts = correction["retracts"] and correction.start() < 40
        if retracts or any(said.force >= Force.ASIDE for said in later):
            statements, best = later, _firmest(later)
            break
    if best is None or _is_stated(best):
        return Pick(text, best, () if best else statements)
    rivals = [s for s in statements if s.answer != best.answer and s.force >= best.force]
    return Pick(text, best, rivals)


def _firmest(statements: Sequence[Mention]) -> Mention | None:
    """None if weak statements disagree."""
    if len(statements) < 2:
        return statements[0] if statements else None
    force = max(said.force for said in statements)
    equals = [said for said in statements if said.force is force]
    if force <= Force.ASIDE and len({said.answer for said in equals}) > 1:
        return None
    return equals[0] if force is Force.OPENING else max(equals[::-1], key=lambda said: said.rank)


def _stops_short(text: str, mention: Mention) -> bool:
    """Whether the reply ends in the middle of its working, of which the mention is a step."""
    if len(text) < _WORKING or _FINISHED.search(text[-200:]) or mention.needs is Force.IMPLIED:
        return False
    return bool(_GOES_ON.search(text, mention.end))


def _despite_the_cut(text: str, statements: Statements) -> list[Mention]:
    """The last line only happens to be the last, and prose may be a step of the working.

    So only what is stated counts, or a claim that opens the reply and stands: "91 is not prime,
    because".
    """
    found = statements(f"{text}\n(more)" if "\n" in text else text)
    if stated := [said for said in found if _is_stated(said)]:
        return stated
    end = _OPENING_ENDS.search(text)
    if not end or _PROVISIONAL.search(text, 0, end.start()) or corrections(text, 0):
        return []
    claims = [said for said in statements(text[: end.start()]) if said.needs is Force.IMPLIED]
    return claims if len({said.answer for said in (*claims, *found)}) == 1 else []
