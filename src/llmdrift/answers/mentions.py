"""Finds a known short answer in a reply, and tells whether the reply gives it as its answer."""

import re
from collections.abc import Iterator, Sequence
from functools import cached_property
from itertools import accumulate, islice

from llmdrift.answers import wording
from llmdrift.answers.markup import plain_characters
from llmdrift.answers.tokens import Token, tokens_of, without_accents

Span = tuple[int, int]

_MOST_PLACES = 20
_WORDS_BETWEEN = 2
"""So many words may stand between two of the answer's, as a middle name does."""
_ARTICLES = frozenset(("the", "a", "an"))
_SMALL_WORDS = _ARTICLES | frozenset(
    ["of", "and", "in", "on", "at", "to", "for", "by", "his", "her", "its", "their", "your"]
)
_TITLES = frozenset(
    [
        "sir",
        "dame",
        "lord",
        "dr",
        "mr",
        "mrs",
        "ms",
        "king",
        "queen",
        "president",
        "general",
        "captain",
        "pope",
    ]
)
_ASKS_FOR_ORDER = re.compile(r"\b(?:sort|order|rank|sequence|revers|arrang|respectiv|alphabet)")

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
_LIST_BREAK = re.compile(r",(?!\d)|[;\n|]| and ")
_BULLET = re.compile(r"^ *(?:[-•]|\d\d?[.)]) (.{1,40})$", re.MULTILINE)
_OFFERS = re.compile(r"\b(?:one of|among|candidates|possibilit|possible answers|options|guesses)")
_SENTENCE_END = re.compile(r"\n|(?<!\b\w)(?<!\b(?:st|mr|dr|sr|jr|mt))[.!?](?= |$)")


class Passage:
    """A text, ready to be searched. `cased` and `text` agree in their positions."""

    def __init__(self, text: str) -> None:
        plain = without_accents(plain_characters(text))
        self.cased = re.sub(r"[^\S\n]+", " ", re.sub(r"[*_`\"]+", "", plain.replace("_", " ")))
        self.text = self.cased.lower()

    @cached_property
    def tokens(self) -> list[Token]:
        return tokens_of(self.text)

    @cached_property
    def forms(self) -> list[str]:
        return [token.form for token in self.tokens]

    @cached_property
    def _joined(self) -> tuple[str, dict[int, int]]:
        """All forms in a row, and the token at each border between two."""
        borders = accumulate(map(len, self.forms), initial=0)
        return "".join(self.forms), {border: at for at, border in enumerate(borders)}

    def places(self, forms: Sequence[str]) -> Iterator[Span]:
        """Where these words stand together, however spaced: "Wi-Fi" is "wifi"."""
        (joined, borders), needle = self._joined, "".join(forms)
        start = joined.find(needle) if needle else -1
        while start >= 0:
            if start in borders and (end := start + len(needle)) in borders:
                yield self.tokens[borders[start]].start, self.tokens[borders[end] - 1].end
            elif needle[0] == "(" and (within := self._token_around(start, len(needle))):
                yield within
            start = joined.find(needle, start + 1)

    def _token_around(self, start: int, length: int) -> Span | None:
        """The date that a year is part of."""
        joined, borders = self._joined
        if length == len("(2024)") and joined[start - 1] == "/" and start + length in borders:
            return self.tokens[borders[start + length] - 1][1:]
        return None

    def spread_places(self, forms: Sequence[str]) -> Iterator[Span]:
        """Where they stand in this order in one clause, with a few other words between."""
        for first in (at for at, form in enumerate(self.forms) if form == forms[0]):
            at = first
            for form in forms[1:]:
                ahead = self.forms[at + 1 : at + 2 + _WORDS_BETWEEN]
                if form not in ahead:
                    break
                at += 1 + ahead.index(form)
            else:
                span = self.tokens[first].start, self.tokens[at].end
                if not re.search(r"\b(?:not|or|no|never)\b|n't|[;\n]", self.text[slice(*span)]):
                    yield span

    def sentence_around(self, span: Span) -> tuple[str, str]:
        """What its sentence says before the span, and after."""
        before = _SENTENCE_END.split(self.text[max(span[0] - 300, 0) : span[0]] + "_")[-1]
        after = self.text[span[1] : span[1] + 300]
        end = _SENTENCE_END.search(self.text, span[1], span[1] + 300)
        return before[:-1].rstrip(" '(["), after[: end.end() - span[1]] if end else after


