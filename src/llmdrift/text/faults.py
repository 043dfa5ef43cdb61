"""Without references: which of an item's two replies is off topic, and which breaks off.

Each rule treats the two replies alike, so two samples of one model are at fault equally often.
Rewording, a new style and a shorter answer are no faults. No rule knows the text of an error page.
"""

import re
from collections import Counter, defaultdict
from collections.abc import Sequence
from itertools import compress
from typing import Literal

import numpy as np

from llmdrift.text import lexicon
from llmdrift.text.arrays import Bools, Floats, ratio
from llmdrift.text.meaning import terms
from llmdrift.text.tokens import Tokens

Replies = Sequence[tuple[str, str]]
"""For each item, the baseline's reply and the candidate's."""

_EDGE = 2_000
"""Of a long text, so many characters at each end give its topic."""
_CLOSE = 0.9
"""A text is close to its own item if it is closer than to this share of the other items."""
_WELL_ABOVE = 1.5
_CONTAINED = 0.5
_MUCH_CLOSER = 0.4
_BRIEF = 2
"""A reply of so few words may be a label, which need not echo its prompt."""
_OWN_COLUMNS = 3

_WORD = re.compile(r"[^\W_]+")
_YES_OR_NO = re.compile(r"(?:yes|no)[,.!]", re.IGNORECASE)
_WITH_DIGIT = re.compile(r"\b(?=\w*\d)\w+")
_STOPS = ".!?。！？।؟"
_SENTENCE_END = re.compile(rf"[^\W\d]{{2}}[{_STOPS}]\s|[。！？]")
_CLOSED = re.compile(rf"(?:[{_STOPS}]\W*|```)$")
_NEVER_LAST = {*lexicon.CONNECTIVES.split("|"), *",，、(—"}
_LONG_CLAUSE = 60
_BROKEN = 0.15


def off_topic(prompts: Sequence[str], replies: Replies) -> Bools:
    """By item and side. Where two replies have nothing in common, the one that does not belong.

    That is a stock reply, such as an error page; else one that is no closer to its own prompt than
    to other prompts; else one that the baseline gave to another prompt. Replies from one
    template have much in common, so there only a copy of another prompt's reply is at fault.

    >>> things = "kettle lamp sofa tent".split()
    >>> replies = [(f"The {thing} is red.", f"Red, that {thing}.") for thing in things]
    >>> replies[0] = "The kettle is red.", "Error interno del servidor"
    >>> off_topic([f"Describe the {thing}." for thing in things], replies)[:2].tolist()
    [[False, True], [False, False]]
    """
    before, after = zip(*replies, strict=True)
    asked, *sides = _weighted_terms([prompts, before, after])
    shared, sizes = sides[0] @ sides[1].T, [np.linalg.norm(side, axis=1) for side in sides]
    alike = ratio(shared, np.outer(*sizes))
    contained = shared.diagonal() > _CONTAINED * np.minimum(*sizes) ** 2
    related = contained | (_is_closest(alike) & _is_closest(alike.T))
    is_label = _labels(replies)
    misdirected = _is_misdirected(replies) & ~is_label
    if related.all():
        return misdirected

    sides = [ratio(side, size[:, None]) for side, size in zip(sides, sizes, strict=True)]
    asked = ratio(asked, np.linalg.norm(asked, axis=1, keepdims=True))
    fits = np.column_stack([_leans(side @ asked.T) for side in sides])
    others = ~np.eye(len(replies), dtype=bool)
    among_baseline = sides[0][:, _OWN_COLUMNS:] @ sides[0][:, _OWN_COLUMNS:].T
    elsewhere = [(near * others).max(axis=1) for near in (among_baseline, alike.T)]
    borrowed = np.column_stack(elsewhere) > np.column_stack(elsewhere[::-1]) + _MUCH_CLOSER
    either_is_label = is_label.any(axis=1, keepdims=True)
    blame = 4 * (_is_stock(replies) & ~is_label & ~fits) + 2 * ~(fits | either_is_label) + borrowed
    return np.where(related[:, None], misdirected, blame > blame[:, ::-1])


def cut_short(replies: Replies) -> Bools:
    """By item and side: the replies that stop in mid-sentence, and are shorter than the other.

    A side that only leaves out its last full stop never ends on a comma, "the" or half a word. So
    a missing full stop counts only beside some of those.

    >>> whole = "Your kettle ships in 3 days."
    >>> cut_short([(whole, text) for text in ("Your kett", "It ships in", "In 3 days")])[:, 1]
    array([ True,  True, False])
    """
    endings = np.array([[_ending(a, b), _ending(b, a)] for a, b in replies])
    endings[(endings == "opening") & ~_labels(replies)] = "broken"
    broken, unclosed = endings == "broken", endings == "unclosed"
    is_cut: Bools = broken | (unclosed & (broken.sum(axis=0) >= _BROKEN * unclosed.sum(axis=0)))
    return is_cut


