"""Tokenises many texts at once, in any script, into arrays with one entry for each token."""

import re
from collections.abc import Iterator, Sequence
from functools import cache, cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from llmdrift.text.arrays import Bools, Floats, Ints, Keys, chain, sums
from llmdrift.text.characters import Kind, classify, code_points

LONGEST_TEXT = 40_000
"""Of a longer text, the start and the end are read."""

_KEPT_END = 10_000
_BLOCK = 1 << 17  # characters at a time: the working arrays then stay in the cache
_STEM = 5
_BASE = 0x100000001B3
_PATH = r"[^\s\0<>()\[\]\"'`*，。]*[A-Za-z0-9/]"
_LINKS = (
    re.compile(rf"://{_PATH}"),
    re.compile(r"@[A-Za-z0-9-]+(?:\.[A-Za-z0-9-]+)+"),
    re.compile(rf"\.(?:com|org|net|edu|gov|io)\b(?:[./]{_PATH})?"),
)


def clipped(text: str) -> str:
    if len(text) <= LONGEST_TEXT:
        return text
    return f"{text[: LONGEST_TEXT - _KEPT_END - 1]}\n{text[-_KEPT_END:]}"


class Tokens:
    """A token is a word, number, link, syllable, punctuation mark or line break."""

    def __init__(self, texts: Sequence[str]) -> None:
        self.lengths: Ints = np.array([len(text) for text in texts], dtype=np.int64)
        self.texts = [clipped(text).strip() for text in texts]
        columns = [np.concatenate(parts) for parts in zip(*self._blocks(), strict=True)]
        self.text: Ints = columns[0]
        """The number of the text that holds the token."""
        self.start: NDArray[np.int32] = columns[1]
        self.end: NDArray[np.int32] = columns[2]
        self.kind: NDArray[np.uint8] = columns[3]
        self.initial: NDArray[np.uint32] = columns[4]
        self.key: Keys = columns[5]
        """The hash of the token in lower case."""
        self.stem: Keys = columns[6]
        """The hash of a word's first letters, so that its inflections match."""
        self.bounds: Ints = np.searchsorted(self.text, np.arange(len(texts) + 1))
        """Text `i` has the tokens from `bounds[i]` up to `bounds[i + 1]`."""

    def __len__(self) -> int:
        return len(self.key)

    @cached_property
    def is_word(self) -> Bools:
        return self.kind >= Kind.SYLLABLE

    @cached_property
    def words(self) -> Floats:
        return self.count(self.is_word)

    @cached_property
    def slot(self) -> Ints:
        """Sixteen bits of the key, for look-ups in a table."""
        return (self.key & np.uint64(0xFFFF)).astype(np.int64)

    @cached_property
    def remaining(self) -> Ints:
        """How many tokens the text has from this one on."""
        return self.bounds[1:][self.text] - np.arange(len(self))

    @cached_property
    def firsts(self) -> Ints:
        """The first token of each text that has one."""
        return self.bounds[:-1][np.diff(self.bounds) > 0]

    @cached_property
    def lasts(self) -> Ints:
        return self.bounds[1:][np.diff(self.bounds) > 0] - 1

    @cached_property
    def starts_line(self) -> Bools:
        starts: Bools = np.roll(self.kind == Kind.NEWLINE, 1)
        starts[self.firsts] = True
        return starts

    @cached_property
    def enumerators(self) -> Ints:
        """The numbers of a list's entries or of headings: "2." after any markup."""
        at = np.flatnonzero(self.kind == Kind.NUMBER)
        numbered = np.isin(self.beside(self.initial, at, 1), [ord(mark) for mark in ".)、"])
        marked = np.isin(self.beside(self.initial, at, -1), [ord(mark) for mark in "#*"])
        return at[numbered & (self.starts_line[at] | marked)]

    def count(self, chosen: Bools | Ints) -> Floats:
        """How many of these tokens each text has."""
        return sums(self.text[chosen], None, len(self.texts))

    def among(self, marks: str) -> Bools:
        return np.isin(self.initial, [ord(mark) for mark in marks])

    def beside(self, values: NDArray[Any], at: Ints, step: int) -> NDArray[Any]:
        """The value of the token `step` further on, or 0 beyond the text's ends."""
        other = np.clip(at + step, 0, len(self) - 1)
        inside = (other == at + step) & (self.text[other] == self.text[at])
        neighbours: NDArray[Any] = values[other] * inside
        return neighbours

    def grams(self, at: Ints, longest: int) -> Iterator[tuple[Ints, Keys]]:
        """For n from 1 on: those of these tokens that start an n-gram, and its hash."""
        keys = self.key[at]
        yield at, keys
        for step in range(1, longest):
            fits = self.remaining[at] > step
            at = at[fits]
            keys = chain(keys[fits], self.key[at + step])
            yield at, keys

    def find(self, keys: Keys) -> Ints:
        """The first token of each occurrence of this sequence."""
        at = np.flatnonzero(self.key == keys[0])
        at = at[self.remaining[at] >= len(keys)]
        for step in range(1, len(keys)):
            at = at[self.key[at + step] == keys[step]]
        return at

    def quote(self, at: int, count: int = 1) -> str:
        return self.texts[int(self.text[at])][self.start[at] : self.end[at + count - 1]]

    def _blocks(self) -> Iterator[tuple[NDArray[Any], ...]]:
        first = size = 0
        for index, text in enumerate(self.texts):
            if size >= _BLOCK:
                yield _tokenised(self.texts[first:index], first)
                first, size = index, 0
            size += len(text) + 1
        yield _tokenised(self.texts[first:], first)


