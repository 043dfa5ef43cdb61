"""Charts of a family's versions, and of one version's runs."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from datetime import date
from itertools import pairwise
from typing import Literal

from llmdrift.reports.leaderboard.charts import Chart, Point, Series, evenly
from llmdrift.reports.leaderboard.links import Links
from llmdrift.reports.leaderboard.matches import Version, by_family, newest
from llmdrift.reports.leaderboard.measurement import Measurement
from llmdrift.reports.leaderboard.scale import Scale
from llmdrift.reports.leaderboard.scores import Comparable, columns_of
from llmdrift.terminal import excerpt

Order = Literal["release", "number", "first run", "run"]
Line = tuple[str, Sequence[Measurement]]

_ORDER: dict[Order, str] = {
    "release": "",
    "number": "",
    "first run": "the names do not give the versions' order: set it with --released",
    "run": "runs of one version",
}
_LEAST_GAP = 0.3
"""Between two ticks, as a share of the width."""
_LONGEST_TICK = 13


def timelines(measurements: Sequence[Measurement], links: Links) -> Iterator[Chart]:
    families = dict.fromkeys(each.lineage.key for each in measurements)
    colours = {key: index for index, key in enumerate(families)}
    for column in (each for each in columns_of(measurements) if not each[0].pair_scorer):
        scale, first = Scale.of(column), column[0]
        for order, lines in _charts(column):
            at = _places(order, lines)
            series = [
                Series(
                    name,
                    colours[line[0].lineage.key],
                    [_point(each, at[each], scale, links, order) for each in line],
                )
                for name, line in lines
            ]
            ticks = _apart(sorted((place, _tick(each, order)) for each, place in at.items()))
            about = " · ".join(filter(None, [first.conditions.description, _ORDER[order]]))
            measure = scale.measure
            yield Chart(
                first.study.name, measure.name, "measured", about, series, ticks, measure.unit
            )


def _charts(column: Comparable) -> Iterator[tuple[Order, list[Line]]]:
    """Releases share a calendar. Any other line has an axis of its own."""
    lines: dict[Order, list[Line]] = defaultdict(list)
    for family in by_family(column):
        dated = [version for version in family if version[0].lineage.released]
        name = family[-1][0].lineage.family
        if len({version[0].lineage.released for version in dated}) > 1:
            lines["release"].append((name, _newest_of(dated)))
        if len(family) > max(1, len(dated)):
            known = all(a[0].lineage.precedes(b[0].lineage) for a, b in pairwise(family))
            lines["number" if known else "first run"].append((name, _newest_of(family)))
        lines["run"] += [(version[0].model, version) for version in family if len(version) > 1]
    for order, found in sorted(lines.items(), key=lambda each: list(_ORDER).index(each[0])):
        groups = [found] if order == "release" else [[line] for line in found]
        yield from ((order, group) for group in groups)


def _newest_of(versions: Sequence[Version]) -> list[Measurement]:
    return [each for version in versions for each in newest(version)]


def _places(order: Order, lines: Sequence[Line]) -> dict[Measurement, float]:
    drawn = [each for _, line in lines for each in line]
    if order != "release":
        return dict(zip(drawn, evenly(len(drawn)), strict=True))
    days = {m: date.fromisoformat(f"{m.lineage.released}-01"[:10]).toordinal() for m in drawn}
    first, last = min(days.values()), max(days.values())
    return {each: (day - first) / max(1, last - first) for each, day in days.items()}


def _point(each: Measurement, position: float, scale: Scale, links: Links, order: Order) -> Point:
    label = f"{each.model}, {each.origin}" if each.run else each.model
    along = ("rerun",) if order == "run" else ("version", "sibling")
    link = next((link for link in links.get(each, ()) if link.match.relation in along), None)
    return Point(position, label, *scale.estimate(each), f"{each.scores.n:,}", link)


def _tick(each: Measurement, order: Order) -> str:
    lineage = each.lineage
    if order == "run":
        return each.run.created[:10] if each.run else "recorded"
    own = lineage.version.removeprefix(lineage.family).strip("-_.@: ") or lineage.version
    return lineage.released or excerpt(own, _LONGEST_TICK)


def _apart(ticks: Sequence[tuple[float, str]]) -> list[tuple[float, str]]:
    kept = [ticks[0]]
    for tick in ticks[1:-1]:
        if min(tick[0] - kept[-1][0], ticks[-1][0] - tick[0]) >= _LEAST_GAP:
            kept.append(tick)
    return [*kept, ticks[-1]]
