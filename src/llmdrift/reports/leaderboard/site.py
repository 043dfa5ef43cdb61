"""Puts the site together."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from pathlib import Path

from llmdrift.options import VerdictOptions
from llmdrift.reports.html.page import render_page
from llmdrift.reports.leaderboard import published
from llmdrift.reports.leaderboard.comparisons import Link, Page, compare_versions, links_of
from llmdrift.reports.leaderboard.detectors import measured_detectors
from llmdrift.reports.leaderboard.folder import SiteFolder
from llmdrift.reports.leaderboard.gathering import Gatherer
from llmdrift.reports.leaderboard.parts import View
from llmdrift.reports.leaderboard.privacy import Privacy
from llmdrift.reports.leaderboard.scores import consistency_boards, drift_boards, timelines

_TEMPLATES = Path(__file__).with_name("templates")
_MOST_HIGHLIGHTS = 4


def build_site(
    out: Path, *, include_text: bool = False, show_sensitive: bool = False, sandbox: str = "auto"
) -> Path:
    """Writes a static Space into `out`: a new or empty folder, or an earlier site.

    No model or judge is asked. What cannot be scored is reported, and the rest goes on.
    """
    folder = SiteFolder(Path(out))
    privacy = Privacy(include_text, show_sensitive)
    gatherer = Gatherer(sandbox)
    measurements = gatherer.measurements()
    pages = compare_versions(measurements)
    links = links_of(pages)
    drift = [each for each in measurements if each.consistency is None]
    consistency = [each for each in measurements if each.consistency is not None]
    detector_boards, detector_charts = measured_detectors(gatherer.detections())
    views = [
        View(
            "drift",
            [*drift_boards(drift, links), *published.boards("drift")],
            timelines(drift, links),
        ),
        View(
            "consistency",
            [*consistency_boards(consistency, links), *published.boards("consistency")],
            timelines(consistency, links),
        ),
        View(
            "detectors",
            [*detector_boards, *published.boards("detectors")],
            [*detector_charts, *published.charts("detectors")],
        ),
    ]
    index = render_page(
        _TEMPLATES,
        "leaderboard",
        views=views,
        pages=pages,
        highlights=_highlights(links.values()),
        counts=_counts(views, pages),
        omissions=gatherer.omissions,
        options=VerdictOptions(),
    )
    paths = [*(page.path for page in pages), "README.md", "index.html"]
    folder.write(paths, _contents(pages, privacy, index))
    return folder.path


def _contents(pages: Sequence[Page], privacy: Privacy, index: str) -> Iterator[str]:
    yield from (privacy.render(page.comparison) for page in pages)
    yield (_TEMPLATES / "space.md").read_text(encoding="utf-8")
    yield index


def _highlights(links: Iterable[Link]) -> list[Link]:
    """The largest clear changes between versions: one to a study, and one of each verdict."""
    changes = [
        link
        for link in links
        if link.is_version and link.study.verdict in ("regressed", "improved", "changed")
    ]
    changes.sort(key=lambda link: -abs(link.delta))
    chosen: dict[str, Link] = {}
    for verdict in dict.fromkeys(link.study.verdict for link in changes):
        fresh = [c for c in changes if c.study.verdict == verdict and c.study.name not in chosen]
        chosen.update((link.study.name, link) for link in fresh[:1])
    for link in changes:
        chosen.setdefault(link.study.name, link)
    return sorted(list(chosen.values())[:_MOST_HIGHLIGHTS], key=lambda link: -abs(link.delta))


def _counts(views: Sequence[View], pages: Sequence[Page]) -> Mapping[str, int]:
    counts = {"measured figures": 0, "published figures": 0, "comparisons": len(pages)}
    for board in (board for view in views for board in view.boards):
        cells = (cell for row in board.rows for cell in row.cells if cell)
        counts[f"{board.source} figures"] += sum(1 for _ in cells)
    return counts
