"""What two replies share with each other and with their prompt, by terms weighted by rarity."""

from typing import NamedTuple

import numpy as np

from llmdrift.text.arrays import (
    Bools,
    Floats,
    Ints,
    Keys,
    chain,
    ratio,
    run_lengths,
    run_starts,
    run_sums,
    sums,
    tally,
)
from llmdrift.text.characters import Kind
from llmdrift.text.tokens import Tokens

_BASELINE, _CANDIDATE, _PROMPT = 1, 2, 4
_UNRELATED = 0.15
_LEAST_WORDS = 5


class Overlap(NamedTuple):
    similarity: Floats
    """For each pair, the cosine of the two replies' terms."""
    recall: Floats
    """For each reply, the share of its prompt's terms that it uses."""
    precision: Floats
    """For each reply, the share of its terms that are the prompt's."""

    @property
    def unrelated(self) -> Bools:
        return self.similarity < _UNRELATED

    def off_topic(self, words: Floats) -> Bools:
        """The replies that have little in common with the other, and far less with the prompt."""
        worse = (self.recall < other(self.recall) / 2) & (
            self.precision < other(self.precision) / 2
        )
        return worse & np.repeat(self.unrelated, 2) & (words >= _LEAST_WORDS)


def other(values: Floats) -> Floats:
    """For each reply, the value of the other one in its pair."""
    return values.reshape(-1, 2)[:, ::-1].ravel()


def terms(tokens: Tokens) -> tuple[Keys, Ints]:
    """Stems; in scripts without spaces, pairs of characters. With the text that holds each."""
    at = np.flatnonzero(tokens.is_word)
    keys = tokens.stem[at]
    syllable = np.flatnonzero(tokens.kind[at] == Kind.SYLLABLE)
    joined = syllable[tokens.beside(tokens.kind, at[syllable], 1) == Kind.SYLLABLE]
    keys[joined] = chain(keys[joined], tokens.stem[at[joined] + 1])
    return keys, tokens.text[at]


def overlap(replies: Tokens, prompts: Tokens, by_rarity: bool = True) -> Overlap:
    pairs = len(prompts.texts)
    (said, reply), (asked, prompt) = terms(replies), terms(prompts)
    owners = np.concatenate([(reply >> 1 << 2) + (reply & 1), (prompt << 2) + 2])
    key, owner, _ = tally(np.concatenate([said, asked]), owners)
    starts = run_starts(key, owner >> 2)
    pair, holders = owner[starts] >> 2, run_sums(1 << (owner & 3), starts)
    # A term's rarity counts the pairs that have it, on whichever side: it is blind to the sides.
    spread = run_lengths(run_starts(key[starts]), len(starts))
    rarity = np.repeat(np.log((pairs + 1) / spread), spread) if by_rarity else None
    table = sums(pair * 8 + holders, rarity, pairs * 8).reshape(pairs, 8)

    def held_by(these: int) -> Floats:
        weight: Floats = table[:, np.arange(8) & these == these].sum(axis=1)
        return weight

    sides = _BASELINE, _CANDIDATE
    own = np.stack([held_by(side) for side in sides], axis=1)
    echoed = np.stack([held_by(side | _PROMPT) for side in sides], axis=1)
    return Overlap(
        ratio(held_by(_BASELINE | _CANDIDATE), np.sqrt(own.prod(axis=1))),
        ratio(echoed, held_by(_PROMPT)[:, None]).ravel().round(9),
        ratio(echoed, own).ravel().round(9),
    )


def familiarity(replies: Tokens) -> Floats:
    """The share of a reply's word pairs that other pairs' replies use too. Garbage has few."""
    at = np.flatnonzero(replies.is_word[:-1] & replies.is_word[1:] & (replies.remaining[:-1] > 1))
    key, text, _ = tally(chain(replies.key[at], replies.key[at + 1]), replies.text[at])
    starts = run_starts(key)
    lengths = run_lengths(starts, len(key))
    shared = np.repeat(text[starts] >> 1 != text[starts + lengths - 1] >> 1, lengths)
    size = len(replies.texts)
    return ratio(sums(text, shared, size), sums(text, None, size))
