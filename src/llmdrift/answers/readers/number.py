"""One number: "$1,200.00" is 1200, "1/2" is 0.5 and "15%" is 15."""

import re
from collections.abc import Iterator
from decimal import Decimal
from fractions import Fraction
from functools import lru_cache

from llmdrift.answers import wording
from llmdrift.answers.base import NO_ANSWER, ValueReader
from llmdrift.answers.markup import EDGE, boxes, readable
from llmdrift.answers.numerals import find_numbers, with_plain_numerals
from llmdrift.answers.references import final_answer
from llmdrift.answers.refusals import is_refusal
from llmdrift.answers.statements import (
    Force,
    Mention,
    Surroundings,
    corrections,
    turns,
    without_listings,
)
from llmdrift.errors import UsageError
from llmdrift.records import Item, Reading

_ANNOUNCEMENT = re.compile(r"answer|####")
_BEFORE_OPERATOR = re.compile(r"[)$ ]{0,3}(?:[-+*/×÷x^=≈]|\\+(?:times|cdot|div)) ?[-($\d]")
_AFTER_OPERATOR = re.compile(
    r"(?:[\d)] ?(?:[-+*/×÷x^]|\\+(?:times|cdot|div)|of the) ?\(?|sqrt[{(]|√|^\W{0,12}(?:±|\\pm) ?)$"
)
_WORKING = re.compile(r"(?:[\d ().,+\-*/×÷^$%]|\b[a-z]\b|\\times|\\cdot|[=≈])*[=≈][ $*]*$")
_LABELS = re.compile(r"(?:step|case|part|option|question|page|(?<!#)#) ?$")
_NUMBERS_A_LINE = re.compile(r"[.)]\**[ \t]+\S")
_RANGE = re.compile(r"\d ?[-–] ?\d| to \d")
_RESULT = re.compile(
    r"(?:[=≈:]|\b(?:is|are|was|were|be|equals?|gets?|gives?|has|have|found|total of|only|exactly"
    r"|(?:cost|make|earn|need|take|pay|spend|leave|total|yield)s?|comes to|made|paid|spent"
    r"|leaving)"
    r"(?: (?:about|approximately|around|roughly|just))?)$"
)
_NOT_A_NUMBER = re.compile(
    r"\\+(?:sqrt|pi|pm|frac|infty|log|ln|sin|cos)|[√π±]|\d[a-z]\b(?<![mgslhk])"
)
_UNIT_ONLY = re.compile(r"[^\d\n]{0,25}|(?:out of|\()[^\n]{1,60}")
_REMAINS = re.compile(r"(?:[a-z]{1,15} )?(?:are left|remain|in total|in all|altogether)\b")
_DEGREES = re.compile(r"\^(?:\{\\+circ\}|\\+circ)")
_MAYBE_NEGATIVE = re.compile(r"[$€£ ]{0,2}\([$€£]?\d[\d., ]*\)|[$€£]?\d[\d., ]*-")
_CHECKS = re.compile(r"\n[*#( ]{0,5}(?:check|verification|to (?:check|verify))\**[:,]")
_TOLERANCE = re.compile(
    r"(?P<amount>(?:\d{1,20}\.?\d{0,20}|\.\d{1,20})(?:[eE][-+]?\d\d?)?) ?(?P<percent>%)?"
)
_AS_SHOWN = re.compile(
    r"-?\d{1,15}(?:[.,](?P<decimals>\d{1,15}))?\s?\\?(?P<percent>%)"
    r"|-?\d[.,](?P<digits>\d{2,15})E(?P<exponent>[-+]\d\d)"
)
_SYMBOL_FOLLOWS = re.compile(r" ?(?:\\+(?:sqrt|pi(?![a-z]))|[√π]|sqrt\()")
_SUM_FOLLOWS = re.compile(r"(?: ?[a-z/]{1,15}){0,3} [-+*/x×÷] \$?\d[^\n=]{0,80}+=")
_NEIGHBOURS = re.compile(r"[a-z]+ \$?\d[\d.,]*%? [a-z]+")
_SENTENCES_LOOKED_AT = 4
_LONGEST = 1000


