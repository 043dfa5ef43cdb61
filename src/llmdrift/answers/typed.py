"""The base of the readers of typed values: quantities, dates and pairs."""

import re
from abc import abstractmethod
from collections.abc import Callable, Iterator
from functools import cached_property, lru_cache, partial

from llmdrift.answers import values, wording
from llmdrift.answers.asked import asked_in
from llmdrift.answers.base import NO_ANSWER, Match, ValueReader
from llmdrift.answers.picking import NO_PICK, Pick, closing_answer, pick
from llmdrift.answers.references import final_answer
from llmdrift.answers.statements import Mention
from llmdrift.records import Item, Reading

_SHORT = 150
_LIMIT_BEFORE = wording.Ending(
    r"(?:\b(?:at least|at most|up to|over|under|above|below|almost|nearly|half (?:of|past)"
    r"|quarter (?:to|past)|(?:more|less) than) |[<≤≥] ?|(?<!\S)>|至少|最多|超过)[*$]{0,3}$"
)
_LIMIT_AFTER = re.compile(
    r"(?: [a-z]{1,12})?(?: (?:or (?:more|less|fewer)|and a half|dozen)\b|\+(?! ?[\w($])|以上|以下)"
)
_LIMIT_IN_TIME = wording.Ending(r"\b(?:before|after) (?:the )?\**$")
_ASKS_FOR_A_LIMIT = re.compile(
    r"\b(?:least|most|up to|m(?:in|ax)(?:imum)?|limit|can|could|may|must|need|requir\w+|allow\w*"
    r"|have to|should|before|after)\b|至少|最[多少]"
)
_ASKS_FOR_A_FAULT = re.compile(r"(?i)\b(?:not|cannot|wrong|incorrect|except|odd one)\b|n't")


class TypedReader(ValueReader):
    """A type says how to find its values in a text, and how to compare two.

    Which value is the answer is picked without a look at the reference's value.
    """

    @abstractmethod
    def values(self, text: str, prompt: str) -> list[Mention]:
        """Every value of this type in a text, in order."""

    def compare(self, given: Mention, expected: Mention, reply: str, prompt: str) -> Match:
        return Match.RIGHT if given.answer == expected.answer else Match.WRONG

    def fit(self, given: Mention, expected: Mention | None, prompt: str) -> float:
        """1 for a value of the kind that is wanted, such as by its unit, and -1 for another."""
        return 0

    def prepared(self, reply: str) -> str:
        """The reply with this type's values in their plain spelling."""
        return reply

    def may_hold(self, text: str, expected: Mention) -> bool:
        """A quick test, which spares parsing all the working of a long, wrong reply."""
        return True

    def expected(self, reference: str) -> Mention | None:
        """The value of a reference, which may be a sentence."""
        return self._pick(reference, None, "", False).best

    def canonical(self, reference: str, *, prompt: str = "") -> str | None:
        expected = self._expected(reference)
        return expected.answer if expected else None

    def read(self, reply: str, *, prompt: str = "", truncated: bool = False) -> Reading:
        return self._pick(reply, None, prompt, truncated).reading

    def read_item(
        self, reply: str, item: Item, *, prompt: str = "", truncated: bool = False
    ) -> Reading:
        """A right answer is spelled as its reference is. Only doubt about the score counts."""
        reference = item.reference or ""
        if not truncated and closing_answer(reply) == reference:
            return Reading(self.canonical(reference))
        if not (accepted := list(filter(None, map(self._expected, self.accepted(reference))))):
            return self.read(reply, prompt=prompt, truncated=truncated)
        picked = self._pick(reply, accepted[0], prompt, truncated)

        def match(given: Mention) -> tuple[Match, str]:
            return max([(self.compare(given, one, reply, prompt), one.answer) for one in accepted])

        best, is_stated = picked.best, picked.is_stated
        found, expected = match(best) if best else (Match.WRONG, "")
        if best and found >= Match.LIKELY:
            is_unconverted = self._is_unconverted(best, reference, reply, prompt)
            if is_unconverted or _is_dismissed(picked.text, best, prompt):
                found = Match.CLOSE
        if best and found >= Match.LIKELY:
            answer = best.answer if self.matches(best.answer, expected) else expected
            rivalled = any(match(rival)[0] < Match.LIKELY for rival in picked.rivals)
            unsure = rivalled or found is Match.LIKELY or _is_a_limit(picked.text, best, prompt)
            return Reading(answer, False, is_stated, unsure)
        # What comes before a marked answer is its working.
        unread = picked.text[best.end :] if best and is_stated else picked.text
        passed_over = self._anywhere(unread, accepted, prompt) if unread else ()
        unsure = found is Match.CLOSE or any(match(v)[0] >= Match.LIKELY for v in passed_over)
        if not best:
            return Reading(None, unsure=True) if unsure else NO_ANSWER
        # €40 is wrong for $40, and must not be spelled as it is.
        alike = any(self.matches(best.answer, one.answer) for one in accepted)
        answer = f"{best.answer} {best.unit or '?'}" if alike else best.answer
        return Reading(answer, False, is_stated, unsure)

    @cached_property
    def _expected(self) -> Callable[[str], Mention | None]:
        return lru_cache(4096)(lambda reference: self.expected(final_answer(reference).strip()))

    def _pick(self, reply: str, expected: Mention | None, prompt: str, truncated: bool) -> Pick:
        reply, find = self.prepared(reply), partial(self.values, prompt=prompt)
        if not truncated and (value := values.plain_answer(reply, find)):
            return Pick("", value)
        fit = partial(self.fit, expected=expected, prompt=prompt)
        statements = partial(values.statements, find=find, fit=fit, prompt=prompt, cut=truncated)
        picked = pick(reply, prompt, truncated, statements)
        return NO_PICK if picked.best and not picked.best.answer else picked

    def _is_unconverted(self, given: Mention, reference: str, reply: str, prompt: str) -> bool:
        """Where the task is to round or convert a value, the value as it was given is no answer."""
        is_as_spelled = given.answer == reference and reference in reply
        if is_as_spelled or not (task := asked_in(prompt).conversion):
            return False
        is_input = given.answer in [one.answer for one in self.values(self.prepared(task), prompt)]
        return is_input and not re.search(rf"{re.escape(final_answer(reference))}(?!\.?\d)", reply)

    def _anywhere(self, text: str, accepted: list[Mention], prompt: str) -> Iterator[Mention]:
        for sentence in wording.SENTENCE_END.split(text):
            if len(text) < _SHORT or any(self.may_hold(sentence, one) for one in accepted):
                yield from values.on_offer(sentence, self.values(sentence, prompt))


def _is_dismissed(text: str, given: Mention, prompt: str) -> bool:
    """As in "16 is wrong", unless the prompt asks which value is wrong."""
    after = text[given.end : given.end + 60].lower().lstrip("* ")
    return bool(wording.DISMISSES.match(after)) and not _ASKS_FOR_A_FAULT.search(prompt[-300:])


def _is_a_limit(text: str, given: Mention, prompt: str) -> bool:
    """Whether it only bounds the answer, as "at least 16" does where no minimum is asked for."""
    if not text:
        return False
    before = text[max(given.start - 20, 0) : given.start].lower()
    is_a_limit = (
        _LIMIT_BEFORE.ends(before)
        or _LIMIT_AFTER.match(text, given.end)
        or (given.unit in ("date", "time") and _LIMIT_IN_TIME.ends(before))
    )
    return bool(is_a_limit) and not _ASKS_FOR_A_LIMIT.search(prompt[-300:].lower())
