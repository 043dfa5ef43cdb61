"""Gathers what the report's template shows."""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path

from llmdrift.comparison import Comparison, Comparisons, Difference, StudyComparison, Verdict
from llmdrift.figures.axis import Axis
from llmdrift.privacy import Privacy, shown, shown_all
from llmdrift.privacy.policy import SideSettings
from llmdrift.reports.html.items import Limits, changed_items
from llmdrift.reports.html.page import render_page
from llmdrift.stats import paired

_TEMPLATES = Path(__file__).with_name("templates")
_ON_A_SITE = Limits(items=2_000, characters=4_000_000)


def render_html(comparison: Comparison | Comparisons, show_sensitive: bool = False) -> str:
    return render_report(shown_all(comparison, Privacy("team", show_sensitive))[0], {}, Limits())


def render_public(
    comparison: Comparison,
    privacy: Privacy,
    settings: Mapping[str, Sequence[SideSettings]],
    home: str,
) -> str:
    """A page of the leaderboard. `settings` are those of each study's two runs."""
    return render_report(shown(comparison, privacy, settings), {}, _ON_A_SITE, home)


def render_report(
    comparison: Comparison, withheld: Mapping[str, str], limits: Limits, home: str | None = None
) -> str:
    """`withheld` says, by study, why its text stays out of the file. `home` is a link back."""
    comparison = shown(comparison, Privacy("team", show_sensitive=True), withheld=withheld)
    studies, withheld = comparison.studies, comparison.withheld
    margin = comparison.options.margin
    return render_page(
        _TEMPLATES,
        "report",
        comparison=replace(comparison, studies=studies),
        verdicts=Counter(study.verdict for study in studies).most_common(),
        axis=_axis([study.difference for study in studies if study.difference], margin),
        breakdown_axis=lambda study: _axis([*study.also, *study.slices], margin),
        tone=_tone,
        tone_of_part=lambda study, part: _tone_of_part(study, part, comparison.options.alpha),
        withheld=withheld,
        items=changed_items([study for study in studies if study.name not in withheld], limits),
        limits=limits,
        home=home,
    )


def _axis(differences: Sequence[Difference], margin: float) -> Axis:
    ends = (end for found in differences for end in (*found.ci, found.delta))
    return Axis.covering([-margin, margin, *ends])


def _tone(study: StudyComparison, delta: float) -> Verdict:
    """The verdict whose colour a move in this direction takes."""
    return paired.direction(delta, study.better)


def _tone_of_part(study: StudyComparison, part: Difference, alpha: float) -> Verdict:
    """Which way is better is known for a slice, but not for a further measure."""
    if part.p_adjusted > alpha:
        return "inconclusive"
    return _tone(study, part.delta) if part.column else "changed"
