"""A name or a phrase, which the reply may give in a sentence of its own."""

import re
from functools import lru_cache

from llmdrift.answers.base import NO_ANSWER
from llmdrift.answers.markup import EDGE, readable
from llmdrift.answers.mentions import Search
from llmdrift.answers.paraphrases import spellings
from llmdrift.answers.passage import Passage
from llmdrift.answers.readers.exact import Exact, marked_answer
from llmdrift.answers.readers.label import Label
from llmdrift.answers.readers.number import Number
from llmdrift.answers.references import accepted_answers, final_answer
from llmdrift.answers.statements import first_turn
from llmdrift.answers.tokens import without_accents
from llmdrift.answers.verdicts import find_phrases
from llmdrift.records import Item, Reading

_WORKING = re.compile(r"\d[ )%]{0,2}= ?\$?-?\d")
_OPENING = 200
"""In a truncated reply, an answer counts only within so many characters of the start."""
_LOOKED_AT = 4000

_passage = lru_cache(maxsize=256)(Passage)


class ShortAnswer(Exact):
    """The answer is the reference where the reply gives it, and else the reply's own text.

    `separator` parts a reference's accepted answers. `labels` are all the answers there are.
    """

    def __init__(self, separator: str | None = None, labels: list[str] | None = None) -> None:
        self._separator = separator
        self._labels = {label: label for each in labels or () if (label := self.canonical(each))}
        self._choose = Label(list(self._labels)) if len(self._labels) > 1 else None

    def accepted(self, reference: str) -> list[str]:
        answers = [final_answer(each) for each in accepted_answers(reference)]
        if self._separator:
            answers = [part for each in answers for part in _parts(each, self._separator)]
        return answers

    def read_item(
        self, reply: str, item: Item, *, prompt: str = "", truncated: bool = False
    ) -> Reading:
        whole = super().read_item(reply, item)
        if item.reference is None or whole.answer is None:
            return whole
        accepted = self.accepted(item.reference)
        expected = [self.canonical(each) for each in accepted]
        if whole.answer in expected:
            return Reading(expected[0], as_asked=whole.as_asked)
        text = _own_words(reply, prompt)
        if self._choose and any(m.answer not in expected for m in find_phrases(text, self._labels)):
            label = self._choose.read(text, prompt=prompt, truncated=truncated).answer
            if label:
                return Reading(label, as_asked=label == whole.answer)
        elif 0 <= _given_at(text, accepted, prompt) <= (_OPENING if truncated else len(text)):
            return Reading(expected[0], as_asked=False)
        return NO_ANSWER if truncated else whole


def _parts(reference: str, separator: str) -> list[str]:
    """A slash between two digits is a fraction's or a date's."""
    parts = re.split(rf"(?<!\d){re.escape(separator)}|{re.escape(separator)}(?!\d)", reference)
    return [part.strip() for part in parts if part.strip()] or [reference]


def _own_words(reply: str, prompt: str) -> str:
    """What the reply offers as its answer: the marked part, or all but its echo of the prompt."""
    text = first_turn(readable(reply))
    if len(prompt) > 15:
        text = text.replace(readable(prompt), "\n")
    text = marked_answer(text[-EDGE:]) or text
    return text if len(text) < 2 * _LOOKED_AT else f"{text[:_LOOKED_AT]}\n{text[-_LOOKED_AT:]}"


def _given_at(text: str, accepted: list[str], prompt: str) -> int:
    """Where the text gives an accepted answer, or -1."""
    if _WORKING.search(text) and all(re.fullmatch(r"[-$]?[\d.,]+%?", each) for each in accepted):
        number = Number()  # a step of the working is no answer
        result = number.read(text, prompt=prompt).answer
        return len(text) if result and result in map(number.canonical, accepted) else -1
    # Where the prompt holds the answer but for its accents, they are what is asked for.
    accepted = [
        each for each in accepted if each in text + prompt or without_accents(each) not in prompt
    ]
    asked = _passage(prompt[-_LOOKED_AT:])
    # To quote the sentence that answers a question is to answer it. To copy the input is not.
    if " " in text and text in readable(prompt) and (not asked.question or ". " in text):
        return -1
    ways = (way for each in accepted for way in spellings(readable(each), bool(asked.question)))
    return Search(Passage(text), [_passage(way) for way in dict.fromkeys(ways)], asked).given_at()


READER = ShortAnswer
