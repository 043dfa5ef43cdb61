"""Notes on what is missing from the selected files, or wrong with them."""

from collections.abc import Iterator, Sequence

from llmdrift.detectors.data import own
from llmdrift.detectors.data.cleaning import NEXT_TO_NO_WORDS
from llmdrift.detectors.data.files import Address, TextFile
from llmdrift.detectors.data.own import Pair
from llmdrift.detectors.data.protocol import doubled, text_in

_MOST_NAMED = 6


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
    found = f"Pairs whose machine text is identical to the human text: {', '.join(counts)}."
    return [f"{found} {advice}"] if counts else []


def cleaned_away(files: Sequence[TextFile], cleaned: Sequence[TextFile]) -> str:
    lost = [
        (len(file.pairs) - len(left.pairs), file) for file, left in zip(files, cleaned, strict=True)
    ]
    worst = sorted(lost, key=lambda each: -each[0])[:_MOST_NAMED]
    named = ", ".join(f"{n} of {len(file.pairs)} in {file.name}" for n, file in worst if n)
    return (
        f"--clean normalized layout and lengths, and left out {sum(n for n, _ in lost):,} of "
        f"{sum(len(file.pairs) for file in files):,} pairs, whose machine text adds at most "
        f"{NEXT_TO_NO_WORDS} words to the human opening"
    ) + (f". Most: {named}." if named else ".")


def wrongly_generated(version: str, pairs: Sequence[Pair]) -> list[Pair]:
    """Before replies were kept, the prefix was put before any reply that opened otherwise."""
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
