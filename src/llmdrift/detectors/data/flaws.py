"""What is missing from a file or wrong with it, and what gives its labels away.

An *artefact* tells a machine text from a human one without being its wording, as line breaks do.
"""

from collections.abc import Callable, Iterator, Mapping, Sequence
from itertools import compress, count
from statistics import fmean
from typing import Any

import numpy as np

from llmdrift.detectors.data import cleaning, own
from llmdrift.detectors.data.pairs import Address, Pair, TextFile
from llmdrift.detectors.data.protocol import doubled, text_in
from llmdrift.tables.cells import some

_MOST_NAMED = 6

TRIVIAL: Mapping[str, Callable[[str], int]] = {
    "line_breaks": lambda text: text.count("\n"),
    "markdown": lambda text: text.count("*") + text.count("# "),
    "curly_quotes": lambda text: sum(map(text.count, "\u2018\u2019\u201c\u201d")),
    "characters": len,
}
"""Counts that say nothing about who wrote a text."""
REVEALING_AUROC_GAP = 0.4
"""A trivial feature gives the labels away if its AUROC is this far from 0.5, on either side."""
MOSTLY_HUMAN = 0.25
"""The share of pairs with next to no machine text at which a file is named."""
_COPIED_RUN = 5
_ENOUGH_PAIRS = 10


def missing(wanted: Sequence[Address]) -> list[str]:
    lacking: dict[tuple[str, str], list[str]] = {}
    for family, version, domain in wanted:
        if domain not in version.files:
            lacking.setdefault((family.name, domain), []).append(version.name)
    return [
        f"{family}: {domain} is missing for {', '.join(versions)}; "
        "versions are compared on the domains that both have."
        for (family, domain), versions in lacking.items()
    ]


def identical(files: Sequence[TextFile], dropped: bool) -> list[str]:
    counts = [f"{f.identical} of {len(f.pairs)} in {f.name}" for f in files if f.identical]
    advice = (
        "They are left out."
        if dropped
        else "They pull AUROC toward 0.5; --drop-identical leaves them out."
    )
    finding = f"Pairs whose machine text is identical to the human text: {', '.join(counts)}."
    return [f"{finding} {advice}"] if counts else []


def cleaned_away(files: Sequence[TextFile], cleaned: Sequence[TextFile]) -> str:
    lost = [
        (len(file.pairs) - len(left.pairs), file) for file, left in zip(files, cleaned, strict=True)
    ]
    worst = sorted(lost, key=lambda loss: -loss[0])[:_MOST_NAMED]
    named = ", ".join(f"{n} of {len(file.pairs)} in {file.name}" for n, file in worst if n)
    return (
        f"--clean normalized layout and lengths, and left out {sum(n for n, _ in lost):,} of "
        f"{sum(len(file.pairs) for file in files):,} pairs, whose machine text adds at most "
        f"{cleaning.NEXT_TO_NO_WORDS} words to the human opening"
    ) + (f". Most: {named}." if named else ".")


def wrongly_generated(version: str, pairs: Sequence[Pair]) -> list[Pair]:
    """Stored pairs whose machine text has its opening twice.

    Versions from the first format of `evobench.sqlite`, which kept no replies, can have them.
    """
    if own.origins().get(version, own.IMPORTED).startswith(own.IMPORTED):
        return []
    kept = {source for source, reply in own.replies(version).items() if text_in(reply)}
    return doubled(pair for pair in pairs if pair.source not in kept)


def doubled_openings(files: Sequence[TextFile]) -> Iterator[str]:
    for file in files:
        if not file.published and (wrong := wrongly_generated(file.version.name, file.pairs)):
            yield (
                f"WARNING: {len(wrong)} of {len(file.pairs)} machine texts in {file.name} have "
                "their opening twice, by a fault of the llmdrift that generated them, so this "
                "version's figures are wrong. Run its `llmdrift evobench add` command again, "
                "which asks for those texts anew."
            )


def artefacts(pairs: Sequence[Pair]) -> dict[str, Any]:
    plain = list(map(cleaning.normalized, pairs))
    added = list(map(cleaning.added_words, plain))
    return {
        "trivial_auroc": {name: _auroc(feature, pairs) for name, feature in TRIVIAL.items()},
        "copied": fmean(map(_copied, plain)) if plain else None,
        "mostly_human": sum(words <= cleaning.NEXT_TO_NO_WORDS for words in added),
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


def artefact_warnings(files: Sequence[TextFile]) -> Iterator[str]:
    """For raw texts: the artefacts that may account for a detector's figures."""
    revealing = [
        file
        for file in files
        if len(file.pairs) >= _ENOUGH_PAIRS
        and abs((_auroc(TRIVIAL["line_breaks"], file.pairs) or 0) - 0.5) >= REVEALING_AUROC_GAP
    ]
    if revealing:
        yield (
            f"In {len(revealing)} of {len(files)} files, counting line breaks alone tells human "
            f"from machine with an AUROC of {0.5 + REVEALING_AUROC_GAP} or more. "
            "--clean removes that cue."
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
