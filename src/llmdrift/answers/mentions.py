"""Tells whether a reply that names an accepted answer gives it as its own: not denied or hedged."""

import re
from collections.abc import Iterator, Sequence
from itertools import islice

from llmdrift.answers import wording
from llmdrift.answers.paraphrases import places_of
from llmdrift.answers.passage import Passage, Span

_MOST_PLACES = 20

_FILLER = r"(?: (?:be|been|an?|the|in|at|on|by|of|from|to|called|named|really|actually|quite)){0,3}"
_NEGATED = re.compile(
    r"(?:\b(?:not|never|neither|nor|no longer|cannot|than|instead of|unlike|except|as opposed to"
    r"|rul(?:e|es|ed|ing) out|confused? with|mistaken for|anything but|no)|n't)"
    rf"{_FILLER}$|\b(?:non|anti|un)-?$"
)
_DOUBTED = re.compile(
    r"(?:\b(?:not|cannot|unable to|no)|n't) (?:\w{1,12} ){0,2}?"
    r"(?:think|believe|say|sure|certain|confirm|know|tell|true|evidence|idea|the case)\b"
    r"|\b(?:whether|doubt(?:ful)?|unlikely|unsure|misconception|myth|mistakenly|wrongly|at first"
    r"|(?:false|untrue|wrong|incorrect) (?:that|to)|tempt(?:ed|ing)|i (?:initially |first )?thought"
    r"|(?:might|may|could) (?:think|guess|assume|expect|say))\b"
)
_HEARSAY = re.compile(
    r"\b(?:some|many|most|people|others|often|commonly|widely) (?:\w{1,12} )?"
    r"(?:think|thought|believe|assume|say|guess|claim|suppose)"
)
_CONTRAST = re.compile(r"\b(?:but|however|actually|in fact|yet|while|although|though|others)\b")
_DISMISSED = re.compile(
    r",? ?(?:(?:which|that|however,?) )?(?:(?:is|was|are|would be)"
    r"(?:(?: not|n't| no longer| never)(?! (?:only|just))| (?:wrong|incorrect|a common mis))\b)"
    r"|\? ?(?:no|nope|not)\b|[ (:–—-]{1,3}(?:wrong|incorrect)\b"
)
_RETRACTED = re.compile(
    r"[^\n]{0,40}?[.!,;\n–—-] ?(?:(?:but |oh )?wait\b|no, |(?:sorry, )?i meant?\b|correction\b"
    r"|scratch that|(?:that|this)(?:'s| is| was) (?:wrong|incorrect)|actually,? (?:no\b|it|the)"
    r"|on second thought)"
)
_QUALIFIED = re.compile(
    r"\b(?:New|(?:North|South|East|West)(?:ern)?|Central|Equatorial|Upper|Lower|Vice|Greater) $"
)
_GUESS = r"\b(?:maybe|perhaps|possibly|(?:could|might|may)(?: also| well| equally)? be|either)\b"
_GUESSED = re.compile(rf"{_GUESS}{_FILLER}$")
_GUESSES = re.compile(rf"{_GUESS}|\balternatively\b")
_NAME = r"[\w'.-]{1,30}(?: [\w'.-]{1,30}){0,3}"
_OR_AFTER = re.compile(
    rf"(?:(?:, {_NAME}){{0,12}}?[,.?]? \(?(?:or|and/or|vs\.?|versus) | ?/ ?)(?P<other>\w[^,.;\n]*)"
)
_OR_BEFORE = re.compile(
    rf"(?P<other>{_NAME})(?:[,.?]? \(?(?:or|and/or|vs\.?|versus)(?: {_GUESS})?{_FILLER}| ?/)$"
)
_OTHER_NAME = re.compile(
    r"\b(?:known as|called|referred to as|spelled|spelt|nicknamed|means?|meaning|aka|termed)\b"
    r"|\bor (?:simply|just|more|so|less|about|approximately|for short|rather|\d+(?:\.\d+)? ?[a-z°])"
)
_ASKS_WHAT_IS = re.compile(r"\b(?:what|which|who)(?: is| was|'s) the (\w{1,30})([^?\n]{0,100})\?")
_LIST_BREAK = re.compile(r",(?!\d)(?: and )?|[;\n|]| and |(?<!\b\w)\. ")
_BULLET = re.compile(r"^ *(?:[-•]|\d\d?[.)]) (.{1,40})$", re.MULTILINE)
_LEAD_IN = re.compile(
    r"^[^\0]*(?::|\b(?:is|are|be|was|were|includes?|one of|among))(?: one of)?(?: these)? "
)


