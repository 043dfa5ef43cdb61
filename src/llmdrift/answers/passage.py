"""A text as words that are equal however they are spelled: "Ten Cafés" is "10 cafe"."""

import re
import unicodedata
from collections.abc import Iterator, Sequence
from functools import cached_property, lru_cache
from itertools import accumulate

from llmdrift.answers.markup import plain_characters
from llmdrift.answers.quantities import NUMBER_WORDS

Span = tuple[int, int]

_ACCENTS = re.compile("[\u0300-\u036f]+")
_STROKES = str.maketrans(
    dict(zip("øØłŁđĐı", "oOlLdDi", strict=True))
    | {"ß": "ss", "æ": "ae", "Æ": "Ae", "œ": "oe", "Œ": "Oe"}
)
_UNSPACED = "\u0e00-\u0e7f\u3040-\u30ff\u3400-\u9fff\uac00-\ud7a3"
"""Scripts without spaces, or with endings joined on, where each character is taken for a word."""
_SIGN = r"\+\+|#|\+(?!\w)|(?:(?<=\b[a-d]{3})|(?<=\b[a-o]{2})|(?<=\b[a-o]))-(?![\w-])"
"""Part of a name, as in C++, the blood type O- and the rating BBB-."""
_WORD = re.compile(
    r"(?:twen|thir|for|fif|six|seven|eigh|nine)ty[- ]"
    r"(?:one|two|three|four|five|six|seven|eight|nine)\b"
    rf"|(?:[^\W\d_{_UNSPACED}]++|[\u0900-\u0963\u0970-\u0dff])++(?:{_SIGN})?(?:'s\b)?"
    r"|\d++(?:[.:]\d++|,\d{3}\b)*+(?:(?:st|nd|rd|th)\b)?"
    rf"|[{_UNSPACED}&<=>^+@\u2600-\u27bf\U0001f300-\U0001faff]"
)
_ORDINALS = "first second third fourth fifth sixth seventh eighth ninth tenth eleventh twelfth"
_SHORT = (
    "&=and saint=st mount=mt doctor=dr mister=mr versus=v vs=v hrs=hour hr=hour mins=minute "
    "ft=feet kilometres=km kilometers=km kilograms=kg grey=gray jr=junior"
)
_SAME = {word: f"({at})" for at, word in enumerate(_ORDINALS.split(), 1)} | dict(
    pair.split("=") for pair in _SHORT.split()
)
_PLURAL = re.compile(r"(?<=\w{3})(?:(?<=[sxzho])es|(?<!s)s)$")
_BRITISH = re.compile(r"(?<=\w{3})(?:our|is(?=e|ation|ing)|(?<=[tb])re$|ie$)")
_AMERICAN = {"our": "or", "is": "iz", "re": "er", "ie": "y"}
_EMPHASIS = re.compile(r"[*`\"]++|(?<![^\W_])_++|_++(?![^\W_])")
_ASKS = re.compile(r"^(?:\w+ )?(?:who|what|which|where|when|name)\b[^\n]{0,200}$")
_SENTENCE_END = re.compile(r"\n|[.!?](?= |$)(?<!\b\w.)(?<!\b(?:st|mr|dr|sr|jr|mt).)")


class Passage:
    """A text, ready to be searched. `cased` and `text` agree in their positions."""

    def __init__(self, text: str) -> None:
        text = without_accents(plain_characters(text))
        if any(map(text.__contains__, '*`"_')):
            text = _EMPHASIS.sub("", text)
        self.cased = "\n".join(" ".join(line.split()) for line in text.split("\n"))
        self.text = self.cased.lower()

    @cached_property
    def forms(self) -> list[str]:
        """A number stands in brackets, so that 1 and 2 never join to make 12."""
        return list(map(_form, _WORD.findall(self.text)))

    @cached_property
    def spans(self) -> list[Span]:
        return [word.span() for word in _WORD.finditer(self.text)]

    @cached_property
    def _joined(self) -> str:
        return "".join(self.forms)

    def places(self, forms: Sequence[str]) -> Iterator[Span]:
        """Where these words stand together, however spaced: "Wi-Fi" is "wifi"."""
        needle = "".join(forms)
        if not needle or (start := self._joined.find(needle)) < 0:
            return
        word_at = {at: word for word, at in enumerate(accumulate(map(len, self.forms), initial=0))}
        while start >= 0:
            if start in word_at and (end := start + len(needle)) in word_at:
                yield self.spans[word_at[start]][0], self.spans[word_at[end] - 1][1]
            start = self._joined.find(needle, start + 1)

    def sentence_around(self, span: Span) -> tuple[str, str]:
        """What its sentence says before the span, and after."""
        before = _SENTENCE_END.split(self.text[max(span[0] - 300, 0) : span[0]] + "_")[-1]
        after = self.text[span[1] : span[1] + 300]
        end = _SENTENCE_END.search(self.text, span[1], span[1] + 300)
        return before[:-1].rstrip(" '(["), after[: end.end() - span[1]] if end else after

    @cached_property
    def question(self) -> frozenset[str]:
        """The words of its last question."""
        end = self.text.rfind("?")
        asked = self.sentence_around((end, end))[0] if end > 0 else self.text
        return frozenset(map(_form, _WORD.findall(asked)) if end > 0 or _ASKS.search(asked) else ())


def without_accents(text: str) -> str:
    if text.isascii():
        return text
    letters = (unicodedata.normalize("NFD", letter) for letter in text.translate(_STROKES))
    return "".join(unicodedata.normalize("NFC", _ACCENTS.sub("", letter)) for letter in letters)


@lru_cache(maxsize=2**15)
def _form(word: str) -> str:
    word = word.replace("'", "")
    if word[0].isdigit():
        return f"({word.replace(',', '').rstrip('stndrh')})"
    if (parts := re.split("[- ]", word))[0] in NUMBER_WORDS:
        return f"({sum(NUMBER_WORDS[part] for part in parts)})"
    if word in _SAME or len(word) < 4:
        return _SAME.get(word, word)
    word = _BRITISH.sub(lambda found: _AMERICAN[found[0]], _PLURAL.sub("", word[:60]) + word[60:])
    return word.removesuffix("e") if word.endswith(("se", "xe", "ze", "he", "oe")) else word
