"""Reads back what a site shows."""

from llmdrift.detectors.data.families import all_families
from llmdrift.detectors.store import store_result
from llmdrift.privacy import Privacy
from llmdrift.reports.leaderboard import build_site
from llmdrift.reports.leaderboard.collect import Collector
from llmdrift.reports.leaderboard.comparisons import compare_versions
from llmdrift.reports.leaderboard.links import links_of
from llmdrift.reports.leaderboard.scores import drift_boards
from llmdrift.reports.leaderboard.timelines import timelines


def files_of(site):
    return {
        path.relative_to(site).as_posix(): path.read_text("utf-8")
        for path in site.rglob("*")
        if path.is_file()
    }


def text_of(site):
    return "\n".join(files_of(site).values())


def index_of(folder, **options):
    return files_of(build_site(folder / "site", recorded=False, **options))["index.html"]


class Shown:
    """The parts of the stored runs' site."""

    def __init__(self, recorded=False):
        collector = Collector()
        self.measurements = collector.measurements(recorded=recorded)
        self.omissions = collector.omissions
        self.pages = compare_versions(self.measurements, Privacy("public"))
        links = links_of(self.pages)
        self.boards = list(drift_boards(self.measurements, links))
        self.charts = list(timelines(self.measurements, links))

    @property
    def sides(self):
        return [(page.comparison.baseline, page.comparison.candidate) for page in self.pages]

    def cell(self, model):
        rows = (row for board in self.boards for row in board.rows if row.name == model)
        [found] = (cell for row in rows for cell in row.cells if cell)
        return found

    def tags(self, model):
        return [f"{link.change} {link.study.verdict}" for link in self.cell(model).links]


def store_detection(scorer, limit, figures, family="qwen", later=1):
    """`figures` gives each detector's AUROC on the base and a later version, and its EMG."""
    names = [version.name for version in all_families()[family].versions]
    versions, emg = [], []
    for detector, (before, after, change) in figures.items():
        head = {"detector": detector, "family": family, "n": limit}
        for name, role, auroc in ((names[0], "base", before), (names[later], "later", after)):
            found = {"auroc": auroc, "ci": [auroc - 0.05, auroc + 0.05]}
            versions.append({**head, "version": name, "role": role, "domains": ["xsum"], **found})
        spread = [(before + after) / 2 + end for end in (-0.05, 0.05)]
        emg.append({**head, "emg": change, "ci": [change - 1, change + 1], "auroc_ci": spread})
    selection = {"limit": limit, "drop_identical": False, "version": [names[later]]}
    settings = {name: {"scorer": scorer} for name in figures}
    result = {"selection": selection, "settings": settings, "versions": versions, "emg": emg}
    store_result({"format": 1, "created": "2025-01-01T00:00:00+00:00", **result})