def _ending(reply: str, other: str) -> Literal["sound", "opening", "unclosed", "broken"]:
    """An `opening` is the other reply's first words."""
    reply = reply.removesuffix("...").removesuffix("…").rstrip()
    if not reply or len(reply) >= len(other):
        return "sound"
    line = reply.rpartition("\n")[2][-_EDGE:]
    last = _WORD.findall(line)[-1] if line[-1].isalnum() else line[-1]
    if last in _NEVER_LAST and line != last:
        return "broken"
    # What follows the same letters in the other reply: a full stop, a space or more letters.
    follows = re.findall(rf"(?<![A-Za-z0-9]){re.escape(last)}[*\"”)]*(.?)", other)
    if not last.isalnum() or any(mark in _STOPS for mark in follows):
        return "sound"
    if other.startswith(reply):
        return "broken" if other[len(reply)].isalnum() else "opening"
    is_prose = _SENTENCE_END.search(reply) or len(line) >= _LONG_CLAUSE
    if not is_prose or not _CLOSED.search(other[-8:]):
        return "sound"
    # Three more letters would be no mere inflection.
    is_half = all(map(str.isalpha, follows)) and re.search(rf"\b{re.escape(last)}\w{{3}}", other)
    return "broken" if is_half else "unclosed"


def _weighted_terms(groups: Sequence[Sequence[str]]) -> list[Floats]:
    """For each group, a row for each item. A term weighs more the fewer items have it.

    Terms that only one text has cannot match, so they share a column of their own for each group.
    """
    size = len(groups[0])
    texts = [_ends(text) for group in groups for text in group]
    keys, text = terms(Tokens(texts))
    term = np.unique(keys, return_inverse=True)[1]
    term, text = np.divmod(np.unique(term * len(texts) + text), len(texts))
    items_with = np.bincount(np.unique(term * size + text % size) // size)
    weight = np.log((size + 1) / items_with[term]) ** 2
    is_shared = np.bincount(term)[term] > 1
    column = text // size
    column[is_shared] = _OWN_COLUMNS + np.unique(term[is_shared], return_inverse=True)[1]
    table = np.zeros((len(texts), column.max(initial=0) + 1), dtype=np.float32)
    np.add.at(table, (text, column), weight)
    return np.split(np.sqrt(table), len(groups))


def _ends(text: str) -> str:
    return text if len(text) <= 2 * _EDGE else f"{text[:_EDGE]}\n{text[-_EDGE:]}"


def _is_closest(likeness: Floats) -> Bools:
    """For each row, whether its own column stands out among the others."""
    beaten = (likeness.diagonal()[:, None] > likeness + 1e-6).sum(axis=1)
    closest: Bools = beaten >= max(1, _CLOSE * (len(likeness) - 1))
    return closest


def _leans(likeness: Floats) -> Bools:
    """The same, or where many items share a topic, whether it is with the closest of them."""
    usual, most = likeness.mean(axis=1), likeness.max(axis=1)
    leans: Bools = likeness.diagonal() > np.maximum(_WELL_ABOVE * usual, most / _WELL_ABOVE)
    return leans | _is_closest(likeness)


def _labels(replies: Replies) -> Bools:
    """The brief replies, unless one text stands for nearly all that differ from the other side."""

    def of_side(texts: Sequence[str], others: Sequence[str]) -> Bools:
        words = (len(_WORD.findall(text[:80])) for text in texts)
        brief: Bools = np.array([0 < count <= _BRIEF for count in words])
        brief |= [bool(_YES_OR_NO.match(text)) for text in texts]
        counts = Counter(a for a, b in compress(zip(texts, others, strict=True), brief) if a != b)
        return brief & (max(counts.values(), default=0) <= _CLOSE * counts.total())

    before, after = zip(*replies, strict=True)
    return np.column_stack([of_side(before, after), of_side(after, before)])


def _is_misdirected(replies: Replies) -> Bools:
    """The very text that the baseline gave to one other item, where its own reply is like none."""
    given = Counter(before for before, _ in replies)
    elsewhere = np.array([[given[text] - (text == pair[0]) for text in pair] for pair in replies])
    misdirected: Bools = (elsewhere == 1) & (elsewhere[:, ::-1] == 0)
    return misdirected


def _is_stock(replies: Replies) -> Bools:
    """A text that the baseline gives nowhere else, and the candidate in place of several others.

    Numbers are passed over, as an error page may hold a time or a request's id.
    """
    forms = [[_WITH_DIGIT.sub("0", _ends(text)) for text in pair] for pair in replies]
    counts = [Counter(side) for side in zip(*forms, strict=True)]
    replaced = defaultdict(set)
    for (_, form), (before, _) in zip(forms, replies, strict=True):
        replaced[form].add(before)

    def is_stock(form: str, pair: Sequence[str]) -> bool:
        in_baseline, in_candidate = (counts[side][form] - (pair[side] == form) for side in (0, 1))
        return not in_baseline and min(in_candidate, len(replaced[form])) > 1

    return np.array([[is_stock(form, pair) for form in pair] for pair in forms])
