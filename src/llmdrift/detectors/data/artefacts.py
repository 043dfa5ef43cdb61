"""What gives a file's labels away without a detector, and how much machine text it really has."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from itertools import compress, count
from statistics import fmean
from typing import Any

import numpy as np

from llmdrift.detectors.data import cleaning
from llmdrift.detectors.data.files import TextFile
from llmdrift.detectors.data.own import Pair
from llmdrift.tables.cells import some

TRIVIAL: Mapping[str, Callable[[str], int]] = {
    "line_breaks": lambda text: text.count("\n"),
    "markdown": lambda text: text.count("*") + text.count("# "),
    "curly_quotes": lambda text: sum(map(text.count, "\u2018\u2019\u201c\u201d")),
    "characters": len,
}
"""Counts that say nothing about who wrote a text."""
TELLTALE = 0.4
"""A trivial feature gives the labels away if its AUROC is this far from 0.5, on either side."""
MOSTLY_HUMAN = 0.25
"""The share of pairs with next to no machine text at which a file is named."""
_COPIED_RUN = 5
_ENOUGH_PAIRS = 10


def artefacts(pairs: Sequence[Pair]) -> dict[str, Any]:
    plain = list(map(cleaning.normalized, pairs))
    added = list(map(cleaning.added_words, plain))
    return {
        "trivial_auroc": {name: _auroc(feature, pairs) for name, feature in TRIVIAL.items()},
        "copied": fmean(map(_copied, plain)) if plain else None,
        "mostly_human": sum(each <= cleaning.NEXT_TO_NO_WORDS for each in added),
        "nothing_added": added.count(0),
        "lead_in": sum(
            bool(cleaning.lead_in(*map(cleaning.normalize, (pair.human, pair.machine))))
            for pair in pairs
        ),
    }


def _auroc(feature: Callable[[str], int], pairs: Sequence[Pair]) -> float | None:
    """The Mann-Whitney statistic, with ties as half."""
    if not pairs:
        return None
    human = np.sort([feature(pair.human) for pair in pairs])
    machine = [feature(pair.machine) for pair in pairs]
    beaten = np.searchsorted(human, machine, "left") + np.searchsorted(human, machine, "right")
    return float(beaten.mean()) / (2 * len(human))


def _copied(pair: Pair) -> float:
    """The share of the machine's words in the common opening, or in a run that the human has."""
    human, machine = pair.human.split(), pair.machine.split()
    runs = set(_runs(human))
    copied = set(range(len(machine) - cleaning.added_words(pair)))
    for at in compress(count(), map(runs.__contains__, _runs(machine))):
        copied.update(range(at, at + _COPIED_RUN))
    return len(copied) / max(len(machine), 1)


def _runs(words: list[str]) -> Iterator[tuple[str, ...]]:
    return zip(*(words[at:] for at in range(_COPIED_RUN)), strict=False)


def _is_uneven(pairs: Sequence[Pair]) -> bool:
    human = sum(len(pair.human.split()) for pair in pairs)
    machine = sum(len(pair.machine.split()) for pair in pairs)
    return len(pairs) >= _ENOUGH_PAIRS and abs(machine - human) > human / 10


def warnings(files: Sequence[TextFile]) -> Iterator[str]:
    """For raw texts: the artefacts that may account for a detector's figures."""
    telling = [
        file
        for file in files
        if len(file.pairs) >= _ENOUGH_PAIRS
        and abs((_auroc(TRIVIAL["line_breaks"], file.pairs) or 0) - 0.5) >= TELLTALE
    ]
    if telling:
        yield (
            f"In {len(telling)} of {len(files)} files, counting line breaks alone tells human "
            f"from machine with an AUROC of {0.5 + TELLTALE} or more. --clean removes that cue."
        )
    if uneven := [file.name for file in files if _is_uneven(file.pairs)]:
        yield (
            f"In {some(uneven, 3)}, the machine texts are over a tenth longer or shorter than the "
            "human ones. --clean cuts both to one length."
        )
    for file in files:
        few = len(file.pairs) - len(cleaning.clean(file.pairs))
        if few >= max(5, MOSTLY_HUMAN * len(file.pairs)):
            yield (
                f"{file.name}: {few} of {len(file.pairs)} machine texts add at most "
                f"{cleaning.NEXT_TO_NO_WORDS} words to the human opening. --clean leaves them out."
            )
