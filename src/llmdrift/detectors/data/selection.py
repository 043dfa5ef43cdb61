"""Reads the files that a command selects, and downloads no others."""

import json
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path

from llmdrift.detectors.benchmark import Family, Version, benchmark
from llmdrift.detectors.data import cleaning, flaws, own
from llmdrift.detectors.data.families import all_families, get_family, versions_of
from llmdrift.detectors.data.pairs import Address, Pair, SourceKey, TextFile, shuffled
from llmdrift.detectors.data.sources import aligned
from llmdrift.detectors.options import Selection
from llmdrift.errors import UsageError, unknown
from llmdrift.sources import fetch_all


def select_families(selection: Selection) -> list[Family]:
    if "all" in selection.family:
        return list(all_families().values())
    if selection.family:
        return list({family.name: family for family in map(get_family, selection.family)}.values())
    raise UsageError(f"Name a --family, or all. Choose from: {', '.join(all_families())}.")


def select(selection: Selection) -> tuple[list[TextFile], list[str]]:
    """The files, and notes on what is missing from them or wrong with them."""
    wanted = list(_addresses(selection))
    present = [
        (family, version, domain) for family, version, domain in wanted if domain in version.files
    ]
    missing = flaws.missing(wanted)
    if not present:
        raise UsageError(" ".join([*missing, "Nothing is left: choose another --domain."]))
    whole = read_files(present)
    files = _taken(aligned(whole), selection)
    notes = [*missing, *flaws.doubled_openings(whole)]
    if selection.clean:
        cleaned = [replace(file, pairs=cleaning.clean(file.pairs)) for file in files]
        return cleaned, [*notes, flaws.cleaned_away(files, cleaned)]
    notes += flaws.identical(files, selection.drop_identical)
    if selection.drop_identical:
        files = [
            replace(file, pairs=[pair for pair in file.pairs if not pair.identical])
            for file in files
        ]
    return files, notes


def source_texts(families: Sequence[str], domains: tuple[str, ...] = ()) -> list[Pair]:
    """Each source with its longest human text, since every file cuts it to its partner's length."""
    named = [*benchmark().defaults["sources"], *families]
    wanted = _addresses(Selection(tuple(named), domain=domains))
    files = read_files([address for address in wanted if address[1].files.get(address[2])])
    longest: dict[SourceKey, Pair] = {}
    for pair in (pair for file in files for pair in file.pairs):
        both = (longest.get(pair.source, pair), pair)
        longest[pair.source] = max(both, key=lambda candidate: len(candidate.human))
    return list(longest.values())


def read_files(addresses: Sequence[Address]) -> list[TextFile]:
    sources = dict.fromkeys(version.files[domain] for _, version, domain in addresses)
    published = [source for source in sources if source]
    paths = dict(zip(published, fetch_all(published, benchmark().title), strict=True))

    def pairs(version: Version, domain: str) -> list[Pair]:
        source = version.files[domain]
        return _parse(paths[source], domain) if source else own.pairs(version.name, domain)

    return [
        TextFile(family, version, domain, pairs(version, domain))
        for family, version, domain in addresses
    ]


def _parse(path: Path, domain: str) -> list[Pair]:
    texts = json.loads(path.read_bytes())
    both = zip(texts["original"], texts["sampled"], strict=True)
    return [Pair(domain, index, human, machine) for index, (human, machine) in enumerate(both)]


def _taken(files: Sequence[TextFile], selection: Selection) -> list[TextFile]:
    if selection.sample is None:
        return [replace(file, pairs=file.pairs[: selection.limit]) for file in files]
    holders = Counter((f.family.name, f.domain, pair.index) for f in files for pair in f.pairs)

    def sampled(file: TextFile) -> TextFile:
        """Prefers sources that all of the family's versions have: only those show a change."""
        order = shuffled(file.pairs, selection.seed)
        order.sort(key=lambda pair: -holders[file.family.name, file.domain, pair.index])
        return replace(file, pairs=sorted(order[: selection.sample], key=lambda pair: pair.index))

    return list(map(sampled, files))


def _addresses(selection: Selection) -> Iterator[Address]:
    families = select_families(selection)
    for name in selection.version:
        if not any(version.has_name(name) for version in versions_of(families)):
            raise unknown("version", name, (version.name for version in versions_of(families)))
    domains = named_domains(selection.domain, families)
    for family in families:
        for version in family.versions:
            if _is_wanted(version, selection):
                yield from ((family, version, domain) for domain in domains or family.domains)


def named_domains(names: Sequence[str], families: Sequence[Family]) -> list[str]:
    known = {domain.lower(): domain for family in families for domain in family.domains}
    declared = benchmark().domains
    aliases = {alias: name for name in declared.keys() & known for alias in declared[name].aliases}
    known = aliases | known
    for name in names:
        if name.lower() not in known:
            raise unknown("domain", name, dict.fromkeys(known.values()))
    return list(dict.fromkeys(known[name.lower()] for name in names))


def _is_wanted(version: Version, selection: Selection) -> bool:
    if not selection.version:
        return version.role in ("base", "later") or (
            selection.noise_floor and version.role == "repeat"
        )
    repeats_one = selection.noise_floor and version.repeat_of in selection.version
    return repeats_one or any(map(version.has_name, selection.version))
