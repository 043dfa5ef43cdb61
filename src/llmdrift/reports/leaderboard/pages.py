"""A page for each comparison. `compare` gives every verdict: when it was run, or for this site."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import partial
from typing import NamedTuple

from llmdrift.comparison import Comparison, StudyComparison, compare_plan
from llmdrift.comparison.stored import StoredDecision
from llmdrift.errors import LlmdriftError
from llmdrift.notes import Note
from llmdrift.options import ScoringOptions
from llmdrift.privacy import Privacy, shown
from llmdrift.reports.html import Limits, render_report
from llmdrift.reports.leaderboard.build import Build
from llmdrift.reports.leaderboard.cache import cached, is_repeatable
from llmdrift.reports.leaderboard.matches import Match
from llmdrift.reports.leaderboard.results import Decided, Result, fingerprint
from llmdrift.reports.leaderboard.tags import Link, Tag, policy_terms, tag_of
from llmdrift.runs import PlanOptions
from llmdrift.sources import all_datasets
from llmdrift.store import open_store
from llmdrift.studies import Study

_LIMITS = Limits(items=2_000, characters=4_000_000)
_LIMITS_OF_RECORDED_TEXT = Limits(items=60, characters=400_000)
"""Nearly every such reply differs, and anyone can get them all from `compare`."""
_OPPOSITE = {"improved": "regressed", "regressed": "improved"}
_UNLICENSED = "The recorded replies have no licence to pass them on. --include-text includes them."
_UNKNOWN_SETTINGS = Note(
    "unknown_settings", "The settings of these runs are unknown. They alone can cause a difference."
)


@dataclass(frozen=True)
class Page:
    path: str
    title: str
    html: str
    links: Sequence[Link]
    """One for each of its studies."""


class _Drawn(NamedTuple):
    html: str
    tags: Sequence[Tag]


def pages_of(build: Build, matches: Sequence[Match]) -> list[Page]:
    """A page holds the studies of one `compare`, or all those of two runs that nobody compared."""
    by_path = defaultdict(list)
    for match in matches:
        baseline, candidate, _, decided = match
        if not decided and (baseline.partial or candidate.partial):
            build.omit(
                f"{_described([match])}: not compared, as a run is partial and no decision on it "
                "is stored. After an early stop, a test of fixed size would be too sure."
            )
            continue
        made_by = decided.record.command if decided else candidate.conditions.judge
        key = [*(side.run.id if side.run else side.model for side in match[:2]), made_by]
        by_path[f"compare/{fingerprint(list(filter(None, key)), length=12)}.html"].append(match)
    pages = []
    for path, group in by_path.items():
        with build.leaving_out(_described(group)):
            pages.append(_page(build, path, group))
    return pages


def _page(build: Build, path: str, matches: Sequence[Match]) -> Page:
    baseline, candidate, *_ = matches[0]
    if decisions := [match.decided for match in matches if match.decided]:
        matches, comparison, terms = _as_decided(build, matches, decisions)
        drawn = _draw(matches, comparison, build.privacy, terms)
    elif baseline.run or candidate.run:
        drawn, _ = _draw_undecided(build, matches)
    else:
        key = "page", baseline.source, candidate.source, build.sandbox, repr(build.privacy)
        columns = [match.candidate.conditions.key for match in matches]
        drawn = cached((*key, columns), _Drawn, partial(_draw_undecided, build, matches))
    links = [
        Link(f"{path}#study-{position}", match, tag)
        for position, (match, tag) in enumerate(zip(matches, drawn.tags, strict=True), start=1)
    ]
    return Page(path, " → ".join(_names(matches[0])), drawn.html, links)


def _draw_undecided(build: Build, matches: Sequence[Match]) -> tuple[_Drawn, bool]:
    baseline, candidate, *_ = matches[0]
    studies = [match.candidate.load_study() for match in matches]
    scoring = ScoringOptions(candidate.conditions.scoring, judge=candidate.conditions.judge or "")
    sides = baseline.source, candidate.source
    comparison = _compare(build, sides, studies, PlanOptions(scoring=scoring))
    scores = [s for c in comparison.studies for s in (c.baseline_scores, c.candidate_scores)]
    return _draw(matches, comparison, build.privacy, [""] * len(matches)), all(
        map(is_repeatable, scores)
    )


def _as_decided(
    build: Build, matches: Sequence[Match], decisions: Sequence[Decided]
) -> tuple[Sequence[Match], Comparison, list[str]]:
    """The stored decisions of one command, on the items that they saw, and the policy of each."""
    records = [decided.record for decided in decisions]
    stored = [StoredDecision.from_json(record.decision) for record in records]
    with open_store() as store:
        studies = list(map(store.decided_study, records))
    terms = [
        policy_terms(decision, study, decided.candidate, len(matches))
        for decision, study, decided in zip(stored, studies, decisions, strict=True)
    ]
    sides = records[0].baseline, records[0].candidate
    options = stored[0].plan_options
    if matches[0].baseline is not decisions[0].baseline:
        # The newer version was the baseline. Swap the sides, if that only mirrors each verdict.
        with suppress(LlmdriftError):
            swapped = (
                None if stored[0].early_stop else _compare(build, sides[::-1], studies, options)
            )
            mirrored = [_OPPOSITE.get(record.verdict, record.verdict) for record in records]
            if swapped and [study.verdict for study in swapped.studies] == mirrored:
                return matches, swapped, terms
        matches = [Match(made.baseline, made.candidate, "compared", made) for made in decisions]
    comparison = _compare(build, sides, studies, options)
    restored = list(map(StoredDecision.applied_to, stored, comparison.studies))
    return matches, replace(comparison, studies=restored, options=restored[0].options), terms


def _compare(
    build: Build, sides: Sequence[str], studies: Sequence[Study], options: PlanOptions
) -> Comparison:
    with build.plan(sides, studies, options) as plan:
        return compare_plan(plan, stores_decisions=False)[0]


def _draw(
    matches: Sequence[Match], comparison: Comparison, privacy: Privacy, terms: Sequence[str]
) -> _Drawn:
    studies = list(map(_for_the_page, comparison.studies, matches, terms))
    baseline, candidate = _names(matches[0])
    comparison = replace(
        comparison, baseline=baseline, candidate=candidate, studies=studies, spent=None
    )
    withheld = {
        study.name: reason
        for study, match in zip(studies, matches, strict=True)
        for side in match[:2]
        if (reason := _withholds(side, privacy))
    }
    public = shown(comparison, privacy, withheld=withheld)
    is_long = all(m.candidate.conditions.free_text and not m.candidate.run for m in matches)
    limits = _LIMITS_OF_RECORDED_TEXT if is_long else _LIMITS
    html = render_report(public, public.withheld, limits, home="../index.html")
    return _Drawn(html, list(map(tag_of, public.studies, terms)))


def _for_the_page(study: StudyComparison, match: Match, terms: str) -> StudyComparison:
    study = replace(study, warnings=[*study.warnings, *_notices(match, terms)])
    # Describing the wording beside every score would double the time of a build.
    return study if study.text_test else replace(study, find_texts=lambda: None)


def _notices(match: Match, terms: str) -> Iterator[Note]:
    conditions = match.candidate.conditions
    if terms:
        yield Note("policy", "This is the decision of `compare`, with: {terms}.", terms=terms)
    if not (match.baseline.conditions.known and conditions.known):
        yield _UNKNOWN_SETTINGS
    for notice in filter(None, [conditions.sample, conditions.licence]):
        yield Note("notice", "{notice}", notice=notice)


def _withholds(side: Result, privacy: Privacy) -> str | None:
    study = side.load_study()
    dataset = all_datasets().get(study.spec.dataset)
    recorded = dataset.recorded if dataset and side.model.startswith("recorded:") else None
    if recorded and not (recorded.redistributable or privacy.include_text):
        return _UNLICENSED
    return privacy.withholds(study, [side.settings] if side.run else [])


def _names(sides: Match | Decided) -> list[str]:
    same = sides.baseline.model == sides.candidate.model
    return [f"{side.model}, {side.origin}" if same else side.model for side in sides[:2]]


def _described(matches: Sequence[Match]) -> str:
    """With any stored verdict, which is known even if its page cannot be drawn."""
    studies = (
        m.candidate.conditions.study + (f" ({m.decided.record.verdict})" if m.decided else "")
        for m in matches
    )
    return f"{', '.join(studies)} of {' → '.join(_names(matches[0].decided or matches[0]))}"
