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
        for version_name in names:
            repeated = next((v.name for v in versions if v.name == repeats.get(version_name)), None)
            role = "repeat" if repeated else "later" if versions else "base"
            versions.append(replace(known[version_name], role=role, repeat_of=repeated))
        families[name] = replace(family, versions=tuple(versions))
    return families


def get_family(name: str) -> Family:
    families = all_families()
    for family in families.values():
        if family.name.lower() == name.lower():
            return family
    raise unknown("family", name, families)


def versions_of(families: Iterable[Family]) -> list[Version]:
    return [version for family in families for version in family.versions]


def checked_name(kind: str, name: str) -> str:
    if not _NAME.fullmatch(name) or name == "all":
        raise UsageError(
            f"'{name}' cannot name a {kind}. Use up to 100 letters, digits and . : / + @ - _."
        )
    return name


def family_name(name: str) -> str:
    """The spelling of an existing family of this name, or else the checked new name."""
    known = {family.lower(): family for family in all_families()}
    return known.get(name.lower()) or checked_name("family", name)


def check_new_version(name: str, origin: str | None = None) -> None:
    """Raises if the name is taken, unless by a version from `origin`, which may be resumed."""
    checked_name("version", name)
    if any(version.has_name(name) for version in versions_of(benchmark().families.values())):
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
    """The stored name of the version that `--repeat-of` names."""
    if name is None:
        return None
    versions = all_families()[family].versions if family in all_families() else ()
    first = [version for version in versions if version.role != "repeat"]
    if repeated := next((version for version in first if version.has_name(name)), None):
        return repeated.name
    raise unknown(f"version of {family} to repeat", name, (version.name for version in first))


def declare_family(name: str, versions: Sequence[str], pathway: str = "update") -> None:
    """A family of versions that exist already, published or the user's. The first is its base."""
    name = family_name(name)
    if name in benchmark().families:
        raise UsageError(f"'{name}' is one of {benchmark().title}'s families. Choose another name.")
    if pathway not in PATHWAYS:
        raise unknown("pathway", pathway, PATHWAYS)
    published = [version.name for version in versions_of(benchmark().families.values())]
    known = {spelling.lower(): spelling for spelling in [*published, *own.origins()]}
    for version_name in versions:
        if version_name.lower() not in known:
            raise unknown("version", version_name, known.values())
    own.declare(name, pathway, [known[listed.lower()] for listed in versions])


def remove_version(name: str) -> None:
    if name not in own.origins():
        raise unknown("version of your own", name, own.origins())
    own.remove_version(name)


def remove_family(name: str) -> None:
    """Forgets the grouping. Its versions' texts stay."""
    if name not in own.families():
        raise unknown("family of your own", name, own.families())
    own.declare(name, "", [])
