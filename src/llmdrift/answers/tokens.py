"""Splits text into words that are equal however they are spelled: "Ten Cafés" is "10 cafe"."""

import re
import unicodedata
from collections.abc import Iterator
from decimal import Decimal
from typing import NamedTuple

from llmdrift.answers.numerals import find_numbers

_ACCENTS = re.compile("[\u0300-\u036f]+")
_STROKES = str.maketrans(
    dict(zip("øØłŁđĐı", "oOlLdDi", strict=True))
    | {"ß": "ss", "æ": "ae", "Æ": "Ae", "œ": "oe", "Œ": "Oe"}
)
_UNSPACED = "\u0e00-\u0e7f\u3040-\u30ff\u3400-\u9fff"
"""Scripts without spaces, where each character is taken for a word."""
_WORD = re.compile(
    rf"[{_UNSPACED}]|(?:[^\W\d_{_UNSPACED}]|[\u0900-\u0963\u0970-\u0dff])++(?:\+\+|#|\+(?!\w))?"
    r"(?:'s\b)?|\d++(?:[.:]\d++)*+|[&<=>^+@]|[\u2600-\u27bf\U0001f300-\U0001faff]"
)
_MONTHS = "january february march april may june july august september october november december"
_MONTH = "|".join(f"{name[:3]}(?:{name[3:]}|t?\\.)?" for name in _MONTHS.split())
_DAY = r"(\d\d?)(?:st|nd|rd|th)?"
_DATE = re.compile(
    rf"\b(?:(\d{{4}})-(0[1-9]|1[0-2])-(\d\d)|{_DAY}(?: of)? ({_MONTH}),? (\d{{4}})"
    rf"|({_MONTH}) {_DAY},? (\d{{4}}))\b"
)
_TIME = re.compile(
    r"(?<![\w:.])(\d\d?)(?::([0-5]\d)(?::00)?(?![:.]?\d)|(?= ?[ap]\.?m\b))(?: ?([ap])\.?m\b)?"
)
_MILLIONS = re.compile(r"[$€£](\d{1,4}(?:\.\d{1,3})?) ?m\b")
_ORDINALS = "first second third fourth fifth sixth seventh eighth ninth tenth eleventh twelfth"
_SAME = {
    **{word: f"({at})th" for at, word in enumerate(_ORDINALS.split(), 1)},
    "&": "and",
    "saint": "st",
    "mount": "mt",
    "doctor": "dr",
    "mister": "mr",
    "versus": "v",
    "vs": "v",
    "hrs": "hour",
    "hr": "hour",
    "mins": "minute",
    "ft": "feet",
    "kilometres": "km",
    "kilometers": "km",
    "kilograms": "kg",
    "grey": "gray",
    "jr": "junior",
}
_ORDINAL_END = re.compile(r"(?:st|nd|rd|th)\b")
_PLURAL = re.compile(r"(?<=\w{3})(?:(?<=[sxzho])es|(?<!s)s)$")
_BRITISH = re.compile(r"(?<=\w{3})(?:our|is(?=e|ation|ing)|(?<=[tb])re$|ie$)")
_AMERICAN = {"our": "or", "is": "iz", "re": "er", "ie": "y"}


class Token(NamedTuple):
    form: str
    """A number, date or time stands in brackets, so that 1 and 2 never join to make 12."""
    start: int
    end: int


def without_accents(text: str) -> str:
    if text.isascii():
        return text
    letters = (unicodedata.normalize("NFD", each) for each in text.translate(_STROKES))
    return "".join(unicodedata.normalize("NFC", _ACCENTS.sub("", each)) for each in letters)


def tokens_of(text: str) -> list[Token]:
    """`text` is in lower case, and without accents. A date is its day, month and year."""
    tokens: list[Token] = []
    position = 0
    for value in sorted(_values(text), key=lambda each: (each.start, -each.end)):
        if value.start >= position:
            tokens += _words(text, position, value.start)
            tokens += (value._replace(form=form) for form in value.form.split())
            position = value.end
    return [*tokens, *_words(text, position, len(text))]


def _words(text: str, start: int, end: int) -> Iterator[Token]:
    for found in _WORD.finditer(text, start, end):
        word = found[0].replace("'", "")
        form = f"({word})" if word[0].isdigit() else _SAME.get(word) or _stem(word)
        yield Token(form, *found.span())


def _stem(word: str) -> str:
    if len(word) < 4:
        return word
    word = _BRITISH.sub(lambda found: _AMERICAN[found[0]], _PLURAL.sub("", word[:60]) + word[60:])
    return word.removesuffix("e") if word.endswith(("se", "xe", "ze", "he", "oe")) else word


def _values(text: str) -> Iterator[Token]:
    for date in _DATE.finditer(text):
        year, month, day = date[1] or date[6] or date[9], date[5] or date[7], date[4] or date[8]
        names = _MONTHS.split()
        month = (
            next((n for n in names if n[:3] == month[:3]), "")
            if month
            else names[(int(date[2]) - 1) % 12]
        )
        yield Token(f"({int(day or date[3])}) {_stem(month)} ({year})", *date.span())
    for time in _TIME.finditer(text):
        hour = int(time[1]) % 12 + 12 * (time[3] == "p") if time[3] else int(time[1])
        yield Token(f"({hour}:{time[2] or '00'})", *time.span())
    for amount in _MILLIONS.finditer(text):
        yield Token(f"({Decimal(amount[1]).scaleb(6):f})", *amount.span())
    for number in find_numbers(text):
        written = text[number.start : number.end]
        form = f"({written if written[0] == '0' and written.isdigit() else number.answer})"
        if _ORDINAL_END.match(text, number.end):
            yield Token(f"{form}th", number.start, number.end + 2)
        else:
            yield Token(form, number.start, number.end)
