"""Which pairs of two versions come from the same source text.

A user's table numbers its rows as it likes, so the human texts themselves decide.
"""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace
from itertools import count

from llmdrift.detectors.data.cleaning import common_words, cut_to_shorter, folded_words
from llmdrift.detectors.data.pairs import Pair, SourceKey, TextFile

OPENING_WORDS = 12
"""Two texts of a domain that open with this many equal words count as one source."""
# A text with fewer words cannot be identified by them, so it keeps the number that it came with.
_IDENTIFYING_WORDS = 6

Words = list[str]


def aligned(files: Sequence[TextFile]) -> list[TextFile]:
    """Renumbers the user's pairs, so that within a family equal numbers mean equal sources."""
    mixed = {(file.family.name, file.domain) for file in files if not file.published}
    known: dict[tuple[str, str], dict[int, Words]] = defaultdict(dict)
    earlier: dict[tuple[str, SourceKey], list[Pair]] = defaultdict(list)
    result = list(files)
    for at, file in sorted(enumerate(files), key=lambda numbered: not numbered[1].published):
        if (key := (file.family.name, file.domain)) not in mixed:
            continue
        if not file.published:
            pairs = _renumbered(file.pairs, known[key])
            same = [_same_pair_as_earlier(own, earlier[key[0], own.source]) for own in pairs]
            result[at] = replace(file, pairs=same)
        for pair in result[at].pairs:
            earlier[key[0], pair.source].append(pair)
            both = (known[key].get(pair.index, []), folded_words(pair.human))
            known[key][pair.index] = max(both, key=len)
    return result


def _same_pair_as_earlier(pair: Pair, earlier: Sequence[Pair]) -> Pair:
    """Another version's pair, if `pair` is the same two texts and only cut at another word.

    Some published files are cut unevenly, and the same texts must show no change.
    """
    return next((other for other in earlier if cut_to_shorter(other) == pair), pair)


def _renumbered(pairs: Sequence[Pair], known: dict[int, Words]) -> list[Pair]:
    texts = {pair.index: folded_words(pair.human) for pair in pairs}
    numbers = _matches(texts, known)
    taken = set(numbers.values())
    unused = count(1 + max([*known, *texts], default=0))
    for index, words in texts.items():
        if index not in numbers:
            other = min(len(words), len(known.get(index, ()))) >= _IDENTIFYING_WORDS
            numbers[index] = next(unused) if other or index in taken else index
    return [replace(pair, index=numbers[pair.index]) for pair in pairs]


def _matches(texts: dict[int, Words], known: dict[int, Words]) -> dict[int, int]:
    """Maps each text's number to a known source's, one to one.

    The longest common opening wins. In a tie, a text keeps its own number.
    """
    by_opening = defaultdict(list)
    for index, words in known.items():
        by_opening[tuple(words[:_IDENTIFYING_WORDS])].append(index)
    candidates = []
    for index, words in texts.items():
        for other in by_opening[tuple(words[:_IDENTIFYING_WORDS])] if words else ():
            common = common_words(words, known[other])
            if common >= min(OPENING_WORDS, len(words), len(known[other])):
                candidates.append((-common, other != index, index, other))
    numbers: dict[int, int] = {}
    taken = set()
    for *_, index, other in sorted(candidates):
        if index not in numbers and other not in taken:
            numbers[index] = other
            taken.add(other)
    return numbers
