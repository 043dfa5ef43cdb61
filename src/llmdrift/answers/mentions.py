"""Tells whether a reply that names an accepted answer gives it as its own: not denied or hedged."""

import re
from collections.abc import Iterator, Sequence
from itertools import islice

from llmdrift.answers import wording
from llmdrift.answers.base import Match
from llmdrift.answers.paraphrases import exact_places, near_place
from llmdrift.answers.passage import Passage, Span
from llmdrift.answers.statements import corrections, main_clause

_MOST_PLACES = 20

_FILLER = r"(?: (?:be|been|an?|the|in|at|on|by|of|from|to|called|named|really|actually|quite)){0,3}"
_NO_NAME = re.compile(r"(?:sure|yes|certainly|okay|ok|hello|thanks|well|answer)\W*$|.*[:?!]", re.I)
_CORRECTED = re.compile(r"\b(?:no|not|wrong|it is|it's|meant?|wait|correction)\b")
_QUALIFIED = re.compile(
    r"\b(?:New|(?:North|South|East|West)(?:ern)?|Central|Equatorial|Upper|Lower|Vice|Greater) $"
)
_MORE_OF_A_NAME = re.compile(r" ([A-Z]\w*|\d{1,3}\b)")
_GUESS = r"\b(?:maybe|perhaps|possibly|(?:could|might|may)(?: also| well| equally)? be|either)\b"
_GUESSED = re.compile(rf"{_GUESS}{_FILLER}$")
_GUESSES = re.compile(rf"{_GUESS}|\balternatively\b")
_NAME = r"[\w'.-]{1,30}(?: [\w'.-]{1,30}){0,3}"
_OR_AFTER = re.compile(
    rf"(?:(?:, {_NAME}){{0,12}}?[,.?]? \(?(?:or|and/or|vs\.?|versus) | ?/ ?)(?P<other>\w[^,.;\n]*)"
)
_OR = re.compile(r"\b(?:or|vs|versus)\b|/")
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

    def match(self, within: int) -> Match:
        """The best that the reply does, up to the position `within`."""
        best = Match.WRONG
        for span, closeness in self._places():
            if span[0] <= within and closeness > best:
                best = max(best, min(closeness, self._stance(span)))
            if best is Match.RIGHT:
                break
        return best

    def _places(self) -> Iterator[tuple[Span, Match]]:
        """Other words are looked for only where the answer's own are not there."""
        absent = []
        for answer in self._answers:
            spans = list(islice(exact_places(answer, self._reply), _MOST_PLACES))
            for span in spans:
                if self._is_whole(span, answer):
                    yield span, Match.LIKELY if self._name_goes_on(span) else Match.RIGHT
            absent += [] if spans else [answer]
        for answer in absent:
            near = near_place(answer, self._reply, self._prompt)
            if near and self._is_whole(near[0], answer):
                yield near

    def _stance(self, span: Span) -> Match:
        before, after = self._reply.sentence_around(span)
        later = self._reply.text[span[1] : span[1] + 200].lstrip("')]")
        if wording.NEGATES.ends(before) or wording.DISMISSES.match(later.lstrip(", ")):
            return Match.WRONG
        if self._hedges(span, before, after):  # in a sentence, "X or Y" may be two names of one
            is_plain = len(before + after) < 60 or _GUESSES.search(before + after)
            return Match.WRONG if is_plain else Match.CLOSE
        is_asked = after.endswith("?") and self._reply.text[span[1] :] != "?"
        is_doubted = wording.DOUBTS.search(main_clause(before))
        is_taken_back = corrections(later[:60], 0) and _CORRECTED.search(later[:80])
        if is_asked or is_taken_back or is_doubted or self._is_beside_the_point(span):
            return Match.CLOSE
        return Match.LIKELY if self._says_the_same_of_another(span, before, after) else Match.RIGHT

    def _says_the_same_of_another(self, span: Span, before: str, after: str) -> bool:
        """As in "It is Cusco. It is Lima.", or with nothing but a name on each line."""
        cased = self._reply.cased
        if (
            len(cased.split()) > 2 + cased.count(" ", *span)
            and cased.istitle()
            and "," not in cased
        ):
            return True
        before, after = before.strip("-• "), after.rstrip(".!\n")
        if not all(self._reply.text.count(part) > 1 for part in (before, after)):
            return False
        name = r"[A-Z\d][\w'-]*(?: [A-Z][\w'-]*){0,3}" if cased[span[0]].isupper() else r"[\w'-]+"
        lead, trail = rf"(?i:{re.escape(before)} |it is )?", rf"(?i:{re.escape(after)})"
        frame = rf"(?:^|\. )[-• ]*{lead}({name}){trail}(?=[.!]|$)"
        others = re.findall(frame, cased, re.MULTILINE)
        return not all(self._names_an_answer(other) or _NO_NAME.match(other) for other in others)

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

    def _is_whole(self, span: Span, answer: Passage) -> bool:
        """False for "New York" as York, and for the input of a task that was to change it."""
        said = self._reply.text[slice(*span)]
        longer = _QUALIFIED.search(self._reply.cased[max(span[0] - 12, 0) : span[0]])
        if longer and longer[0].lower().strip() not in self._prompt.text:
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

    def _name_goes_on(self, span: Span) -> bool:
        """As "iPhone 15 Pro" does past iPhone 15. The longer name may be another thing's."""
        more = _MORE_OF_A_NAME.match(self._reply.cased, span[1])
        if not more or self._reply.cased[slice(*span)].islower():
            return False
        word = more[1].lower()
        return not any(_holds(known.text, word) for known in (self._prompt, *self._answers))

    def _hedges(self, span: Span, before: str, after: str) -> bool:
        """Whether it is one of several answers on offer."""
        text = self._reply.text
        nearby = text[max(span[0] - 80, 0) : span[1] + 80]
        if _GUESSED.search(before) and len(_GUESSES.findall(nearby)) > 1:
            return True
        lead = text[max(span[0] - 100, 0) : span[0]].rstrip()
        other = _OR_AFTER.match(text, span[1], span[1] + 300) or (
            _OR.search(lead[-40:]) and _OR_BEFORE.search(lead)
        )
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
            and not _NO_NAME.match(item)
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
    """As an identifier does: "card_fee" in "card_fee_refund", or "A-12" in "A-12-3" and "A-12b"."""
    edges = text[span[1] : span[1] + 2], text[max(span[0] - 2, 0) : span[0]][::-1]
    is_joined = any(len(e) == 2 and e[0] in joins and e[1].isalnum() for e in edges)
    said = text[slice(*span)]
    has_suffix = " " not in said and re.match(r"\d(?!s\b)[a-z]", text[span[1] - 1 : span[1] + 2])
    return not said.isdecimal() and bool(is_joined or has_suffix)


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
