"""Puts the site together."""

from collections.abc import Iterator, Mapping, Sequence
from itertools import chain
from pathlib import Path

from llmdrift.document import Limits, document
from llmdrift.options import VerdictOptions
from llmdrift.privacy import Privacy
from llmdrift.reports.html import draw_page
from llmdrift.reports.html.page import render_page
from llmdrift.reports.leaderboard import published
from llmdrift.reports.leaderboard.collect import Collector
from llmdrift.reports.leaderboard.comparisons import Page, compare_versions
from llmdrift.reports.leaderboard.folder import SiteFolder
from llmdrift.reports.leaderboard.links import Links, highlights, links_of
from llmdrift.reports.leaderboard.measurement import Measurement
from llmdrift.reports.leaderboard.parts import View
from llmdrift.reports.leaderboard.scores import consistency_boards, drift_boards
from llmdrift.reports.leaderboard.selection import selected_runs
from llmdrift.reports.leaderboard.timelines import timelines
from llmdrift.store import open_store

_TEMPLATES = Path(__file__).with_name("templates")
_LIMITS = Limits(items=2_000, characters=4_000_000)
_OF_RECORDED_PROSE = Limits(items=60, characters=400_000)
"""Nearly every such reply differs, and anyone can get them all from `compare`."""


def build_site(
    out: Path,
    *,
    runs: Sequence[str] = (),
    recorded: bool | None = None,
    include_text: bool = False,
    show_sensitive: bool = False,
    sandbox: str = "auto",
) -> Path:
    """Writes a static Space into `out`: a new or empty folder, or an earlier site.

    `runs` are ids, labels, models or patterns of those. With them, the site shows those runs alone,
    unless `recorded` adds the recorded models and the papers' figures.
    No model or judge is asked. What cannot be scored is reported, and the rest goes on.
    """
    folder, collector, only = SiteFolder(Path(out)), Collector(sandbox), None
    if runs:
        with open_store() as store:
            only = selected_runs(store, [runs] if isinstance(runs, str) else runs)
    slow, recorded = bool(recorded), not runs if recorded is None else recorded
    measurements = collector.measurements(only, recorded, slow)
    privacy = Privacy("public", show_sensitive, include_text)
    pages = compare_versions(measurements, privacy)
    links = links_of(pages)
    views = list(_score_views(measurements, links))
    views.append(View("detectors", [], []) if runs else _detector_view(collector))
    if recorded:
        views = [_with_published(view) for view in views]
    views = [view for view in views if view.boards] or views[:1]
    index = render_page(
        _TEMPLATES,
        "leaderboard",
        views=views,
        pages=pages,
        highlights=highlights(chain(*links.values())),
        counts=_counts(views, pages),
        omissions=collector.omissions,
        options=VerdictOptions(),
    )
    paths = [*(page.path for page in pages), "README.md", "index.html"]
    folder.write(paths, _contents(pages, index, privacy))
    return folder.path


def _score_views(measurements: Sequence[Measurement], links: Links) -> Iterator[View]:
    drift = [each for each in measurements if each.consistency is None]
    yield View("drift", list(drift_boards(drift, links)), list(timelines(drift, links)))
    rest = [each for each in measurements if each.consistency is not None]
    yield View("consistency", list(consistency_boards(rest, links)), list(timelines(rest, links)))


def _detector_view(collector: Collector) -> View:
    from llmdrift.reports.leaderboard.detectors import measured_detectors

    return View("detectors", *measured_detectors(collector.detections()))


def _with_published(view: View) -> View:
    boards, charts = published.boards(view.name), published.charts(view.name)
    return View(view.name, [*view.boards, *boards], [*view.charts, *charts])


def _contents(pages: Sequence[Page], index: str, privacy: Privacy) -> Iterator[str]:
    for page in pages:
        prose = all(after.is_free_text and not after.run for _, after, _ in page.matches)
        limits = _OF_RECORDED_PROSE if prose else _LIMITS
        withheld = {shown.study.name: shown.withheld for shown in page.filters if shown.withheld}
        drawn = document(page.comparison, privacy, limits, withheld=withheld)
        yield draw_page(drawn, home="../index.html")
    yield (_TEMPLATES / "space.md").read_text(encoding="utf-8")
    yield index


def _counts(views: Sequence[View], pages: Sequence[Page]) -> Mapping[str, int]:
    counts = {"measured figures": 0, "published figures": 0, "comparisons": len(pages)}
    for board in (board for view in views for board in view.boards):
        cells = (cell for row in board.rows for cell in row.cells if cell)
        counts[f"{board.source} figures"] += sum(1 for _ in cells)
    return {name: count for name, count in counts.items() if count}
