"""Reads back what a site shows."""

from llmdrift.detectors.data.families import all_families
from llmdrift.detectors.store import store_result
from llmdrift.privacy import Privacy
from llmdrift.reports.leaderboard import build_site
from llmdrift.reports.leaderboard.boards import drift_boards
from llmdrift.reports.leaderboard.build import Build
from llmdrift.reports.leaderboard.collect import collect
from llmdrift.reports.leaderboard.matches import matches_of
from llmdrift.reports.leaderboard.pages import pages_of
from llmdrift.reports.leaderboard.tags import by_candidate
from llmdrift.reports.leaderboard.timelines import timelines
from llmdrift.studies import built_in_runners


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


def replay_only(monkeypatch, *names):
    runners = {name: built_in_runners()[name] for name in names}
    monkeypatch.setattr("llmdrift.reports.leaderboard.collect.built_in_runners", lambda: runners)


class Shown:
    """The parts of the stored runs' site."""

    def __init__(self, recorded=False):
        build = Build(Privacy("public"))
        self.results, decisions = collect(build, None, recorded)
        self.omissions = build.omissions
        self.pages = pages_of(build, matches_of(self.results, decisions))
        links = by_candidate(link for page in self.pages for link in page.links)
        self.boards = list(drift_boards(self.results, links))
        self.charts = [card.chart for card in timelines(self.results, links)]

    def cell(self, model):
        rows = (row for board in self.boards for row in board.rows if row.name == model)
        [only] = (cell for row in rows for cell in row.cells if cell)
        return only

    def tags(self, model):
        return [f"{link.tag.change} {link.tag.verdict}" for link in self.cell(model).links]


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
