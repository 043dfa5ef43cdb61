"""Tells from the form of a reference which reader suits it."""

import re
from collections.abc import Iterable
from functools import lru_cache

from llmdrift.answers.assertions import is_assertion
from llmdrift.answers.dates import NUMERIC, find_moments
from llmdrift.answers.lettered import letter_before_text, letters_in, option_text, options_of
from llmdrift.answers.markup import boxes, plain_characters
from llmdrift.answers.quantities import NUMBER_WORDS, find_quantities, with_plain_numerals
from llmdrift.answers.references import accepted_answers, final_answer
from llmdrift.answers.structured.calls import is_call_reference
from llmdrift.answers.units import unit_named

LONGEST_SHORT_ANSWER = 12
"""In words. A longer reference is a sentence or code, which no reply would merely contain."""

_NESTED = re.compile(r'\{\s*".*\}|\[\s*(?:\{\s*"|\[\s*[-\d"{\[\]]).*\]', re.DOTALL)
_YES_OR_NO = re.compile(r"(?:yes|no|true|false)\.?", re.IGNORECASE)
_DIGITS = re.compile(r"-?[1-9]\d{0,14}(?:\.\d+)?|-?0(?:\.\d+)?")
_CODED = re.compile(r"(?<![\d.,])(?<!\d[ '])(?<![eE][-+])0\d|(?<![\d.])\d{16}")
"""007 is no number, and nor is a long run of digits."""
_PAIR = re.compile(r"(?:0|[1-9]\d{0,2}) ?[-–:] ?(?:0|[1-9]\d{0,2})")
_COUNTS = re.compile(rf"\d|^(?:{'|'.join(NUMBER_WORDS)}) ", re.IGNORECASE)
_FORMATS = r"(?<![-/.])\bdd[-/.]mm", r"(?<![-/.])\bmm[-/.]dd"
_WEEKDAY = re.compile(r"^(?:mon|tue|wed|thu|fri|sat|sun)[a-z]*,? ", re.IGNORECASE)
_DECIMAL_COMMA = re.compile(r"\d,\d\d?(?![\d,])|(?<!\d)0,\d")
_LATEX = re.compile(r"\\(?:[a-zA-Z]{2}|[{%])|^\$.+\$$|[√π]")
_FORMULA = re.compile(
    r"(?:[\d\s+\-*/^=<>().,!\[\]{}_]|(?<![a-zA-Z])(?:[a-z]{1,2}|sqrt|sin|cos|log)(?![a-zA-Z]))+"
)
_OPERATES = re.compile(
    r"[\w)] ?[+*^=<>] ?[-\w({]|(?<![a-z])[a-z] ?- ?\d|\d[a-z] ?[-/] ?\w|^[(\[] ?-?[\d./]+,|sqrt"
)
_PATH = re.compile(r"[A-Za-z]:\\|\w\\[A-Z]\w+\\|\\\\\w+\\")
_CODE = re.compile(r"\w\([^()]*\)|[{}]|==|=>|^(?:SELECT|INSERT|UPDATE|DELETE) ")


@lru_cache(maxsize=2048)
def form_of(reference: str, prompt: str = "") -> str:
    """A reader's name, or `letter` for one from A to E where the prompt lists no options."""
    reference = plain_characters(reference).strip()
    if typed := type_of(reference):
        return typed
    if structured := _structured(reference):
        return structured
    if is_assertion(reference):
        return "assertion"
    found = {_form(final_answer(each).strip(), prompt) for each in accepted_answers(reference)}
    if (
        found == {"number"}
        and re.fullmatch(r"\[[^,\"]+,[^,\"]+\]", reference)
        and "interval" in prompt
    ):
        return "math"
    if found == {"math", "number"}:
        return "math"
    return found.pop() if len(found) == 1 else "short-answer"


def type_of(reference: str) -> str | None:
    """`number`, `date` or `pair`, for a reference that is one such value and nothing else."""
    if _DIGITS.fullmatch(reference):
        return "number"
    return _type_of(reference) if len(reference) < 50 and _COUNTS.search(reference) else None


@lru_cache(maxsize=4096)
def _type_of(reference: str) -> str | None:
    text = with_plain_numerals(plain_characters(reference)) if "frac" not in reference else ""
    text = text.replace("\\%", "%").replace("\\$", "$").strip().removeprefix("+")
    if not _CODED.search(text) and len(found := find_quantities(text)) == 1 and not found[0].start:
        rest = text[found[0].end :].strip()
        if not rest or (found[0].value.unit and unit_named(rest.replace("° ", "°"))):
            return "number"
    text = _WEEKDAY.sub("", text).removesuffix(".")
    if (moments := find_moments(text, False)) and (moments[0].start, moments[0].end) == (
        0,
        len(text),
    ):
        return "date"
    return "pair" if _PAIR.fullmatch(text) else None


def day_order(references: Iterable[str], prompt: str) -> str | None:
    """`dmy` or `mdy`, if the prompt or a date such as 17/03/2025 shows which comes first."""
    dates = [found for text in references for found in NUMERIC.finditer(text)]
    days_first = any(int(found["first"]) > 12 or found["mark"] == "." for found in dates)
    months_first = any(int(found["second"]) > 12 for found in dates)
    if days_first == months_first:
        days_first, months_first = (bool(re.search(p, prompt, re.I)) for p in _FORMATS)
    return None if days_first == months_first else "dmy" if days_first else "mdy"


def has_decimal_commas(references: Iterable[str]) -> bool:
    """Whether 2,5 stands among them, so that 1,234 is no thousand."""
    numbers = [final_answer(each) for each in references if each[:1] != "[" and not each.isdigit()]
    return any(map(_DECIMAL_COMMA.search, numbers)) and not any(
        re.search(r"\.\d\d?(?!\d)|,\d{3}[.,]", each) for each in numbers
    )


def _structured(reference: str) -> str | None:
    if not _NESTED.fullmatch(reference):
        return None
    if reference[0] == "[" and is_call_reference(reference):
        return "tool-calls"
    return "json"


def _form(answer: str, prompt: str) -> str:
    if typed := type_of(answer):
        return typed
    options = options_of(prompt)
    if _YES_OR_NO.fullmatch(answer) and option_text(answer) not in options.values():
        return "yes-no"
    if options and (letters := letters_in(answer)) and options.keys() >= set(letters):
        return "choice"
    if option_text(answer) in options.values() or letter_before_text(answer) in options:
        return "choice"
    if re.fullmatch(r"[A-E]|\([A-E]\)|\(?[A-Ea-e]\) .+", answer):
        return "letter"
    if boxes(answer) or _is_math(answer):
        return "math"
    is_long = len(answer.split()) > LONGEST_SHORT_ANSWER or "\n" in answer
    return "exact" if is_long or _CODE.search(answer[:400]) else "short-answer"


def _is_math(text: str) -> bool:
    if len(text) > 400 or _PATH.search(text):
        return False
    if _LATEX.search(text):
        return len(re.findall(r"(?<![\\{\w])[A-Za-z]{3,}", text)) < 4
    return bool(_FORMULA.fullmatch(text) and _OPERATES.search(text))