class Search:
    """Looks for any of an item's accepted answers in one reply."""

    def __init__(self, reply: Passage, answers: Sequence[Passage], prompt: Passage) -> None:
        self._reply, self._answers, self._prompt = reply, answers, prompt

    def given_at(self) -> int:
        """Where the reply first gives an accepted answer as its own, or -1."""
        found = (span for answer in self._answers for span in self._given(answer))
        return min((start for start, _ in found), default=-1)

    def _given(self, answer: Passage) -> Iterator[Span]:
        for span in islice(self._places(answer), _MOST_PLACES):
            if self._is_whole(span, answer) and self._is_asserted(span) and not self._hedges(span):
                yield span

    def _places(self, answer: Passage) -> Iterator[Span]:
        reply, forms = self._reply, answer.forms
        if len(forms) > 1 and forms[0] in _ARTICLES:
            forms = forms[1:]
        if not forms:
            return
        yield from reply.places(forms)
        content = [form for form in forms[:-1] if form not in _SMALL_WORDS] + forms[-1:]
        if len(content) > 2 and content[0] in _TITLES:
            content = content[1:]
        is_list = "," in answer.text or "and" in forms
        if len(content) > 1 and not (is_list and _ASKS_FOR_ORDER.search(self._prompt.text)):
            yield from reply.spread_places(content)
            if "and" in forms:
                yield from self._places_of_parts(answer)
        yield from self._places_in_short(content)

    def _places_of_parts(self, answer: Passage) -> Iterator[Span]:
        """ "Red and blue" is "blue and red"."""
        parts = [Passage(part).forms for part in re.split(r",| and | & ", answer.text)]
        wanted = [[form for form in part if form not in _ARTICLES] for part in parts if part]
        spans = [next(self._reply.places(part), None) for part in wanted]
        if found := [span for span in spans if span and all(spans)]:
            start, end = min(found)[0], max(found)[1]
            if end - start < 2 * len(answer.text) and " or " not in self._reply.text[start:end]:
                yield start, end

    def _places_in_short(self, content: Sequence[str]) -> Iterator[Span]:
        """Without the noun that the question supplies: "Which ocean…?" "The Pacific."."""
        asked = self._question
        if len(content) < 2 or not asked:
            return
        rest = [form for form in content if form not in asked]
        if rest and rest in (content[1:], content[:-1]) and not set(rest) & set(self._prompt.forms):
            yield from (span for span in self._reply.places(rest) if self._stands_alone(span))

    @cached_property
    def _question(self) -> frozenset[str]:
        """The words of the prompt's last question."""
        text = self._prompt.text
        end = text.rfind("?")
        return frozenset(
            Passage(self._prompt.sentence_around((end, end))[0]).forms if end > 0 else ()
        )

    def _stands_alone(self, span: Span) -> bool:
        """Whether it is a name in itself, and not part of a longer one."""
        cased = self._reply.cased
        before = re.search(
            r"(?<![.!?] )\b(?!The )[A-Z]\w+ $", cased[max(span[0] - 30, 0) : span[0]]
        )
        return not before and not re.match(r" [A-Z]", cased[span[1] : span[1] + 2])

    def _is_whole(self, span: Span, answer: Passage) -> bool:
        """False for "New York" as York, and for the input of a task that was to change it."""
        said = self._reply.text[slice(*span)]
        longer = _QUALIFIED.search(self._reply.cased[max(span[0] - 12, 0) : span[0]])
        if longer and longer[0].lower() not in self._prompt.text:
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
        return self._is_listed(span, before, after)

    def _is_listed(self, span: Span, before: str, after: str) -> bool:
        text = self._reply.text
        bullets = list(_BULLET.finditer(text))
        if any(each.start() <= span[0] < each.end() for each in bullets):
            items = [each[1] for each in bullets]
        elif _OFFERS.search(before) and len(before) < 80:
            items = _LIST_BREAK.split(
                f"{before[_OFFERS.search(before).end() :]} {text[slice(*span)]}{after}"
            )
        else:
            items = re.split(rf"{_LIST_BREAK.pattern}|\. ", text.rpartition(": ")[2])
        items = [item for item in items if item.strip(" .")]
        if any(len(item.split()) > 4 for item in items[1:]):
            return False
        asked = set(self._question)
        rivals = [
            item
            for item in items
            if not self._names_an_answer(item) and not asked.issuperset(Passage(item).forms)
        ]
        return (
            len(rivals) > 1
            and len(items[0].split()) < 8
            and not any("," in each.text for each in self._answers)
        )

    def _names_an_answer(self, text: str) -> bool:
        passage = Passage(text)
        return any(any(passage.places(answer.forms)) for answer in self._answers)


def _holds(text: str, phrase: str) -> bool:
    return phrase in text and bool(re.search(rf"(?<!\w){re.escape(phrase)}(?!\w)", text))
