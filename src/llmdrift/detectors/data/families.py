"""Lists, names and removes families and versions, the user's own included. Downloads nothing."""

import re
from collections.abc import Iterable, Sequence
from dataclasses import replace

from llmdrift.detectors.benchmark import Family, Version, benchmark
from llmdrift.detectors.data import own
from llmdrift.errors import UsageError, unknown

PATHWAYS = ("update", "fine-tuning", "pruning")

_NAME = re.compile(r"\w[\w.:/+@-]{0,99}")


def all_families() -> dict[str, Family]:
    families, repeats = dict(benchmark().families), own.repeats()
    known = {version.name: version for version in versions_of(families.values())}
    for name, domains in own.domains().items():
        known[name] = Version(name, "later", dict.fromkeys(domains))
    for name, (pathway, names) in own.families().items():
        family = families.get(name, Family(name, pathway, ()))
        versions = [*family.versions]
        for each in names:
            repeated = next((v.name for v in versions if v.name == repeats.get(each)), None)
            role = "repeat" if repeated else "later" if versions else "base"
            versions.append(replace(known[each], role=role, repeat_of=repeated))
        families[name] = replace(family, versions=tuple(versions))
    return families


def get_family(name: str) -> Family:
    families = all_families()
    found = next((each for each in families.values() if each.name.lower() == name.lower()), None)
    if found is None:
        raise unknown("family", name, families)
    return found


def versions_of(families: Iterable[Family]) -> list[Version]:
    return [version for family in families for version in family.versions]


def checked_name(kind: str, name: str) -> str:
    if not _NAME.fullmatch(name) or name == "all":
        raise UsageError(
            f"'{name}' cannot name a {kind}. Use up to 100 letters, digits and . : / + @ - _."
        )
    return name


def family_name(name: str) -> str:
    """As it is already spelled, if the family exists."""
    known = {each.lower(): each for each in all_families()}
    return known.get(name.lower()) or checked_name("family", name)


def check_new_version(name: str, origin: str | None = None) -> None:
    """With `origin`, a version that came from the same place may be continued."""
    checked_name("version", name)
    if any(each.answers_to(name) for each in versions_of(benchmark().families.values())):
        raise UsageError(
            f"'{name}' is one of {benchmark().title}'s versions. Choose another --version."
        )
    for taken, source in own.origins().items():
        if taken.lower() == name.lower() and (taken, source) != (name, origin):
            raise UsageError(
                f"The version '{taken}' exists, from {source}. Choose another --version, "
                f"or first run: llmdrift evobench remove --version {taken}"
            )


def repeated_version(family: str, name: str | None) -> str | None:
    """The version of `family` that a new one is a second generation of, as it is spelled."""
    if name is None:
        return None
    versions = all_families()[family].versions if family in all_families() else ()
    first = [each for each in versions if each.role != "repeat"]
    if found := next((each for each in first if each.answers_to(name)), None):
        return found.name
    raise unknown(f"version of {family} to repeat", name, (each.name for each in first))


def declare_family(name: str, versions: Sequence[str], pathway: str = "update") -> None:
    """A family of versions that exist already, published or the user's. The first is its base."""
    name = family_name(name)
    if name in benchmark().families:
        raise UsageError(f"'{name}' is one of {benchmark().title}'s families. Choose another name.")
    if pathway not in PATHWAYS:
        raise unknown("pathway", pathway, PATHWAYS)
    published = versions_of(benchmark().families.values())
    known = {each.lower(): each for each in [*(each.name for each in published), *own.origins()]}
    for each in versions:
        if each.lower() not in known:
            raise unknown("version", each, known.values())
    own.declare(name, pathway, [known[each.lower()] for each in versions])


def remove_version(name: str) -> None:
    if name not in own.origins():
        raise unknown("version of your own", name, own.origins())
    own.remove_version(name)


def remove_family(name: str) -> None:
    """Forgets the grouping. Its versions' texts stay."""
    if name not in own.families():
        raise unknown("family of your own", name, own.families())
    own.declare(name, "", [])
