"""The base of the readers of typed values: quantities, dates and pairs.

A type says how to find its values in a text, and how to compare two. Which value a reply gives as
its answer is decided here, without a look at the reference's value.
"""

import re
from abc import abstractmethod
from collections.abc import Callable, Iterator
from functools import partial
from itertools import pairwise

from llmdrift.answers import wording
from llmdrift.answers.asked import Asked, asked_in
from llmdrift.answers.base import NO_ANSWER, Match, ValueReader
from llmdrift.answers.markup import boxes
from llmdrift.answers.picking import Pick, closing_answer, pick
from llmdrift.answers.references import final_answer
from llmdrift.answers.statements import Force, Mention, Surroundings, corrections, without_listings
from llmdrift.records import Item, Reading

Find = Callable[[str], list[Mention]]
Fit = Callable[[Mention], int]

_CUE = re.compile(rf"answer|####|\na:|{wording.ANSWER_IN_OTHER_LANGUAGES}")
_OPERATOR = r"(?:[-+*/×÷x^]|\\+(?:times|cdot|div))"
_OPERATES = re.compile(
    rf"[)$ ]{{0,3}}(?:{_OPERATOR}|[=≈]) ?[-($\d]|(?: ?[a-z/]{{1,15}}){{1,3}} [-+*/x×÷] \(?\$?\d"
    r"| ?(?:\\+(?:sqrt|pi(?![a-z]))|[√π]|sqrt\()"
)
_IS_PART = wording.Ending(
    rf"(?:[\d)%] ?{_OPERATOR} ?\(?|[a-z] [+*/×÷] \(?|sqrt[{{(]|√|^\W{{0,12}}(?:±|\\pm) ?"
    r"|\b(?:step|case|part|option|question|page|section|item|note|table|figure|form) |(?<!#)# ?)$"
)
"""Ends the text before an operand, or before a number that labels something."""
_SENTENCE = re.compile(r"=| (?:is|are|was|has|the) ")
_RANGE = re.compile(r" ?– ?| to ")
_NUMBERS_A_LINE = re.compile(r"[ *#]{0,5}\d\d?[.)]\**[ \t]+")
_SYMBOLIC = re.compile(r"\\+(?:sqrt|pi|pm|frac|infty|log|ln|sin|cos)|[√π±]|\d[a-z]\b(?<![mgslhk])")
_RESULT = wording.Ending(
    r"(?:[=≈:是为有は]|\b(?:is|are|was|were|be|equals?|gets?|gives?|has|have|had|found|total of"
    r"|only|exactly|(?:cost|make|earn|need|take|pay|spend|leave|total|yield)s?|comes to|made"
    r"|paid|spent|leaving|ist|sind|es|son|est|sont|é|è)"
    r"(?: (?:about|approximately|around|roughly|just))?)$"
)
_REMAINS = re.compile(r" (?:[a-z]{1,15} )?(?:are left|remain|in total|in all|altogether)\b")
_CHECKS = re.compile(
    r"(?:\n|\. )[*#( ]{0,5}(?:(?:let me|let's|to|we can|you can) (?:double.)?"
    r"(?:check|verify|confirm)|check|verification)(?: this| that| it)?\**[:,]"
)
_SENTENCES = 8
"""An unmarked answer is looked for in the first sentence, and in this many at the end."""


