"""What a prompt asks for. Each part is parsed only when a reply needs it, and then kept."""

import re
from functools import cached_property, lru_cache

from llmdrift.answers.markup import plain_characters
from llmdrift.answers.quantities import NUMBER_WORDS, SCALES
from llmdrift.answers.units import CURRENCY_CODES, unit_named

_LOOKED_AT = 1000
_WORD = re.compile(r"\w{3,}")
_COMMON = frozenset(
    _WORD.findall(
        "what which when where does have many much that this with from were will there the and for "
        "how who why was are did has had his her its they about approximately around der die das"
    )
)
_CURRENCY = "|".join(CURRENCY_CODES)
_SCALE = re.compile(
    rf"\b(?:in|how many) (?:(?:{_CURRENCY}|us\$|[$€£]) ?)?(thousand|[mb]illion|trillion|lakh|crore)"
)
_UNIT = re.compile(
    r"(?:\bhow many (?:more )?|多少)([^\W\d]+)\b(?! per\b)|percent(?<!\d percent)"
    r"|\bin (?:units of )?([a-z°/%]+)(?=[,.?):]|$| (?:and|rounded|thousands|[mb]illions)\b)"
)
_RATE = re.compile(r"(?:\b(?:per|an?|one|each|every) |/)([a-z]+)|\b(hour|week|month|year)ly\b")
_CONVERTS = re.compile(
    r"\b(?:convert|round|express|rewrite|(?:re)?format|yyyy|write\b.{1,60} as)\b"
)
_ROUNDING = re.compile(r"\b(\w+) decimal|\bnearest (?:whole|integer|dollar)")
RATING = re.compile(r"\b(?:[01] ?(?:to|and|[-–]) ?|(?<!\d )out of )(5|10|100)\b")
_DECIMAL_COMMAS = re.compile(
    r"\b(?:der|das|ist|sind|wie|kostet|el|los|las|cuesta|une?|est|sont|les|combien|della|sono"
    r"|quanto|são|uma|het|een|jest|är|och|adalah)\b|[¿а-я]"
)
_ENGLISH = re.compile(r"\b(?:the|is|are|was|of|and|what|how)\b")


def keywords_of(text: str) -> frozenset[str]:
    """The words that carry meaning, cut to their stems."""
    words = (word for word in _WORD.findall(text.lower()) if word not in _COMMON)
    return frozenset(word[:4] if word.isalpha() else word for word in words)


class Asked:
    def __init__(self, prompt: str) -> None:
        self._text = plain_characters(prompt[-_LOOKED_AT:]).lower()

    @cached_property
    def _request(self) -> str:
        """Its last question with the instructions after it, or else its last paragraph."""
        end = self._text.rfind("?")
        if end < 0:
            return self._text.rstrip().rpartition("\n\n")[2]
        return self._text[max(self._text.rfind(stop, 0, end) for stop in (". ", "\n")) + 1 :]

    def echoes(self, sentence: str) -> int:
        """How many of the question's words a sentence repeats."""
        return len(self.keywords & keywords_of(sentence))

    @cached_property
    def keywords(self) -> frozenset[str]:
        return keywords_of(self._request.partition("?")[0])

    def holds(self, value: str) -> bool:
        """Whether the prompt itself gives this value, in these characters."""
        value = value.lower().lstrip("$€£")
        return value in self._text and value in self._values

    def is_copied_in(self, reply: str) -> bool:
        return self._request.strip() in reply.lower()

    @cached_property
    def _values(self) -> frozenset[str]:
        return frozenset(re.findall(r"\d+(?:[-.,:/]\d+)*%?|[a-z]+", self._text))

    @cached_property
    def unit(self) -> str:
        """As in "how many hours" and "in km"."""
        words = (found[1] or found[2] or "%" for found in _UNIT.finditer(self._request))
        return next(filter(None, map(unit_named, words)), "")

    @cached_property
    def rates(self) -> frozenset[str]:
        """The units that it counts by, as in "per kg", "each week" and "monthly"."""
        words = _RATE.findall(self._text.replace("daily", "per day").replace("annual", "per year "))
        return frozenset(unit_named(after or before) for after, before in words)

    @cached_property
    def conversion(self) -> str:
        """The request, if it is to write a value in another way."""
        return self._request if _CONVERTS.search(self._request) else ""

    @cached_property
    def is_for_a_year(self) -> bool:
        return bool(re.search(r"\b(?:what|which) year\b|^\W*when (?:did|was|were)", self._request))

    @cached_property
    def power(self) -> int:
        """Six, for "in USD millions"."""
        found = _SCALE.search(self._text)
        return SCALES[found[1]] if found else 0

    @cached_property
    def top_rating(self) -> int:
        """Five, for "from 1 to 5". Zero where it names no scale."""
        found = RATING.search(self._text)
        return int(found[1]) if found else 0

    @cached_property
    def decimals(self) -> int | None:
        """The places to round to."""
        if not (found := _ROUNDING.search(self._text)):
            return None
        places = found[1] or "0"
        return int(places[:2]) if places.isdecimal() else NUMBER_WORDS.get(places)

    def has_decimal_commas(self, reply: str) -> bool:
        """Whether the exchange is in a language that writes a thousand as 1.000."""
        text = reply[-_LOOKED_AT:].lower()
        text = text if len(text) > 40 else f"{self._text} {text}"
        return len(_DECIMAL_COMMAS.findall(text)) > len(_ENGLISH.findall(text))


asked_in = lru_cache(maxsize=2048)(Asked)
