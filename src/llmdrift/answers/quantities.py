"""Finds the quantities in a text: numbers in any script or in words, with scale and unit."""

import re
from collections.abc import Iterator
from decimal import Context, Decimal
from fractions import Fraction
from functools import lru_cache
from operator import attrgetter
from typing import NamedTuple

from llmdrift.answers.markup import replacer
from llmdrift.answers.statements import Force, Mention
from llmdrift.answers.units import CURRENCY_CODES, CURRENCY_SIGNS, conversion, is_money, unit_named

_ONES = (
    "zero one two three four five six seven eight nine ten eleven twelve thirteen fourteen fifteen "
    "sixteen seventeen eighteen nineteen"
)
_TENS = "twenty thirty forty fifty sixty seventy eighty ninety"
NUMBER_WORDS = {word: value for value, word in enumerate(_ONES.split())} | {
    word: 10 * value for value, word in enumerate(_TENS.split(), 2)
}
_HAN_DIGITS = {digit: value for value, digit in enumerate("零一二三四五六七八九")} | {"两": 2}
_POWERS = {
    1: "十",
    2: "hundred 百 백",
    3: "thousand mil tausend тыс тысяч ألف हजार 千 천",
    4: "万 萬 만",
    5: "lakh lakhs लाख",
    6: "million millions millionen millón millones milhões milioni mio mn mln млн مليون 百万 백만",
    7: "crore crores करोड़ 千万 천만",
    8: "亿 億 억",
    9: "billion milliard milliards milliarde milliarden miliardi bilhões mil_millones mrd bn млрд",
    12: "trillion tn 万亿 兆",
}
SCALES = {
    word.replace("_", " "): power for power, words in _POWERS.items() for word in words.split()
}
_SUFFIXES = {"k": 3, "m": 6, "mm": 6, "b": 9, "t": 12}
"""Scales after an amount of money. Without a currency, only 5k, 5M and 5B are."""

_WORD = "|".join(sorted(NUMBER_WORDS, key=len, reverse=True))
_SCALE = "|".join(sorted(SCALES, key=len, reverse=True))
_NUMERAL = re.compile(
    r"(?<![a-z\d_.^/])(?<!\d[,:])(?P<sign>(?<![)\]%])[-–]|minus |negative )?"
    rf"(?:(?P<currency>[a-z]{{0,2}}\$|[{CURRENCY_SIGNS}]|rs\.?|{'|'.join(CURRENCY_CODES)})"
    r" ?(?P<minus>-)?)?"
    r"(?:(?P<whole>\d{1,9} )?(?P<above>\d{1,50})/(?P<below>\d{1,50})(?!\.?\d|/)"
    r"|(?P<digits>(?<!\d )\d{1,3}(?:[ ']\d{3}){1,9}(?![\d-]| \d)(?:[.,]\d{1,9})?"
    r"|\d{1,3}(?:(?:\.\d{3}){1,9},\d{1,9}|(?:\.\d{3}){2,9}|\d{0,47},\d\d?(?!,?\d))"
    r"|(?:\d{1,3}(?:,\d{2,3}){0,60},\d{3}(?!\d)|\d{1,200}+)(?:\.\d{1,200}+)?|\.\d{1,200}+)"
    r"(?:(?:e| ?(?:[x×*·]|\\times|\\cdot) ?10\^[{(]?)(?P<exponent>[-+]?\d{1,2})[})]?)?)"
    rf"(?![\d²³^]|[.:/]\d)(?: ?(?P<scale>{_SCALE})(?![a-z])"
    r"|(?P<suffix>mm|[kmbt])\b(?![²^/]))?(?: ?%)?",
    re.IGNORECASE,
)
_GAP = re.compile(r"(?: ?(?!or )[a-z]{1,10})?(?:(?P<or>,? \(?or )|(?: and)? )")
_DIGIT = re.compile(r"\d")
_LONGEST_PREFIX = len("negative $")
_SPELLED = re.compile(
    rf"\b(?=[efmnostz][einvowhl]|a [htmb])(?:(?P<sign>minus |negative )?"
    rf"(?:{_WORD}|a(?= hundred| thousand| [mb]illion))"
    r"(?:(?:[ -]|(?<=hundred) and |(?<=thousand) and )"
    rf"(?:{_WORD}|hundred|thousand|million|billion|trillion)){{0,12}}"
    r"|(?<=there are )no(?:ne)?|(?<=there is )no(?:ne)?|none(?=\W*$))\b(?!-)"
)
_IN_HAN = re.compile(
    r"(?<![\d.,])(?:(?:\d{1,4}(?:[百千万萬亿億]|[백천]?[백천만억] ?)){2,6}"
    r"|(?!一[^十百千万萬亿億个元.])[百千]?[零一二两三四五六七八九十]"
    r"[零一二两三四五六七八九十百千万萬亿億]{0,20})"
)
_NEXT_WORD = re.compile(
    r"\$?\**\)?(?:-| {0,2})(?:degrees? (?=[cf](?:elsius|ahrenheit))|us )?"
    rf"(?P<word>° ?[cf]\b|[%٪‰°℃℉¢{CURRENCY_SIGNS}]|(?<= )\$(?!\d)"
    r"|(?!(?:a|an|and|or|but|the|to|in|on|at|of|for|per|with|from|is|was|each|because|after"
    r"|as|by|if|so|it|that|which|when|more|less|total|away|long)\b)"
    r"(?:square |sq )?[^\W\d_²]{1,20}(?:²|\^?2\b|(?:/| per )[a-z]{1,10})?)"
)
_FRACTION = re.compile(r"\\\\?[dt]?frac(?:\{(-?\d{1,50})\}|(\d))(?:\{(\d{1,50})\}|(\d))")
_GROUPING = re.compile(r"(?<=\d)(?:\{,\}|\\\\?,|,\\\\?!)(?=\d{3}(?!\d))")
_DEGREES = re.compile(r"\^(?:\{\\+circ\}|\\+circ)")
_HOURS_AND_MINUTES = re.compile(r"h(?<=\dh) ?(\d\d?) ?m(?:in)?\b")
_FEET_AND_INCHES = re.compile(
    r"(?<![\d.])(\d\d?) ?(?:(?:ft|feet|foot)\.?,? (\d\d?) ?in\b|['′] ?(\d\d?)(?:[\"″]|''))"
)
_AND_A_HALF = re.compile(rf"(?<![-\w.])(\d{{1,9}}|{_WORD}) and a half\b", re.IGNORECASE)
_typed = replacer(
    {"½": " 1/2", "⅓": " 1/3", "⅔": " 2/3", "¼": " 1/4", "¾": " 3/4", "٫": ".", "٬": ","}
)
ROUNDED = Context(prec=20)
"""So that 90 minutes are 1.5 hours, though a sixtieth has no exact decimal."""
_EXACT = Context(prec=1000)


