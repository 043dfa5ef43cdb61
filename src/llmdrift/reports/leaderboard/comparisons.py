"""The comparisons of a site, each with only the text that may be published."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

from llmdrift.comparison import Comparison, StudyComparison, compare_scores, with_verdicts
from llmdrift.comparison.caveats import differing_settings
from llmdrift.options import VerdictOptions
from llmdrift.privacy import Privacy, StudyFilter
from llmdrift.reports.leaderboard.early_stops import compare_stopped
from llmdrift.reports.leaderboard.licences import licence_notice, unlicensed_replies
from llmdrift.reports.leaderboard.matches import Match, matches_of
from llmdrift.reports.leaderboard.measurement import Measurement, fingerprint
from llmdrift.scoring import Sides
from llmdrift.stats.measures import MakeTest, fixed_size_test

_UNKNOWN = "The settings of these runs are unknown. They alone can cause a difference."
_REWORDED = "The two sides differ in template. That alone can cause a difference."


@dataclass(frozen=True)
class Page:
    path: str
    comparison: Comparison
    matches: Sequence[Match]
    """One for each of its studies."""
    filters: Sequence[StudyFilter]


def compare_versions(measurements: Sequence[Measurement], privacy: Privacy) -> list[Page]:
    """A page for each two runs, with every study that they share."""
    pages: dict[str, list[Match]] = defaultdict(list)
    for match in matches_of(measurements):
        sides = [each.run.id if each.run else each.model for each in match[:2]]
        pages[f"compare/{fingerprint(sides, length=12)}.html"].append(match)
    corrected_together = defaultdict(list)
    for path, matches in pages.items():
        corrected_together[_command_of(matches[0]) or path].append(path)
    found = []
    for paths in corrected_together.values():
        studies = [_compared(match) for path in paths for match in pages[path]]
        decided = iter(with_verdicts(studies, VerdictOptions()))
        found += [_page(p, pages[p], [next(decided) for _ in pages[p]], privacy) for p in paths]
    return found


def _command_of(match: Match) -> str | None:
    """The candidates of one `compare` share the level of its tests, here as they did there."""
    runs = [each.run for each in match[:2] if each.run]
    for run, other in zip(runs, runs[::-1], strict=True):
        if "position" in run.options and other.id == (run.partner or run.options.get("baseline")):
            return run.options.get("comparison")
    return None


def _compared(match: Match) -> StudyComparison:
    before, after, _ = match
    warnings = list(_warnings(before, after))

    def compare(sides: Sides, test: MakeTest = fixed_size_test) -> StudyComparison:
        found = compare_scores(*sides, VerdictOptions(), warnings, make_test=test)
        # Describing the wording beside every score would double the time of a build.
        return found if found.text_test else replace(found, find_texts=lambda: None)

    sides = before.scores, after.scores
    stopped = min((m for m in (before, after) if m.steps), key=lambda m: m.scores.n, default=None)
    if stopped:
        held = {item.id for item in sides[0].study.items}
        shared = [item for item in sides[1].study.items if item.id in held]
        sides = sides[0].take(shared), sides[1].take(shared)
    if before.pair_scorer:
        [sides] = before.pair_scorer.score_sides(sides)
    if stopped and stopped.steps:
        return compare_stopped(stopped.study, sides, stopped.steps, compare)
    return compare(sides)


def _warnings(before: Measurement, after: Measurement) -> Iterator[str]:
    if not (before.conditions.known and after.conditions.known):
        yield _UNKNOWN
    if before.conditions != after.conditions:
        yield from differing_settings(before.settings, after.settings)
    if before.study.spec.prompt != after.study.spec.prompt:
        yield _REWORDED
    yield from filter(None, [licence_notice(before.study)])


def _page(
    path: str, matches: Sequence[Match], studies: Sequence[StudyComparison], privacy: Privacy
) -> Page:
    baseline, candidate, _ = matches[0]
    sides = {"baseline": baseline, "candidate": candidate}
    names = [each.model for each in sides.values()]
    if baseline.model == candidate.model:
        names = [f"{each.model}, {each.origin}" for each in sides.values()]
    runs = {side: each.run.id if each.run else None for side, each in sides.items()}
    comparison = Comparison(names[0], names[1], studies, VerdictOptions(), runs)
    withheld = {
        each.study.name: reason
        for match in matches
        for each in match[:2]
        if (reason := unlicensed_replies(each, privacy) or privacy.withholds(each.study))
    }
    filters = [
        privacy.filter(s.baseline_scores.study, [a.settings, b.settings], withheld.get(s.name))
        for s, (a, b, _) in zip(studies, matches, strict=True)
    ]
    return Page(path, comparison, matches, filters)
