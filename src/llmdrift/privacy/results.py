"""Copies of results with the same figures and verdicts, and only the text that may be shown.

The items stay, as the figures are computed from them: ask `withheld` before drawing one.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace

from llmdrift.comparison import Comparison, Comparisons
from llmdrift.privacy.names import distinct_names
from llmdrift.privacy.policy import Privacy, SideSettings
from llmdrift.privacy.study_filter import StudyFilter
from llmdrift.runs import RunResult


@dataclass(frozen=True)
class ShownComparison(Comparison):
    withheld: Mapping[str, str] = field(default_factory=dict)
    """By study: why none of its items may be shown."""
    privacy: Privacy = field(default_factory=Privacy)


def shown(
    comparison: Comparison,
    privacy: Privacy,
    settings: Mapping[str, Sequence[SideSettings]] | None = None,
    withheld: Mapping[str, str] | None = None,
) -> ShownComparison:
    """By study: `settings` are each side's, and `withheld` gives further reasons to hide one."""
    reasons, studies = dict(withheld or {}), []
    if isinstance(comparison, ShownComparison):
        if comparison.privacy.is_for(privacy.audience) and {*reasons} <= {*comparison.withheld}:
            return comparison
        reasons |= comparison.withheld
    for compared in comparison.studies:
        study = compared.baseline_scores.study
        if reason := privacy.withholds(study, (settings or {}).get(study.name, ())):
            reasons.setdefault(study.name, reason)
        studies.append(StudyFilter(privacy, study, study.name in reasons).compared(compared))
    parts = vars(_renamed([comparison], privacy)[0])
    parts = parts | {"studies": studies, "withheld": reasons, "privacy": privacy}
    return ShownComparison(**parts)


def shown_all(found: Comparison | Comparisons, privacy: Privacy) -> list[ShownComparison]:
    """One for each candidate."""
    comparisons = [found] if isinstance(found, Comparison) else found
    return [shown(each, privacy) for each in _renamed(comparisons, privacy)]


def shown_run(result: RunResult, privacy: Privacy) -> RunResult:
    studies = [
        StudyFilter(privacy, each.study, bool(privacy.withholds(each.study))).scores(each)
        for each in result.studies
    ]
    return replace(result, studies=studies)


def _renamed(comparisons: Sequence[Comparison], privacy: Privacy) -> Sequence[Comparison]:
    if privacy.audience == "owner":
        return comparisons
    names = distinct_names(name for each in comparisons for name in (each.baseline, each.candidate))
    return [
        replace(each, baseline=names[each.baseline], candidate=names[each.candidate])
        for each in comparisons
    ]