class Quantity(NamedTuple):
    amount: Decimal
    """With its scale: 2,500,000 for "$2.5M"."""
    power: int = 0
    """Of ten, for its scale."""
    last_digit: int | None = None
    """The power of ten of its last digit. None for a whole number. 2/3 has three digits: 0.667."""
    unit: str = ""


def with_plain_numerals(text: str) -> str:
    """Writes fractions, digit groups, degrees, "1h 45m" and 5'11" in the one way that is parsed."""
    text = _HOURS_AND_MINUTES.sub(r" h \1 min", text)
    if any(map(text.__contains__, ("ft", "feet", "foot", "'", "′"))):
        text = _FEET_AND_INCHES.sub(r"\1 ft \2\3 inches", text)
    if " and a half" in text:
        text = _AND_A_HALF.sub(lambda n: f"{NUMBER_WORDS.get(n[1].lower(), n[1])} 1/2", text)
    if not text.isascii():
        text = _typed(text)
    if "{,}" in text or "\\," in text or "\\!" in text:
        text = _GROUPING.sub(",", text)
    return _FRACTION.sub(_typed_fraction, _DEGREES.sub("°", text)) if "\\" in text else text


def _typed_fraction(found: re.Match[str]) -> str:
    mixed = found.string[found.start() - 1 : found.start()].isdigit()
    return f"{' ' * mixed}{found[1] or found[2]}/{found[3] or found[4]}"


def find_quantities(text: str, decimal_comma: bool = False) -> list[Mention]:
    """In order. Those in words count only where they are asserted.

    `decimal_comma` reads 1.234 as a thousand and more, and 1,234 as a little over one.
    """
    if text.isdecimal() and len(text) < 200:
        return [Mention(str(int(text)), 0, len(text), value=Quantity(Decimal(text)))]
    lowered = text.lower()
    mentions = [] if text.isascii() else list(_spelled(_IN_HAN, lowered))
    in_han, position = [range(each.start, each.end) for each in mentions], 0
    while digit := _DIGIT.search(text, position):  # which is far faster to search for
        found = _NUMERAL.search(text, max(position, digit.start() - _LONGEST_PREFIX))
        if not found:
            break
        position = found.end()
        parsed = _numeral(found, _next_word(lowered, position), decimal_comma)
        if parsed and not any(found.start() in span for span in in_han):
            mentions.append(parsed)
    mentions += _spelled(_SPELLED, lowered)
    return _joined(text, sorted(mentions, key=attrgetter("start")))