class Number(ValueReader):
    """`tolerance` is an amount, or a share of the reference such as `1%`.

    `decimal_comma` reads a reference such as 1,234 as a little over one.
    """

    takes_argument = True

    def __init__(self, tolerance: str = "0", decimal_comma: bool = False) -> None:
        found = _TOLERANCE.fullmatch(tolerance.strip())
        if not found:
            raise UsageError(
                f"The tolerance cannot be '{tolerance}'. Write number:0.01, or number:1%."
            )
        self._is_relative = bool(found["percent"])
        self._tolerance = Fraction(found["amount"]) / (100 if self._is_relative else 1)
        self._decimal_comma = decimal_comma

    def read(self, reply: str, *, prompt: str = "", truncated: bool = False) -> Reading:
        if reply.isascii() and reply.isdigit():
            return Reading(reply.lstrip("0") or "0")
        for text in turns(_without_degrees(readable(with_plain_numerals(reply)).lower())):
            stated = _stated(text, truncated)
            if stated and (truncated or not corrections(text, stated.end)):
                return Reading(stated.answer or None)
            concluded = None if truncated else _concluded(text, stated.end if stated else 0, prompt)
            if not (stated or truncated):
                concluded = _headline(text, prompt) or concluded
            if stated:
                corrected = concluded and concluded.force >= Force.ASIDE
                return Reading((concluded if concluded and corrected else stated).answer or None)
            if concluded and not is_refusal(text, prompt):
                return Reading(concluded.answer, as_asked=False)
        return NO_ANSWER

    def read_item(
        self, reply: str, item: Item, *, prompt: str = "", truncated: bool = False
    ) -> Reading:
        """A spreadsheet rounds what it shows: its 33.3% stands for 33.33%, and for 1/3."""
        reading = self.read(reply, prompt=prompt, truncated=truncated)
        shown = _AS_SHOWN.fullmatch(item.reference or "")
        expected = self.canonical(shown[0]) if shown else None
        if not (shown and expected and reading.answer and len(reading.answer) < _LONGEST):
            return reading
        rounded = shown["decimals"] or shown["exponent"]
        last_digit = int(shown["exponent"] or 0) - len(shown["decimals"] or shown["digits"] or "")
        slack = Fraction(Decimal(1).scaleb(last_digit)) / 2 if rounded else 0
        as_share = shown["percent"] and not re.search(r"%|per ?cent", reply[-EDGE:])
        values = [Fraction(reading.answer) * scale for scale in ((1, 100) if as_share else (1,))]
        is_right = any(abs(value - Fraction(expected)) <= slack for value in values)
        return Reading(expected, as_asked=reading.as_asked) if is_right else reading

    def matches(self, answer: str, expected: str) -> bool:
        if answer == expected or not self._tolerance or len(answer + expected) > _LONGEST:
            return answer == expected
        scale = abs(Fraction(expected)) if self._is_relative else 1
        return abs(Fraction(answer) - Fraction(expected)) <= self._tolerance * scale

    def canonical(self, reference: str, *, prompt: str = "") -> str | None:
        """In accounts, "(7)" and "7-" are -7. Elsewhere they are 7, so neither is guessed."""
        if reference.isdigit():
            return self.read(reference).answer
        reference = final_answer(reference).strip()
        if _MAYBE_NEGATIVE.fullmatch(reference):
            return None
        if self._decimal_comma or re.fullmatch(r"-?(?:0,\d+|\d,\d+[eE][-+]\d+)", reference):
            reference = reference.replace(".", "").replace(",", ".")
        return super().canonical(reference, prompt=prompt)


def _without_degrees(text: str) -> str:
    return _DEGREES.sub("°", text) if "circ" in text else text