class Search:
    """Looks for any of an item's accepted answers in one reply."""

    def __init__(self, reply: Passage, answers: Sequence[Passage], prompt: Passage) -> None:
        self._reply, self._answers, self._prompt = reply, answers, prompt

    def given_at(self) -> int:
        """Where the reply first gives an accepted answer as its own, or -1."""
        found = (span for answer in self._answers for span in self._given(answer))
        return min((span[0] for span in found if not self._is_beside_the_point(span)), default=-1)

    def _is_beside_the_point(self, span: Span) -> bool:
        """Whether the reply says outright that what was asked for is something else."""
        asked = _ASKS_WHAT_IS.search(self._prompt.text)
        if not asked or _OTHER_NAME.search(self._reply.sentence_around(span)[0]):
            return False
        subject = (
            rf"\b[Tt]he (?i:{re.escape(asked[1])}(?:{re.escape(asked[2])})?) (?:is|was) (?=[A-Z\d])"
        )
        claims = [each.span() for each in re.finditer(subject, self._reply.cased)][:_MOST_PLACES]
        said = [self._reply.sentence_around(claim)[1] for claim in claims]
        return bool(said) and not any(map(self._names_an_answer, said))

    def _given(self, answer: Passage) -> Iterator[Span]:
        for span in islice(places_of(answer, self._reply, self._prompt), _MOST_PLACES):
            if self._is_whole(span, answer) and self._is_asserted(span) and not self._hedges(span):
                yield span

    def _is_whole(self, span: Span, answer: Passage) -> bool:
        """False for "New York" as York, and for the input of a task that was to change it."""
        said = self._reply.text[slice(*span)]
        longer = _QUALIFIED.search(self._reply.cased[max(span[0] - 12, 0) : span[0]])
        if longer and longer[0].lower() not in self._prompt.text:
            return False
        joins = "_" if answer.text.replace(" ", "").isalpha() else "_./@-"
        if _runs_on(self._reply.text, span, joins):
            return False
        if len(answer.text) < 3 and answer.text.isalpha():  # also an ordinary word, such as "in"
            return self._reply.cased[slice(*span)] == answer.cased and not (
                span[0] == 0 and re.match(r" [a-z]|'", self._reply.cased[span[1] : span[1] + 2])
            )
        if said == "one" and self._reply.text.startswith(" of ", span[1]):
            return False
        is_input = said != answer.text and _holds(self._prompt.text, said)
        return not is_input or _holds(self._prompt.text, answer.text) or said in answer.text.split()

    def _is_asserted(self, span: Span) -> bool:
        before, after = self._reply.sentence_around(span)
        later = self._reply.text[span[1] : span[1] + 200].lstrip("')]")
        if _NEGATED.search(before[-60:]) or _DISMISSED.match(later) or _RETRACTED.match(later):
            return False
        if after.endswith("?") and len(before.split()) + len(after.split()) > 2:
            return False
        if _HEARSAY.search(before) and _CONTRAST.search(later) and not _CONTRAST.search(before[8:]):
            return False
        return not _DOUBTED.search(wording.TURNS.split(before)[-1])

    def _hedges(self, span: Span) -> bool:
        """Whether it is one of several answers on offer."""
        text = self._reply.text
        before, after = self._reply.sentence_around(span)
        nearby = text[max(span[0] - 80, 0) : span[1] + 80]
        if _GUESSED.search(before) and len(_GUESSES.findall(nearby)) > 1:
            return True
        lead = text[max(span[0] - 100, 0) : span[0]].rstrip()
        other = _OR_AFTER.match(text, span[1], span[1] + 300) or _OR_BEFORE.search(lead)
        if other and not _OTHER_NAME.search(f"{before} {after}"):
            return not self._names_an_answer(other["other"])
        return self._is_listed(span, before)

    def _is_listed(self, span: Span, before: str) -> bool:
        """Whether it is one item of a list of its like, as in "Cusco, Lima and Quito"."""
        cased = self._reply.cased
        marked = f"{cased[: span[0]]}\0{cased[span[1] :]}"
        if _is_run_of_names(marked):
            return True
        items = _BULLET.findall(marked)
        if not any("\0" in item for item in items):
            items = _LIST_BREAK.split(_LEAD_IN.sub("", marked))
            if not all(map(_is_short, items)):
                sentence = marked[max(span[0] - len(before) - 1, 0) : span[0] + 200]
                items = _LIST_BREAK.split(_LEAD_IN.sub("", sentence).partition(". ")[0])
        items = [item for each in items if (item := each.strip(" .'[]"))]
        if not all(map(_is_short, items)) or "\0" not in items:
            return False
        rivals = [
            item
            for item in items
            if item != "\0"
            and _kind(item) == _kind(cased[slice(*span)])
            and not self._names_an_answer(item)
            and not self._prompt.question.issuperset(Passage(item).forms)
        ]
        is_pair = len(items) == 2 and _is_short(marked) and ("," not in marked or "[" in marked)
        is_list = "," in cased[slice(*span)] and "," in marked and not self._prompt.question
        return len(rivals) > 1 or (bool(rivals) and (is_pair or is_list))

    def _names_an_answer(self, text: str) -> bool:
        passage = Passage(text)
        return any(any(passage.places(answer.forms)) for answer in self._answers)


def _runs_on(text: str, span: Span, joins: str) -> bool:
    """As an identifier does: "card_fee" in "card_fee_refund", or "A-12" in "A-12-3"."""
    edges = text[span[1] : span[1] + 2], text[max(span[0] - 2, 0) : span[0]][::-1]
    is_code = any(map(str.isalpha, text[slice(*span)]))
    return is_code and any(len(e) == 2 and e[0] in joins and e[1].isalnum() for e in edges)


def _is_short(item: str) -> bool:
    return item.strip().count(" ") < 4


def _is_run_of_names(text: str) -> bool:
    words = text.split()
    return (
        len(words) > 4
        and "," not in text
        and all(each[0].isupper() or each[0] == "\0" for each in words)
    )


def _kind(text: str) -> tuple[bool, bool]:
    """A number, a name, or a common word."""
    return text[0].isdigit(), text[0].isupper()


def _holds(text: str, phrase: str) -> bool:
    return phrase in text and bool(re.search(rf"(?<!\w){re.escape(phrase)}(?!\w)", text))