class TypedReader(ValueReader):
    @abstractmethod
    def values(self, text: str, prompt: str) -> list[Mention]:
        """Every value of this type in a text, in order."""

    def compare(self, given: Mention, expected: Mention, reply: str, prompt: str) -> Match:
        return Match.RIGHT if given.answer == expected.answer else Match.WRONG

    def fit(self, given: Mention, expected: Mention | None, prompt: str) -> int:
        """1 for a value of the kind that is wanted, such as by its unit, and -1 for another."""
        return 0

    def prepared(self, reply: str) -> str:
        """The reply with this type's values in their plain spelling."""
        return reply

    def may_hold(self, sentence: str, expected: Mention) -> bool:
        """A quick test, which spares parsing all the working of a wrong reply."""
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
        references = self.accepted(item.reference) if item.reference else ()
        if not (accepted := [value for text in references if (value := self._expected(text))]):
            return self.read(reply, prompt=prompt, truncated=truncated)
        picked = self._pick(reply, accepted[0], prompt, truncated)

        def match(given: Mention) -> tuple[Match, str]:
            return max((self.compare(given, one, reply, prompt), one.answer) for one in accepted)

        best = picked.best
        found, expected = match(best) if best else (Match.WRONG, "")
        if found >= Match.LIKELY:
            rivalled = any(match(rival)[0] < Match.LIKELY for rival in picked.rivals)
            return Reading(expected, False, picked.is_stated, rivalled or found is Match.LIKELY)
        passed_over = () if picked.is_stated else self._anywhere(picked.text, accepted, prompt)
        unsure = found is Match.CLOSE or any(match(v)[0] >= Match.LIKELY for v in passed_over)
        if not best:
            return Reading(None, unsure=True) if unsure else NO_ANSWER
        # €40 is wrong for $40, and must not be spelled as it is.
        alike = any(self.matches(best.answer, one.answer) for one in accepted)
        answer = f"{best.answer} {best.unit}" if alike else best.answer
        return Reading(answer, False, picked.is_stated, unsure)

    def _anywhere(self, text: str, accepted: list[Mention], prompt: str) -> Iterator[Mention]:
        for sentence in wording.SENTENCE_END.split(text):
            if any(self.may_hold(sentence, expected) for expected in accepted):
                values = without_listings(sentence, self.values(sentence, prompt))
                yield from (value for value in values if _is_offered(sentence, value))

    def _expected(self, reference: str) -> Mention | None:
        known: dict[str, Mention | None] = self.__dict__.setdefault("_references", {})
        if reference not in known:
            if len(known) > 4096:
                known.clear()
            known[reference] = self.expected(final_answer(reference).strip())
        return known[reference]

    def _pick(self, reply: str, expected: Mention | None, prompt: str, truncated: bool) -> Pick:
        reply = self.prepared(reply)
        closing = None if truncated else closing_answer(reply)
        find = partial(self.values, prompt=prompt)
        if closing and (alone := _alone(closing, find)):
            return Pick("", alone)

        def statements(text: str) -> list[Mention]:
            marked = _marked(text, find)
            if truncated or (marked and not corrections(text, marked.end)):
                return [marked] if marked else []
            fit = partial(self.fit, expected=expected, prompt=prompt)
            later = _in_prose(text, marked.end if marked else 0, find, fit, asked_in(prompt))
            return [marked, *later] if marked else later

        picked = pick(reply, prompt, truncated, statements)
        # The token limit may have cut its last digits.
        is_cut = truncated and picked.best and picked.best.start and picked.text[-1].isdigit()
        if picked.best and (not picked.best.answer or (is_cut and picked.ends_reply)):
            return Pick("", None)
        return picked


def _marked(text: str, find: Find) -> Mention | None:
    """The last value that is boxed or announced; else one alone at either end of the reply."""
    lowered, boxed = text.lower(), _boxed(text, find)
    cues = _CUE.finditer(lowered, boxed.end if boxed else 0)
    for cue in reversed(list(cues)[-20:]):
        overrides = not boxed or lowered.endswith("final ", 0, cue.start())
        if overrides and (announced := _announced(text, cue.end(), find)):
            return announced
    return boxed or _at_an_edge(text, find)


def _at_an_edge(text: str, find: Find) -> Mention | None:
    """Not one that heads or ends a list of bare values."""
    last_line, opening = text.rfind("\n") + 1, wording.SENTENCE_END.search(text, 0, 80)
    if value := _alone(text[last_line:], find, last_line):
        neighbour = text[:last_line].rstrip().rpartition("\n")[2]
    elif opening and not text.startswith(("1. ", "**1. ")):
        value = _alone(text[: opening.start()], find)
        neighbour = wording.SENTENCE_END.split(text[opening.end() :][:80].lstrip())[0]
    if value and neighbour and "=" not in neighbour and len(neighbour.split()) < 4:
        return None if {other.answer for other in find(neighbour)} - {value.answer} else value
    return value


def _boxed(text: str, find: Find) -> Mention | None:
    """A box that holds anything but one value is an answer too: an empty one."""
    for box in reversed(boxes(text)):
        inside = re.split(r"=|\\approx", box[1])[-1].strip()
        if inside.strip(". ") and not Surroundings(text, Mention("", *box.span())).negated:
            values = [] if _SYMBOLIC.search(inside) else find(inside)
            value = values[0] if len(values) == 1 else Mention("", 0, 0)
            value.start, value.end, value.force = *box.span(), Force.MARKED
            return value
    return None


def _announced(text: str, start: int, find: Find) -> Mention | None:
    """The value after "the answer is", or the result of the sum that begins there."""
    values = list(without_listings(text, _between(text, start, start + 200, find)))
    for at, value in enumerate(values[:4]):
        around = Surroundings(text, value)
        if around.lead.endswith("boxed") or around.negated:  # as in "e.g., \boxed{10}"
            continue
        if around.announced or around.opener.strip().endswith("####"):
            sums = (v for v in values[at:] if text[: v.start].rstrip(" *$").endswith(("=", "≈")))
            results = sums if _is_operand(text, value) else [value]
            if result := next((v for v in results if not _is_operand(text, v)), None):
                result.force = Force.MARKED
                return result
    return None


def _alone(line: str, find: Find, offset: int = 0) -> Mention | None:
    values = find(line) if len(line) < 80 and not _SENTENCE.search(line) else []
    if len(values) != 1:
        return None
    [value] = values
    if (line[: value.start] + line[value.end :]).strip(" *_`\"'$[](){}.!€£"):
        return None
    value.start, value.end, value.force = value.start + offset, value.end + offset, Force.MARKED
    return value


