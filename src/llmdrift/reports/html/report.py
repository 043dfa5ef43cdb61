"""Gathers what the report's template shows."""

from collections import Counter
from collections.abc import Mapping, Sequence
from pathlib import Path

from llmdrift.comparison import Comparison, Comparisons
from llmdrift.decision import units
from llmdrift.privacy import Privacy, ShownComparison, shown, shown_all
from llmdrift.reports import sections, wording
from llmdrift.reports.html import forest
from llmdrift.reports.html.entry import entries_of
from llmdrift.reports.html.items import held_items
from llmdrift.reports.html.page import render_page
from llmdrift.reports.html.selection import Limits

_TEMPLATES = Path(__file__).with_name("templates")


def render_html(comparison: Comparison | Comparisons, show_sensitive: bool = False) -> str:
    return _render(shown_all(comparison, Privacy("team", show_sensitive)), Limits())


def render_report(
    comparison: Comparison, withheld: Mapping[str, str], limits: Limits, home: str | None = None
) -> str:
    """`withheld` alone says, by study, why its text stays out. `home` is a link back."""
    privacy = Privacy("team", show_sensitive=True)
    return _render([shown(comparison, privacy, withheld=withheld)], limits, home)


def _render(comparisons: Sequence[ShownComparison], limits: Limits, home: str | None = None) -> str:
    entries = entries_of(comparisons)
    counts = Counter(each.study.verdict for each in entries)
    items = held_items([each for each in entries if not each.withheld], limits)
    return render_page(
        _TEMPLATES,
        "report",
        comparisons=comparisons,
        entries=entries,
        verdicts=[(name, counts[name]) for name in sections.MOST_URGENT_FIRST if counts[name]],
        ranking=wording.ranking(Comparisons(comparisons)) if len(comparisons) > 1 else None,
        items=items,
        limits=limits,
        home=home,
        forest=forest,
        sections=sections,
        units=units,
    )