def _stated(text: str, truncated: bool) -> Mention | None:
    """The last number in a box; else one announced as the answer, or alone on an outer line."""
    for box in reversed(boxes(text)):
        if (
            (final := text.rfind("final answer", box.end())) > 0
            and not truncated
            and (announced := _announced(text, final + len("final answer")))
        ):
            return announced
        inside = re.split(r"=|\\approx", box[1])[-1].strip()
        if inside.strip(". ") and not Surroundings(text, Mention("", *box.span())).negated:
            numbers = find_numbers(inside)
            is_one = len(numbers) == 1 and not _NOT_A_NUMBER.search(inside)
            return Mention(numbers[0].answer if is_one else "", *box.span())
    for word in reversed(list(_ANNOUNCEMENT.finditer(text))[-20:]):
        if announced := _announced(text, word.end()):
            # The token limit may have cut its last digits.
            return None if truncated and announced.end == len(text) else announced
    last_line = text.rfind("\n") + 1
    closing = None if truncated and last_line else _alone(text, last_line, len(text))
    opening = wording.SENTENCE_END.search(text, 0, 450)
    if closing or not opening or text.startswith(("1. ", "**1. ")):
        return closing
    return _alone(text, 0, opening.start())


def _announced(text: str, start: int) -> Mention | None:
    for number in _results(text, start, min(start + 200, len(text)))[:4]:
        before = text[max(number.start - 60, 0) : number.start]
        working = _WORKING.search(before) if "=" in before or "≈" in before else None
        begins = number.start - len(working[0].lstrip()) if working else number.start
        around = Surroundings(text, Mention(number.answer, begins, number.end))
        if around.lead.endswith("boxed"):  # a box that was passed over, as an example
            continue
        if not around.negated and (around.announced or around.opener.strip().endswith("####")):
            working = _SUM_FOLLOWS.match(text, number.end)  # "12 pens + 9 pens = 21 pens"
            results = (
                _results(text, working.end(), min(working.end() + 30, len(text))) if working else []
            )
            return results[0] if results else number
    return None


def _alone(text: str, start: int, end: int) -> Mention | None:
    numbers = find_numbers(text, start, end) if end - start < 450 else []
    if len(numbers) != 1:
        return None
    rest = text[start : numbers[0].start] + text[numbers[0].end : end]
    return None if rest.strip(" *_`\"'$[](){}.!€£") else numbers[0]


def _headline(text: str, prompt: str) -> Mention | None:
    """The one result in bold in the opening sentence, where all that follows is remarks."""
    opening = wording.SENTENCE_END.search(text, 0, 450) if "**" in text[:450] else None
    if not opening or re.search(r"\*\*[^*]{0,20}\d|[=≈]", rest := text[opening.end() :]):
        return None
    if wording.CONCLUDES.search(rest) or corrections(text, opening.start()):
        return None
    numbers = _candidates(text, 0, opening.end(), prompt)
    bold = [
        each
        for each in numbers
        if each.force is Force.CONCLUDED and _RESULT.search(Surroundings(text, each).lead[-30:])
    ]
    return bold[0] if len(bold) == 1 else None


def _concluded(text: str, start: int, prompt: str) -> Mention | None:
    """The result that the last sentences give."""
    text = _without_check(text)
    sentences = list(_sentences(text, max(start, len(text) - 2000)))
    found = None
    for begin, end in reversed(sentences[-_SENTENCES_LOOKED_AT:]):
        turn = wording.CONCLUDES.search(text, begin, end)
        numbers = _candidates(text, begin, end, prompt)
        numbers = [each for each in numbers if turn and each.start > turn.start()] or numbers
        force = max((number.force for number in numbers), default=Force.NONE)
        best = [number for number in numbers if number.force is force]
        if best and len({number.answer for number in best}) > 1 and force is not Force.IMPLIED:
            return found
        if found and best and best[-1].answer == found.answer:  # it repeats this result
            found.force = max(found.force, force)
        is_remark = found is None or found.force is Force.PASSING
        if best and (force is Force.CONCLUDED or (is_remark and turn)):
            return best[-1]
        found = found or (best[-1] if best else None)
    return found