def _in_prose(text: str, start: int, find: Find, fit: Fit, asked: Asked) -> list[Mention]:
    """The values from the last conclusion on, which supersedes the working before it.

    They are ranked by their kind, their place in the sentence, and how far it echoes the question.
    """
    sentences = list(_sentences(_without_check(text), start))
    found: list[tuple[Mention, str]] = []
    for begin, end in reversed(sentences[:1] + sentences[1:][-_SENTENCES:]):
        values, concludes = _results(text, begin, end, find, fit, asked)
        if concludes:  # a result that follows the working is what it led to
            for later, _ in found:
                later.rank += 2 * (later.rank > 0)
        elif begin == start and not _NUMBERS_A_LINE.match(text):  # the answer may come first
            for value in values:
                value.rank += 1
        found[:0] = [(value, text[begin:end]) for value in values]
        if concludes:
            break
    if len({value.answer for value, _ in found}) < 2:
        return [value for value, _ in found]
    echoes = [asked.echoes(sentence) for _, sentence in found]
    for (value, _), echo in zip(found, echoes, strict=True):
        value.rank += 3 * fit(value) + 2 * echo / max(2, *echoes)
    best = max((value for value, _ in reversed(found)), key=lambda value: value.rank)
    return [
        value
        for value, _ in found
        if best.rank - value.rank < (1 if value.unit and best.unit not in ("", value.unit) else 3.5)
    ]


def _without_check(text: str) -> str:
    """A closing check works backwards from the result, unless it leads to a new one."""
    lowered = text.lower()
    check = _CHECKS.search(lowered) if "=" in text else None
    if (
        not check
        or wording.CONCLUDES.search(lowered, check.end())
        or corrections(text, check.end())
    ):
        return text
    return text[: check.start()]


def _results(
    text: str, start: int, end: int, find: Find, fit: Fit, asked: Asked
) -> tuple[list[Mention], bool]:
    """The values that a sentence offers, and whether it draws a conclusion."""
    sentence = text[start:end].lower()
    if sentence.rstrip().endswith("?"):
        return [], False
    concluded: list[Mention] = []
    if (equals := max(sentence.rfind("="), sentence.rfind("≈"))) >= 0:
        concluded = _offered(text, start + equals, end, find)
    elif turn := wording.CONCLUDES.search(sentence):
        concluded = [v for v in _offered(text, start + turn.start(), end, find) if fit(v) >= 0]
    results: list[Mention] = []
    for value in concluded or _offered(text, start, end, find):
        lead = text[max(start, value.start - 30) : value.start].lower()
        is_bold = lead.rstrip("$([ ").endswith("**")
        lead = lead.rstrip("*$([ \"'")
        elaborates = results and lead.endswith((":", "which is", "which are"))
        is_result = not elaborates and bool(_RESULT.ends(lead) or _REMAINS.match(text, value.end))
        is_given = asked.holds(text[value.start : value.end])
        is_word = value.needs > Force.PASSING
        if is_result or is_bold or not (is_given or (is_word and value.answer == "1")):
            value.force, value.needs = Force.IMPLIED, Force.PASSING
            value.rank = is_result + 2 * is_bold + lead.endswith("=") - is_given - is_word
            results.append(value)
    return results, bool(concluded and results)


def _offered(text: str, start: int, end: int, find: Find) -> list[Mention]:
    """Without a list's marker, the ends of a range, and "3 or 4"."""
    marker = _NUMBERS_A_LINE.match(text, start)
    values = _between(text, marker.end() if marker else start, min(end, start + 600), find)
    ranges = [(a, b) for a, b in pairwise(values) if _RANGE.fullmatch(text, a.end, b.start)]
    return [
        value
        for value in without_listings(text, values)
        if _is_offered(text, value) and not any(value in ends for ends in ranges)
    ]


def _is_offered(text: str, value: Mention) -> bool:
    """Whether a value could be the answer: no operand or label, and not denied."""
    lead = text[max(value.start - 30, 0) : value.start].lower()
    if _is_operand(text, value) or lead.rstrip("{ ").endswith("boxed"):
        return False
    return not wording.NEGATES.ends(lead.rstrip(" *$([\"'"))


def _is_operand(text: str, value: Mention) -> bool:
    before = text[max(value.start - 12, 0) : value.start].lower()
    return bool(_OPERATES.match(text, value.end) or _IS_PART.ends(before))


def _between(text: str, start: int, end: int, find: Find) -> list[Mention]:
    values = find(text[start:end])
    for value in values:
        value.start += start
        value.end += start
    return values


def _sentences(text: str, start: int) -> Iterator[tuple[int, int]]:
    for end in wording.SENTENCE_END.finditer(text, start):
        if not _NUMBERS_A_LINE.fullmatch(text[start : end.end()]):
            yield start, end.end()
            start = end.end()
    yield start, len(text)
