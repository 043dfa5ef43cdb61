"""What each Unicode character is to the tokeniser, as tables that are filled on first sight."""

import unicodedata
from enum import IntEnum

import numpy as np
from numpy.typing import NDArray


class Kind(IntEnum):
    """Of a character, or of a token. Those from `SYLLABLE` on carry meaning."""

    SPACE = 1
    NEWLINE = 2
    PUNCTUATION = 3
    EMOJI = 4
    SYLLABLE = 5
    """A character of a script whose words are not parted by spaces. It is a token by itself."""
    LOWER = 6
    CAPITAL = 7
    NUMBER = 8
    LINK = 9


_UNSPACED = {
    "CJK": "Chinese",
    "HIRAGANA": "Japanese",
    "KATAKANA": "Japanese",
    "HANGUL": "Korean",  # spaced, but particles are joined to the word
    "THAI": "Thai",
    "LAO": "Lao",
    "KHMER": "Khmer",
    "MYANMAR": "Burmese",
    "TIBETAN": "Tibetan",
}
_SPACED = (
    *("LATIN", "CYRILLIC", "GREEK", "ARABIC", "HEBREW", "DEVANAGARI", "BENGALI", "GURMUKHI"),
    *("GUJARATI", "TAMIL", "TELUGU", "KANNADA", "MALAYALAM", "SINHALA", "ARMENIAN", "GEORGIAN"),
    "ETHIOPIC",
)
_SCRIPT_OF = _UNSPACED | {name: name.title() for name in _SPACED}
SCRIPTS = ("", *dict.fromkeys(_SCRIPT_OF.values()))
_PLAIN = {"’": "'"}

_KINDS = np.zeros(0x110000, dtype=np.uint8)
_FOLDED = np.zeros(0x110000, dtype=np.uint32)
_SCRIPTS = np.zeros(0x110000, dtype=np.uint8)


def code_points(text: str) -> NDArray[np.int64]:
    return np.frombuffer(text.encode("utf-32-le", "surrogatepass"), dtype="<u4").astype(np.int64)


def classify(codes: NDArray[np.int64]) -> tuple[NDArray[np.uint32], NDArray[np.uint8]]:
    """Each character's lower-case code point, and its kind."""
    kinds = _KINDS[codes]
    if not kinds.all():
        for code in np.flatnonzero(np.bincount(codes[kinds == 0])):
            _learn(chr(code))
        kinds = _KINDS[codes]
    return _FOLDED[codes], kinds


def script_of(codes: NDArray[np.uint32]) -> NDArray[np.uint8]:
    """Positions in `SCRIPTS`, for code points that `classify` gave."""
    return _SCRIPTS[codes]


def _learn(character: str) -> None:
    family = unicodedata.name(character, "").partition(" ")[0].partition("-")[0]
    folded, kind = _PLAIN.get(character, character).lower()[0], _kind(character, family)
    if Kind.SYLLABLE <= kind <= Kind.CAPITAL:
        _SCRIPTS[ord(folded)] = SCRIPTS.index(_SCRIPT_OF.get(family, ""))
    _FOLDED[ord(character)] = ord(folded)
    _KINDS[ord(character)] = kind  # last, since it tells another thread that the rest is filled


def _kind(character: str, family: str) -> Kind:
    category = unicodedata.category(character)
    if character == "\n":
        return Kind.NEWLINE
    if character.isspace() or character == "\0" or category == "Cf" or family == "VARIATION":
        return Kind.SPACE
    if category == "Nd":
        return Kind.NUMBER
    if category[0] in "LM":
        if family in _UNSPACED:
            return Kind.SYLLABLE
        return Kind.CAPITAL if character.isupper() else Kind.LOWER
    pictograph = 0x1F000 <= ord(character) <= 0x1FAFF or 0x2600 <= ord(character) <= 0x27BF
    return Kind.EMOJI if pictograph else Kind.PUNCTUATION
