"""From a figure to its comparisons, and what each of those found in a few words."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass

from llmdrift.comparison import StudyComparison
from llmdrift.decision import Difference
from llmdrift.decision.units import NOTHING, change
from llmdrift.document import wording
from llmdrift.privacy import StudyFilter
from llmdrift.reports.leaderboard.comparisons import Page
from llmdrift.reports.leaderboard.matches import Match
from llmdrift.reports.leaderboard.measurement import Measurement
from llmdrift.terminal import excerpt

_CLEAR = ("regressed", "improved", "changed")
_MOST_HIGHLIGHTS = 4
_MOST_DIFFERENCES = 2
_LONGEST_FINDING = 110


@dataclass(frozen=True)
class Link:
    href: str
    match: Match
    study: StudyComparison
    shown: StudyFilter

    @property
    def title(self) -> str:
        before, after, _ = self.match
        if before.model == after.model and before.run and after.run:
            return f"{after.model}, {before.run.created[:10]} → {after.run.created[:10]}"
        return f"{before.model} → {after.model}"

    @property
    def against(self) -> str:
        before, after, relation = self.match
        name = f"its {before.origin}" if before.model == after.model else before.model
        name = name.removeprefix("recorded:") if not after.run else name
        if before.conditions != after.conditions:
            return f"{name}, under other settings"
        return f"{name}, the version before" if relation == "version" else name

    @property
    def change(self) -> str:
        if (found := self._deciding) is None:
            return "text" if self._text_changed else ""
        points = change(found.delta, found.measure)
        return points if found is self.study.difference else f"{found.name} {points}"

    @property
    def movement(self) -> str:
        if found := self._deciding:
            return wording.movement(found)
        texts = self.study.texts
        return f"{(1 + texts.size) / 2:.0%} told apart" if texts else NOTHING

    @property
    def measure(self) -> str:
        return found.measure.name if (found := self._deciding) else "text"

    @property
    def size(self) -> float:
        """As a share of the scale, so that different measures can be set beside each other."""
        if (found := self._deciding) is None:
            return 0.0
        bounds = found.measure.bounds
        scale = bounds[1] - bounds[0] if bounds else max(abs(found.baseline), abs(found.candidate))
        return abs(found.delta) / scale if scale else 0.0

    @property
    def findings(self) -> list[str]:
        """What the verdict rests on, where the score's change alone does not tell."""
        return [excerpt(each, _LONGEST_FINDING) for each in self._findings()]

    def _findings(self) -> Iterator[str]:
        study, texts = self.study, self.study.texts
        if study.stopped_early_of and study.difference:
            yield f"on {study.difference.n:,} items, anytime-valid"
        checks = [each for each in study.gating[1:] if each.verdict in _CLEAR]
        for each in checks:
            if each.difference:
                yield f"{each.name} {each.verdict}: {wording.movement(each.difference)}"
        if texts and self._is_free_text:
            if texts.identical == texts.n:
                yield "identical replies"
            else:
                yield f"told apart on {(1 + texts.size) / 2:.0%} of {texts.n:,} items"
            yield from (
                self.shown.sentence(d.summary) for d in texts.differences[:_MOST_DIFFERENCES]
            )
        elif study.verdict in _CLEAR and not (self._score_moved or checks):
            if self._text_changed:
                yield "the replies changed"
            elif study.moved_slices:
                yield "a slice moved"
            elif study.behaviour:
                yield "the answers changed"

    @property
    def _deciding(self) -> Difference | None:
        """The score's difference, unless a check gave the verdict or only the text can."""
        study = self.study
        by_score = study.main and study.main.verdict == study.verdict and self._score_moved
        if study.verdict in _CLEAR and not by_score:
            checks = (m.difference for m in study.gating[1:] if m.verdict == study.verdict)
            if found := next(checks, None):
                return found
        return None if self._is_free_text and not self._score_moved else study.difference

    @property
    def _is_free_text(self) -> bool:
        return self.match.candidate.is_free_text

    @property
    def _text_changed(self) -> bool:
        texts = self.study.texts
        return bool(self.study.text_test and texts and texts.verdict == "changed")

    @property
    def _score_moved(self) -> bool:
        """With signals, the score's own p-value is theirs too, so its interval has to tell."""
        found = self.study.difference
        return found is not None and not found.ci[0] <= 0 <= found.ci[1]


Links = Mapping[Measurement, Sequence[Link]]
"""By candidate, the most telling first."""


def links_of(pages: Sequence[Page]) -> Links:
    links = defaultdict(list)
    for page in pages:
        studies = zip(page.matches, page.comparison.studies, page.filters, strict=True)
        for position, (match, study, shown) in enumerate(studies, start=1):
            links[match.candidate].append(
                Link(f"{page.path}#study-{position}", match, study, shown)
            )
    return {each: sorted(own, key=lambda link: link.match.rank) for each, own in links.items()}


def highlights(links: Iterable[Link]) -> list[Link]:
    """The largest clear changes, the user's own first: one to a study, and one of each verdict."""

    def place(link: Link) -> tuple[bool, float]:
        return link.match.candidate.run is None, -link.size

    telling = (link for link in links if link.match.relation != "reference")
    changes = sorted((link for link in telling if link.study.verdict in _CLEAR), key=place)
    chosen: dict[str, Link] = {}
    for group in ([link for link in changes if link.match.candidate.run], changes):
        for verdict in dict.fromkeys(link.study.verdict for link in group):
            fresh = [c for c in group if c.study.verdict == verdict and c.study.name not in chosen]
            chosen.update((link.study.name, link) for link in fresh[:1])
        for link in group:
            chosen.setdefault(link.study.name, link)
    return sorted(list(chosen.values())[:_MOST_HIGHLIGHTS], key=place)