def _without_check(text: str) -> str:
    """A closing check works backwards from the result, unless it leads to a new one."""
    check = _CHECKS.search(text)
    if not check or wording.CONCLUDES.search(text, check.end()) or corrections(text, check.end()):
        return text
    return text[: check.start()]


def _candidates(text: str, start: int, end: int, prompt: str) -> list[Mention]:
    counted: list[Mention] = []
    for number in _results(text, start, min(end, start + 600)):
        around = Surroundings(text, number)
        if (
            around.negated
            or around.lead.endswith("boxed")
            or _repeats_the_question(text, number, prompt)
            or text[start:end].rstrip().endswith("?")
        ):
            continue
        if around.emphasized:
            number.force = Force.CONCLUDED
        elif around.lead.endswith(("=", "≈")):
            number.force = Force.IMPLIED
        elif _RESULT.search(around.lead[-30:]) or wording.JUST_CORRECTED.search(around.lead[-30:]):
            elaborates = counted and around.lead.endswith((":", "which is", "which are"))
            number.force = Force.PASSING if elaborates else Force.ASIDE
        elif number.needs is Force.PASSING and _heads_the_answer(around):
            number.force = Force.ASIDE
        elif number.answer not in _numbers_of(prompt):
            opens = around.starts_sentence and number.answer != "1"
            number.force = Force.ASIDE if opens and number.needs > Force.PASSING else Force.PASSING
        if number.force >= number.needs:
            counted.append(number)
    return counted


def _repeats_the_question(text: str, number: Mention, prompt: str) -> bool:
    """As the 40 of "one crate has exactly 40 pears", where that is what was asked about."""
    phrases = _phrases_asked(prompt)
    return bool(phrases) and any(
        each in text[max(number.start - 30, 0) : number.end + 30]
        and each.split()[1].lstrip("$") == text[number.start : number.end].lstrip("$")
        for each in phrases
    )


@lru_cache(maxsize=64)
def _phrases_asked(prompt: str) -> list[str]:
    asked = re.search(
        r"\b(?:how (?:many|much)|what|which)\b[^.?,]{1,300}\?\W*$", prompt[-400:].lower()
    )
    return _NEIGHBOURS.findall(asked[0]) if asked else []


def _heads_the_answer(around: Surroundings) -> bool:
    """As in "12 eggs", "31 out of 36" and "of the 36, 31 are left"."""
    if around.starts_reply and _UNIT_ONLY.fullmatch(around.trail):
        return True
    return bool(_REMAINS.match(around.trail))


def _results(text: str, start: int, end: int) -> list[Mention]:
    """The numbers that are not operands, list markers or one of several on offer."""
    numbers = [each for each in find_numbers(text, start, end) if not _is_working(text, each)]
    return list(without_listings(text, numbers))


def _is_working(text: str, number: Mention) -> bool:
    before = text[max(number.start - 12, 0) : number.start]
    heads_line = not before.rpartition("\n")[2].strip(" *#") and (
        number.start < 5 or "\n" in before
    )
    numbers_line = heads_line and _NUMBERS_A_LINE.match(text, number.end)
    return bool(
        (numbers_line and (number.start >= 5 or "\n2" in text[:2000]))
        or _BEFORE_OPERATOR.match(text, number.end)
        or _SYMBOL_FOLLOWS.match(text, number.end)
        or _AFTER_OPERATOR.search(before)
        or _LABELS.search(before)
        or _RANGE.match(text, number.end - 1)
    )


def _sentences(text: str, start: int) -> Iterator[tuple[int, int]]:
    for end in wording.SENTENCE_END.finditer(text, start):
        if text[start : end.start()].strip():
            yield start, end.end()
        start = end.end()
    yield start, len(text)


@lru_cache(maxsize=64)
def _numbers_of(prompt: str) -> frozenset[str]:
    return frozenset(number.answer for number in find_numbers(prompt[-EDGE:].lower()))


READER = Number
