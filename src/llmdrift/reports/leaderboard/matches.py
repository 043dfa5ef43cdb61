"""Which measurements are compared, and which of two is the baseline."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from itertools import pairwise
from typing import Literal, NamedTuple, get_args

from llmdrift.reports.leaderboard.measurement import Conditions, Measurement

Relation = Literal["version", "compared", "sibling", "rerun", "reference"]
"""What the baseline is to the candidate, the most telling first: the version before it, the
baseline of its `compare`, a version that was run before it, its own earlier run, or any model."""
Version = list[Measurement]
"""The runs of one version, oldest first."""


class Match(NamedTuple):
    baseline: Measurement
    candidate: Measurement
    relation: Relation

    @property
    def rank(self) -> int:
        return get_args(Relation).index(self.relation)


def by_conditions(measurements: Sequence[Measurement]) -> dict[Conditions, list[Measurement]]:
    groups = defaultdict(list)
    for each in measurements:
        groups[each.conditions].append(each)
    return groups


def by_family(measurements: Sequence[Measurement]) -> list[list[Version]]:
    """Each family's versions: by date, then by number, then in the order of their first runs."""
    families: dict[object, dict[str, Version]] = defaultdict(lambda: defaultdict(list))
    for each in measurements:
        families[each.lineage.key][each.lineage.version].append(each)

    def place(version: Version) -> tuple[object, ...]:
        lineage = version[0].lineage
        return not lineage.released, lineage.released or "", not lineage.number, lineage.number

    return [sorted(versions.values(), key=place) for versions in families.values()]


def newest(measurements: Sequence[Measurement]) -> list[Measurement]:
    """Each model's last run."""
    return list({each.model: each for each in measurements}.values())


def matches_of(measurements: Sequence[Measurement]) -> list[Match]:
    """No two runs are matched twice, in either direction."""
    columns = [c for c in by_conditions(measurements).values() if not c[0].pair_scorer]
    found = [m for column in columns for family in by_family(column) for m in _in_family(family)]
    found += _compared(measurements)
    kept: dict[frozenset[Measurement], Match] = {}
    for match in sorted(found, key=lambda match: match.rank):
        kept.setdefault(frozenset(match[:2]), match)
    matches = list(kept.values())
    return matches + [match for column in columns for match in _of_the_rest(column, matches)]


def _in_family(versions: Sequence[Version]) -> Iterator[Match]:
    for at, version in enumerate(versions):
        lineage, earlier = version[0].lineage, [each[-1] for each in versions[:at]]
        older = [each for each in earlier if each.lineage.precedes(lineage)]
        for each in newest(version) if earlier else ():
            yield Match((older or earlier)[-1], each, "version" if older else "sibling")
        # A test at each of a monitor's snapshots would cry wolf: only the two ends are compared.
        runs = [m for m in version if not m.is_snapshot or m in (version[0], version[-1])]
        yield from (Match(before, after, "rerun") for before, after in pairwise(runs))


def _compared(measurements: Sequence[Measurement]) -> Iterator[Match]:
    """Each candidate of a `compare` against its baseline, which may have had other settings."""
    by_run = {(each.run.id, each.study.name): each for each in measurements if each.run}
    for (_, study), after in by_run.items():
        assert after.run
        before = by_run.get((after.run.partner or after.run.options.get("baseline", ""), study))
        if before is None or after.run.options.get("side") != "candidate":
            continue
        if not _scored_alike(before, after):
            continue
        backwards = after.lineage.precedes(before.lineage) and not after.pair_scorer
        yield Match(after, before, "compared") if backwards else Match(before, after, "compared")


def _scored_alike(before: Measurement, after: Measurement) -> bool:
    """On the same items and by the same rule. Only the prompts and settings may differ."""

    def rule(each: Measurement) -> tuple[object, ...]:
        spec = each.study.spec.model_dump(exclude={"prompt", "prompts", "generation"})
        items = [(item.id, item.reference) for item in each.study.items]
        return spec, items, each.scores.scoring, each.conditions.judge

    return before.conditions == after.conditions or rule(before) == rule(after)


def _of_the_rest(column: Sequence[Measurement], matches: Sequence[Match]) -> Iterator[Match]:
    """A run that stands alone is set against the first of its column.

    Free text has no score to rank by, so there a recorded model meets the last one before it.
    """
    linked = {each for match in matches for each in match[:2]}
    recorded = sorted((m for m in column if not m.run), key=lambda m: m.lineage.released or "")
    if column[0].is_free_text:
        pairs = pairwise(recorded)
        yield from (Match(a, b, "reference") for a, b in pairs if b not in linked)
    for each in column[1:]:
        if each.run and not each.is_snapshot and each not in linked:
            yield Match(column[0], each, "reference")