def _tokenised(texts: Sequence[str], first: int) -> tuple[NDArray[Any], ...]:
    joined = "\0".join(["", *texts, ""])
    codes, kinds = classify(code_points(joined))
    _join_up(joined, codes, kinds)
    in_word, visible = kinds >= Kind.LOWER, kinds != Kind.SPACE
    continues = in_word[1:] & in_word[:-1]
    start = np.flatnonzero(visible[1:] & ~continues) + 1
    end = np.flatnonzero(visible[:-1] & ~continues) + 1

    # A polynomial hash of any span follows from two entries of one running sum.
    powers, inverses = _powers()
    running = np.cumsum(codes * powers[: len(codes)])
    before, scale = running[start - 1], inverses[start]
    key = chain((running[end - 1] - before) * scale, 1)
    kind = kinds[start]
    for overriding in (Kind.NUMBER, Kind.LINK):
        inside = np.flatnonzero(kinds == overriding)
        kind[np.searchsorted(start, inside, side="right") - 1] = overriding
    stem_end = np.where(kind < Kind.NUMBER, np.minimum(end, start + _STEM), end)
    stem = chain((running[stem_end - 1] - before) * scale, 1)

    offsets = np.cumsum([1, *(len(text) + 1 for text in texts)])
    text = np.repeat(np.arange(len(texts)), np.diff(np.searchsorted(start, offsets)))
    spans = ((edge - offsets[text]).astype(np.int32) for edge in (start, end))
    return text + first, *spans, kind, codes[start], key, stem


def _join_up(joined: str, codes: NDArray[np.uint32], kinds: NDArray[np.uint8]) -> None:
    """Makes one token of "don't", of "3.14" and of a link."""
    marks = np.flatnonzero(kinds == Kind.PUNCTUATION)
    mark, left, right = codes[marks], kinds[marks - 1], kinds[marks + 1]
    apostrophe = (mark == ord("'")) & (left >= Kind.LOWER) & (right >= Kind.LOWER)
    separator = (mark == ord(".")) | (mark == ord(",")) | (mark == ord(":"))
    kinds[marks[apostrophe | (separator & (left == Kind.NUMBER) & (right == left))]] = Kind.LOWER
    for pattern in _LINKS:
        for link in pattern.finditer(joined):
            kinds[link.start() : link.end()] = Kind.LINK


@cache
def _powers() -> tuple[Keys, Keys]:
    size = _BLOCK + LONGEST_TEXT + 2
    bases = _BASE, pow(_BASE, -1, 1 << 64)
    powers, inverses = (np.cumprod(np.full(size, base, dtype=np.uint64)) for base in bases)
    return powers.astype(np.uint64), inverses.astype(np.uint64)
