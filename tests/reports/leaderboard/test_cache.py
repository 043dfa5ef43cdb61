"""The recorded models are scored once. A cached site is the site that a first build gives."""

from concurrent.futures import ThreadPoolExecutor
from functools import partial

import pytest
from pydantic import TypeAdapter

import llmdrift
from llmdrift.options import StudyOptions
from llmdrift.reports.leaderboard import build_site, cache, collect
from llmdrift.scoring import Scorer
from llmdrift.studies import load_studies
from support.samples import store_run
from support.sites import files_of, replay_only

pytestmark = pytest.mark.upstream
first_items = partial(load_studies, options=StudyOptions(limit=20))


@pytest.fixture
def scored(monkeypatch):
    """The names of the studies that were scored."""
    replay_only(monkeypatch, "happy-numbers", "sensitive")
    monkeypatch.setattr(collect, "load_studies", first_items)
    names, score = [], Scorer.score

    def counting(scorer, *args):
        names.append(scorer.study.name)
        return score(scorer, *args)

    monkeypatch.setattr(Scorer, "score", counting)
    return names


def entries(home):
    return sorted((home / "cache").rglob("*.gz"))


def test_a_second_build_scores_nothing_and_gives_the_same_bytes(scored, tmp_path):
    first = files_of(build_site(tmp_path / "first"))
    assert len(scored) == 2 * 4
    assert files_of(build_site(tmp_path / "second")) == first
    assert len(scored) == 2 * 4


def test_a_revealing_build_leaves_nothing_for_a_discreet_one(scored, tmp_path):
    discreet = files_of(build_site(tmp_path))
    assert files_of(build_site(tmp_path, show_sensitive=True, include_text=True)) != discreet
    assert files_of(build_site(tmp_path)) == discreet


def test_damaged_entries_are_made_again(scored, home, tmp_path):
    first = files_of(build_site(tmp_path))
    damage = [lambda data: b"", lambda data: data[:-20], lambda data: data[:40] + data[41:]]
    for at, entry in enumerate(entries(home)):
        entry.write_bytes(damage[at % 3](entry.read_bytes()))
    assert files_of(build_site(tmp_path)) == first
    scored.clear()
    assert (files_of(build_site(tmp_path)), scored) == (first, [])


def test_a_cache_that_cannot_be_written_is_done_without(scored, home, tmp_path):
    (home / "cache").write_text("a file")
    assert "regressed" in files_of(build_site(tmp_path))["index.html"]


def test_changed_content_outdates_every_entry(scored, home, tmp_path, monkeypatch, request):
    content = tmp_path / "content" / "files.sha256"
    content.parent.mkdir()
    monkeypatch.setattr(cache, "content_dir", lambda _: content.parent)
    request.addfinalizer(cache.installation_digest.cache_clear)
    for checksum in ("aa", "bb"):
        content.write_text(checksum)
        cache.installation_digest.cache_clear()
        build_site(tmp_path / "site")
    assert len(scored) == 2 * 2 * 4
    assert len({entry.parent for entry in entries(home)}) == 1


def test_the_users_runs_and_decisions_never_enter_it(scored, home, tmp_path):
    [study] = first_items(["happy-numbers"])
    settings = study.spec.generation.model_dump()
    store_run("openai:gpt-4-2024-01-01", study, "OWN reply", settings, id="own")
    assert "OWN reply" in "".join(files_of(build_site(tmp_path, include_text=True)).values())
    llmdrift.compare("recorded:gpt-4-0314", "run:own")
    build_site(tmp_path, include_text=True)
    cached = b"".join(cache.gzip.decompress(entry.read_bytes()) for entry in entries(home))
    assert b"gpt-4-0613" in cached
    assert b"OWN reply" not in cached
    assert b"2024-01-01" not in cached


def test_writers_at_once_and_a_result_that_may_not_repeat():
    def read(_):
        return cache.cached("key", TypeAdapter(str), lambda: ("page " * 100_000, True))

    with ThreadPoolExecutor(8) as pool:
        assert len(set(pool.map(read, range(32)))) == 1
    assert [cache.cached(0, TypeAdapter(int), lambda n=n: (n, False)) for n in (1, 2)] == [1, 2]
