"""Numbers, names and links that took one another's place, and statements that were negated."""

from typing import NamedTuple

import numpy as np

from llmdrift.text import lexicon
from llmdrift.text.arrays import Bools, Ints, Keys, chain, run_lengths, run_starts, short
from llmdrift.text.characters import Kind
from llmdrift.text.contrasts import Contrasts, Profile
from llmdrift.text.tokens import Tokens

_LOOSE = ((-1,), (1,), (-1, 1))
_TIGHT = ((-2, -1, 1), (-1, 1, 2))
_SENTENCE_ENDS = '.!?:*#-"“(\n'


class Replacements(NamedTuple):
    """A fact of one reply, and the one that stands in the same words in the other reply."""

    pair: Ints
    old: Ints
    """The baseline's token."""
    new: Ints

    def keys(self, tokens: Tokens) -> tuple[Keys, Bools]:
        """A key that is the same both ways round, and which way round each one is."""
        old, new = tokens.key[self.old], tokens.key[self.new]
        return chain(np.minimum(old, new), np.maximum(old, new)), new > old

    def contrasts(self, tokens: Tokens) -> Contrasts:
        keys, forwards = self.keys(tokens)
        return Profile.of_counts(keys, 2 * self.pair + forwards).presence().contrasts()


def replacements(tokens: Tokens, tight: bool = False) -> Replacements:
    """One shared neighbour finds a fact in a reworded reply; three make it surely the same one."""
    facts = _facts(tokens)
    positions = [_replaced(tokens, facts, steps) for steps in _TIGHT]
    if not tight:  # on such slight evidence, only facts that the other reply lacks altogether
        held = Profile.of_counts(tokens.key[facts], tokens.text[facts]).presence().contrasts()
        mine = chain(short(tokens.key[facts]), tokens.text[facts] >> 1)
        own = facts[np.isin(mine, chain(held.key, held.pair))]
        positions += [_replaced(tokens, own, steps) for steps in _LOOSE]
    old, new = np.unique(np.concatenate(positions, axis=1), axis=1)
    return Replacements(tokens.text[old] >> 1, old, new)


def negated(tokens: Tokens) -> Ints:
    """The pairs in which the words around one reply's "not" stand in the other without it."""
    at = lexicon.occurrences(tokens, lexicon.NEGATIONS)
    before, after, further = (tokens.beside(tokens.key, at, step) for step in (-1, 1, 2))
    wanted = chain(chain(chain(before, after), further), tokens.text[at] ^ 1)
    likely = np.zeros(1 << 16, dtype=bool)
    likely[tokens.beside(tokens.slot, at, 1)] = True
    middle = np.flatnonzero(likely[tokens.slot])
    before, further = (tokens.beside(tokens.key, middle, step) for step in (-1, 1))
    held = chain(chain(chain(before, tokens.key[middle]), further), tokens.text[middle])
    held.sort()
    is_held = held[np.searchsorted(held, wanted) % len(held)] == wanted if len(held) else at < 0
    return tokens.text[at[is_held]] >> 1


def other_figures(tokens: Tokens) -> Bools:
    """For each pair, whether its replies differ in which numbers and links they hold."""
    at = _facts(tokens)
    at = at[tokens.kind[at] >= Kind.NUMBER]
    differs = np.zeros(len(tokens.texts) // 2, dtype=bool)
    differs[Profile.of_counts(tokens.key[at], tokens.text[at]).presence().contrasts().pair] = True
    return differs


def _facts(tokens: Tokens) -> Ints:
    at = np.setdiff1d(np.flatnonzero(tokens.kind >= Kind.CAPITAL), tokens.enumerators, True)
    kind, before = tokens.kind[at], tokens.beside(tokens.initial, at, -1)
    opens_sentence = tokens.starts_line[at] | np.isin(
        before, [ord(mark) for mark in _SENTENCE_ENDS]
    )
    name = (kind == Kind.CAPITAL) & ~opens_sentence & (tokens.end[at] - tokens.start[at] > 1)
    chosen: Ints = at[name | (kind >= Kind.NUMBER)]
    return chosen


def _replaced(tokens: Tokens, at: Ints, steps: tuple[int, ...]) -> Ints:
    """The old and new tokens, wherever these neighbours hold one fact a side that is its own."""
    if len(steps) == 1:  # one neighbour is a context only if it is a word
        at = at[tokens.beside(tokens.is_word, at, steps[0])]
    context = chain((tokens.text[at] >> 1).astype(np.uint64), tokens.kind[at])
    for step in steps:
        context = chain(context, tokens.beside(tokens.key, at, step))
    side, fact = tokens.text[at] & 1, short(chain(context, tokens.key[at]))
    order = np.argsort(fact * np.uint64(2) + side.astype(np.uint64))
    starts = run_starts(fact[order])
    first, last = order[starts], order[starts + run_lengths(starts, len(order)) - 1]
    own = first[side[first] == side[last]]
    own = own[np.lexsort((side[own], context[own]))]
    starts = run_starts(context[own])
    twos = starts[run_lengths(starts, len(own)) == 2]
    twos = twos[side[own[twos]] != side[own[twos + 1]]]
    return np.stack([at[own[twos]], at[own[twos + 1]]])