def _joined(text: str, mentions: list[Mention]) -> list[Mention]:
    """Makes one quantity of "1 hour and 30 minutes", and of "0.25 or 25%"."""
    kept = mentions[:1]
    for mention in mentions[1:]:
        first, second = kept[-1].value, mention.value
        gap = first.unit != second.unit and _GAP.fullmatch(text, kept[-1].end, mention.start)
        if gap and (factor := conversion(second.unit, first.unit)):
            amount = second.amount * factor
            if gap["or"] and abs(amount - first.amount) < abs(amount) / 100:
                continue
            if not gap["or"] and amount < 1 and first.unit and second.unit:
                total = ROUNDED.plus(first.amount / factor + second.amount)
                mention.start, mention.answer = kept.pop().start, f"{total.normalize():f}"
                mention.value = second._replace(amount=total)
        kept.append(mention)
    return kept


def _numeral(found: re.Match[str], word: str, decimal_comma: bool) -> Mention | None:
    written, sign, currency, minus, whole, above, below, digits, exponent, scale, suffix = (
        found.group(*range(11))
    )
    word = "%" if written[-1] == "%" else word
    is_latex = found.string.startswith("$", found.end())
    unit = unit_named(word) or (unit_named(currency) if currency and not is_latex else "")
    power, last_digit = SCALES.get(scale.lower(), 0) if scale else 0, None
    if suffix in ("k", "K", "M", "B") or (suffix and currency and is_money(unit)):
        power = _SUFFIXES[suffix.lower()]
    elif suffix:
        unit = unit_named(suffix)
    sign = "-" if sign or minus else ""
    if digits:
        digits = digits if digits.isdecimal() else _with_decimal_point(digits, decimal_comma)
        amount = Decimal(f"{sign}{digits}e{int(exponent or 0) + power}")
        answer = f"{amount.normalize(_EXACT):f}" if amount else "0"
        if power or ("." in digits and (exponent or not digits.endswith(".0"))):
            last_digit = int(amount.as_tuple().exponent) or None
    elif int(below):
        ratio = int(f"{sign}1") * (int(whole or 0) + Fraction(int(above), int(below))) * 10**power
        amount = _EXACT.divide(ratio.numerator, ratio.denominator)
        answer = str(ratio) if pow(10, 400, ratio.denominator) else f"{amount:f}"
        last_digit = amount.adjusted() - 2 if "/" in answer else None
    else:
        return None
    quantity = Quantity(amount, power, last_digit, unit)
    return Mention(answer, *found.span(), value=quantity, unit=unit or word)


@lru_cache(maxsize=4096)
def _with_decimal_point(digits: str, decimal_comma: bool) -> str:
    digits = digits.replace(" ", "").replace("'", "")
    if re.fullmatch(r"[1-9]\d{0,2}[.,]\d{3}", digits):  # either mark may part thousands
        grouping = "." if decimal_comma and not digits.endswith(",000") else ","
    elif digits.count(".") > 1 or re.fullmatch(r"[\d.]+,\d\d?|.+\..+,\d+|0,\d+", digits):
        grouping = "."
    else:
        grouping = ","
    return digits.replace(grouping, "").replace(",", ".")


def _spelled(pattern: re.Pattern[str], lowered: str) -> Iterator[Mention]:
    for found in pattern.finditer(lowered):
        total = group = digit = 0
        for word in re.findall(r"[a-z]+|\d+|\w", found[0]):
            if (power := SCALES.get(word)) is None:
                digit += int(word) if word.isdecimal() else _value_of(word)
            elif power < 3 or word in "千천":
                group, digit = group + (digit or 1) * 10**power, 0
            else:
                total, group, digit = total + (group + digit or 1) * 10**power, 0, 0
        amount = (total + group + digit) * (-1 if found[0].startswith(("minus", "neg")) else 1)
        word = _next_word(lowered, found.end())
        quantity = Quantity(Decimal(amount), unit=unit_named(word))
        yield Mention(
            str(amount), *found.span(), Force.ASIDE, value=quantity, unit=quantity.unit or word
        )


def _value_of(word: str) -> int:
    return NUMBER_WORDS.get(word) or _HAN_DIGITS.get(word, 0)


def _next_word(lowered: str, start: int) -> str:
    found = _NEXT_WORD.match(lowered, start)
    return found["word"].replace("° ", "°") if found else ""
