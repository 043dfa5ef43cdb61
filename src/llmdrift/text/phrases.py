"""Phrases, anywhere in a reply or at one of its edges."""

from collections.abc import Iterator
from typing import Literal, NamedTuple

import numpy as np

from llmdrift.text.arrays import Ints, Keys, short
from llmdrift.text.characters import Kind
from llmdrift.text.contrasts import Contrasts, Profile
from llmdrift.text.tokens import Tokens
from llmdrift.text.views import endings, last_lines

Place = Literal["Says", "Opens with", "Last line opens with", "Ends with"]

_LONGEST = 4
_LONGEST_SHOWN = 24
_AGREEMENT = 0.9


class Grams(NamedTuple):
    """All the phrases of one length and place."""

    place: Place
    length: int
    at: Ints
    keys: Keys

    def contrasts(self, tokens: Tokens) -> Contrasts:
        return Profile.of_counts(self.keys, tokens.text[self.at]).presence().contrasts()

    def occurrences(self, key: np.uint64) -> Ints:
        positions: Ints = self.at[short(self.keys) == key]
        return positions


class Phrase(NamedTuple):
    place: Place
    keys: Keys
    quote: str

    def find(self, tokens: Tokens) -> Ints:
        """The first token of each occurrence."""
        at = tokens.find(self.keys)
        if self.place == "Ends with":
            return np.compress(tokens.remaining[at] == len(self.keys), at)
        if self.place == "Says":
            return at
        starts = tokens.firsts if self.place == "Opens with" else last_lines(tokens)
        return np.intersect1d(at, starts)


def all_grams(tokens: Tokens) -> Iterator[Grams]:
    """Those that hold a word and stay on one line. Bare markup is the business of the traits."""
    wordy = tokens.is_word.copy()
    wordy[tokens.enumerators] = False
    words = np.append(0, np.cumsum(wordy))
    places: dict[Place, Iterator[tuple[Ints, Keys]]] = {
        "Says": tokens.grams(np.flatnonzero(wordy), _LONGEST),
        "Opens with": tokens.grams(tokens.firsts, _LONGEST),
        "Last line opens with": tokens.grams(last_lines(tokens), _LONGEST),
        "Ends with": endings(tokens, _LONGEST),
    }
    breaks = np.append(0, np.cumsum(tokens.kind == Kind.NEWLINE))
    for place, grams in places.items():
        for length, (at, keys) in enumerate(grams, 1):
            kept = (words[at + length] > words[at]) & (breaks[at + length] == breaks[at])
            yield Grams(place, length, at[kept], keys[kept])


def whole(tokens: Tokens, place: Place, at: Ints, length: int) -> Phrase:
    """The phrase at these tokens, with the words that nearly always come after and before it."""
    enough = _AGREEMENT * len(at)
    for forwards in (True, False):
        grows = place != "Ends with" if forwards else place in ("Says", "Ends with")
        while grows and length < _LONGEST_SHOWN:
            step = length if forwards else -1
            on_line = tokens.beside(tokens.kind, at, step) > Kind.NEWLINE
            neighbours = tokens.beside(tokens.key, at, step)
            keys, counts = np.unique(neighbours[on_line], return_counts=True)
            if not len(keys) or counts.max() < enough:
                break
            at = at[neighbours == keys[counts.argmax()]] - (not forwards)
            length += 1
    first = int(at[0])
    while place == "Says" and not tokens.is_word[first]:  # the full stop of the sentence before
        first, length = first + 1, length - 1
    return Phrase(place, tokens.key[first : first + length], tokens.quote(first, length))
