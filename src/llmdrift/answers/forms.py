"""Tells from the form of a reference which reader suits it."""

import re
from collections.abc import Iterable

from llmdrift.answers.assertions import is_assertion
from llmdrift.answers.lettered import letters_in, option_text, options_of
from llmdrift.answers.markup import boxes, plain_characters
from llmdrift.answers.references import accepted_answers, final_answer
from llmdrift.answers.structured.calls import is_call_reference

LONGEST_SHORT_ANSWER = 12
"""In words. A longer reference is a sentence or code, which no reply would merely contain."""

_NESTED = re.compile(r'\{\s*".*\}|\[\s*(?:\{\s*"|\[\s*[-\d"{\[\]]).*\]', re.DOTALL)
_YES_OR_NO = re.compile(r"(?:yes|no|true|false)\.?", re.IGNORECASE)
# 007 is no number, and nor is a long run of digits, which is more likely a code.
_NUMBER = re.compile(
    r"[-+−]?(?:\\?[$€£¥₹] ?-?)?"
    r"(?:(?:0|[1-9]\d{0,14}|[1-9]\d{0,2}(?:(?:,|,\\!|\{,\}|[ \u00a0\u202f])\d{3}){1,4})(?:\.\d+)?"
    r"|\.\d+|(?:0|[1-9]\d{0,14}),\d\d?|[1-9]\d{0,2}(?:[. \u00a0\u202f]\d{3}){1,4},\d\d?|0,\d+"
    r"|(?:0|[1-9]\d{0,8})/[1-9]\d{0,8}|\d(?:[.,]\d+)?[eE][-+]\d\d?)"
    r"(?:[ \u00a0]?(?:\\?%|[€£°]|\^\{?\\circ\}?))?"
)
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


def form_of(reference: str, prompt: str = "") -> str:
    """A reader's name, or `letter` for one from A to E where the prompt lists no options."""
    reference = plain_characters(reference).strip()
    if is_number(reference):
        return "number"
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


def is_number(reference: str) -> bool:
    return bool(_NUMBER.fullmatch(reference))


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
    if is_number(answer):
        return "number"
    options = options_of(prompt)
    if _YES_OR_NO.fullmatch(answer) and option_text(answer) not in options.values():
        return "yes-no"
    if options and (letters := letters_in(answer)) and options.keys() >= set(letters):
        return "choice"
    if option_text(answer) in options.values():
        return "choice"
    if re.fullmatch(r"[A-E]|\([A-E]\)", answer):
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
