"""The benchmark's families together with the user's own. Nothing here downloads."""

from collections.abc import Iterable
from dataclasses import replace

from llmdrift.detectors.benchmark import Family, Version, benchmark
from llmdrift.detectors.data import own
from llmdrift.errors import unknown

PATHWAYS = ("update", "fine-tuning", "pruning")


def published_families() -> dict[str, Family]:
    return dict(benchmark().families)


def all_families() -> dict[str, Family]:
    families, repeats = published_families(), own.repeats()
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
