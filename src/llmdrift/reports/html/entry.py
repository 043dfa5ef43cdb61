"""One study of one candidate: a section of the page."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from urllib.parse import urlencode

from llmdrift.comparison import StudyComparison
from llmdrift.decision import Gate
from llmdrift.privacy import ShownComparison
from llmdrift.reports import wording
from llmdrift.reports.html.text_table import as_label


@dataclass(frozen=True)
class Entry:
    position: int
    """From 1, as in its anchor."""
    study: StudyComparison
    gate: Gate
    withheld: str | None
    candidate: str | None
    """None if the page has only one."""

    @cached_property
    def failures(self) -> list[str]:
        return list(self.study.failures)

    @cached_property
    def alerts(self) -> list[str]:
        return wording.alerts(self.study)

    @property
    def is_distance(self) -> bool:
        """If so, only the baseline replied."""
        return self.study.baseline_scores.main.distance

    @property
    def wins(self) -> tuple[int, int, int]:
        """The items that the candidate won, tied and lost."""
        moves = [pair.delta for pair in self.study.pairs]
        return sum(m > 0 for m in moves), moves.count(0), sum(m < 0 for m in moves)

    def link(self, **filters: str) -> str:
        """To this study's items."""
        own = {"candidate": self.candidate} if self.candidate else {}
        named = own | {"study": self.study.name} | filters
        return f"#items?{urlencode({name: as_label(value) for name, value in named.items()})}"


def entries_of(comparisons: Sequence[ShownComparison]) -> list[Entry]:
    studies = ((each, study) for each in comparisons for study in each.studies)
    return [
        Entry(
            position,
            study,
            each.gate_of(study),
            each.withheld.get(study.name),
            each.candidate if len(comparisons) > 1 else None,
        )
        for position, (each, study) in enumerate(studies, start=1)
    ]
