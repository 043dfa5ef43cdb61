"""The leaderboard shows what `compare` decided, and gives no verdict of its own."""

import re
import sqlite3
import sys
from contextlib import closing
from statistics import fmean

import pytest

import llmdrift
from llmdrift.records import Reply
from llmdrift.scoring import Measure, Metric, Score
from llmdrift.store import RunRecord, open_store
from support.chat_server import ChatServer
from support.samples import FAILED, GREEDY, quiz, replies_to, right_on, store_run, study_of
from support.sites import Shown, index_of, replay_only, text_of

OLD, NEW = "openai:m-v1", "openai:m-v2"
ROWS = [
    {"prompt": f"Is {i} a number?", "reference": "yes", "vital": "yes" * (i % 100 == 7)}
    for i in range(600)
]
LENIENT = True


def agrees(prompt):
    return "Yes"


def wavers(prompt):
    return "Yes" if int(prompt.split()[1]) % 2 else "No"


def is_polite(reply):
    return LENIENT or reply == "Yes"


class SquaredAccuracy(Metric):
    measure = "squared accuracy"

    def describe(self):
        return Measure(self.measure, aggregate=lambda right: fmean(right) ** 2)

    def score(self, attempts):
        return [Score(right := attempt.answer == "yes", sample=right) for attempt in attempts]


def three_wrong(group):
    return lambda index, _: "No" if index // 3 == group else "Yes"


def two_versions(study, old, new):
    store_run(OLD, study, old, id="old")
    store_run(NEW, study, new, id="new")


def only_link(shown):
    """The tag and its page give one verdict."""
    [page] = shown.pages
    [link] = page.links
    assert re.findall(r'class="[^"]*\bstudy (\w+)', page.html) == [link.tag.verdict]
    return link


def forget_decisions(home):
    with closing(sqlite3.connect(home / "store.sqlite")) as database, database:
        database.execute("DELETE FROM decisions")


def teams(size):
    rows = [{"prompt": f"{i}?", "reference": "yes", "team": i // 20} for i in range(size)]
    return study_of(rows, reader="yes-no")


FLAGS = {
    "margin": (quiz(400), right_on(380), ["--margin", "0.10"], "equivalent", "margin 10 points"),
    "share": (quiz(400), right_on(380), ["--margin", "10%"], "equivalent", "margin 10%"),
    "alpha": (quiz(), right_on(33), ["--alpha", "0.001"], "inconclusive", "alpha 0.001"),
    "cluster": (
        teams(80),
        right_on(60),
        ["--cluster", "team"],
        "inconclusive",
        "clustered by team",
    ),
    "limit": (quiz(), right_on(20), ["--limit", 10], "inconclusive", "on 10 of the items"),
    "reader": (
        quiz(200),
        "No, yes",
        ["--reader", "regex:(?i)(yes)"],
        "equivalent",
        "another reader",
    ),
    "metric": (
        quiz(200),
        "No",
        ["--metric", f"py:{__name__}:is_polite"],
        "equivalent",
        "scored by is_polite",
    ),
    "invalid": (
        quiz(),
        lambda i, _: "No" if i else FAILED,
        ["--max-errors", 0.01],
        "invalid",
        "at most 1% errors",
    ),
}


@pytest.mark.parametrize(("study", "new", "flags", "verdict", "policy"), FLAGS.values(), ids=FLAGS)
def test_the_stored_decision_is_shown_with_its_policy(cli, study, new, flags, verdict, policy):
    two_versions(study, "yes", new)
    tag = only_link(Shown()).tag
    assert (tag.verdict, tag.policy) == ("regressed", "")
    done = cli("compare", "run:old", "run:new", *flags, "--json")
    assert done.json["studies"][0]["verdict"] == verdict
    shown = Shown()
    link = only_link(shown)
    assert (link.tag.verdict, link.tag.policy) == (verdict, policy)
    assert link.against == f"{OLD}, the version before"
    assert policy in shown.pages[0].html
    assert "has changed since" not in shown.pages[0].html


def test_the_latest_comparison_counts_and_a_build_stores_none(tmp_path):
    two_versions(quiz(400), "Yes", right_on(380))
    index_of(tmp_path)
    with open_store() as store:
        assert store.decisions() == []
    llmdrift.compare("run:old", "run:new", margin=0.1)
    assert "margin 10 points" in index_of(tmp_path)
    llmdrift.compare("run:old", "run:new")
    assert Shown().tags(NEW) == ["-5.0 regressed"]


def test_the_correction_across_candidates_is_kept():
    two_versions(quiz(), "Yes", right_on(34))
    store_run("openai:other", quiz(), right_on(34), id="other")
    assert Shown().tags(NEW) == ["-15.0 regressed"]
    llmdrift.compare("run:old", ["run:new", "run:other"])
    [link] = Shown().cell(NEW).links
    assert (link.tag.verdict, link.tag.policy) == ("inconclusive", "corrected for 2 comparisons")


def test_each_study_has_its_own_latest_decision():
    studies = quiz(), quiz(name="other")
    with open_store() as store:
        for spec, name, model in ((OLD, "old", "Yes"), (NEW, "new", right_on(34))):
            parts = [(studies[0], GREEDY, replies_to(studies[0], model))]
            parts += [(studies[1], GREEDY, replies_to(studies[1], three_wrong(name == "new")))]
            store.add_run(RunRecord(spec, id=name), parts)

    def tags():
        pages = Shown().pages
        return [[(link.tag.verdict, link.tag.policy) for link in page.links] for page in pages]

    llmdrift.compare("run:old", "run:new")
    assert tags() == [[("inconclusive", "")] * 2]
    llmdrift.compare("run:old", "run:new", studies[1], margin=0.2)
    assert tags() == [
        [("inconclusive", "corrected for 2 comparisons")],
        [("equivalent", "margin 20 points")],
    ]


def test_a_judge_given_to_compare_is_not_asked_again():
    two_versions(quiz(200), "Yea", "Yeah")
    with ChatServer(lambda body: "CORRECT" if "Yea" in str(body) else "INCORRECT") as server:
        llmdrift.compare("run:old", "run:new", reader="judge", judge=server.spec("kind"))
        asked, tag = len(server.calls), only_link(Shown()).tag
        assert len(server.calls) == asked
    assert (tag.verdict, tag.policy) == ("equivalent", "another reader, another judge")


def test_a_baseline_file_is_scored_by_the_judge_of_its_comparison(tmp_path):
    rows, file = ROWS[:20], tmp_path / "baseline.jsonl"
    with ChatServer(lambda body: "INCORRECT" if "Nay" in str(body) else "CORRECT") as server:
        judged = {"reader": "judge", "judge": server.spec("kind")}
        llmdrift.baseline(agrees, rows, file, repeats=2, **judged)
        llmdrift.compare(f"run:{file}", lambda prompt: "Nay", rows, **judged)
        asked, pages = len(server.calls), Shown().pages
        assert len(server.calls) == asked
    [tag] = [link.tag for page in pages for link in page.links if link.match.decided]
    assert (tag.verdict, tag.policy, tag.findings) == ("regressed", "", ["the judge's opinion"])


def test_an_early_stop_on_free_text_keeps_its_test_of_the_text():
    study = study_of([{"prompt": f"Write {i}"} for i in range(400)], reference=None)
    two_versions(study, lambda i, _: f"Fox {i} ran far.", lambda i, _: f"Sure!\n\n- **Dog {i}**")
    [compared] = llmdrift.compare("run:old", "run:new", early_stop=True).studies
    shown = Shown()
    assert compared.stopped_early_of
    assert (shown.tags(NEW), only_link(shown).tag.n) == (["text changed"], compared.difference.n)
    assert compared.texts.summary in shown.pages[0].html


def test_a_backwards_comparison_keeps_its_policy_with_the_older_version_as_baseline():
    two_versions(quiz(400), "Yes", right_on(380))
    llmdrift.compare("run:new", "run:old", margin=0.1)
    shown = Shown()
    assert (shown.tags(OLD), shown.tags(NEW)) == ([], ["-5.0 equivalent"])
    assert only_link(shown).tag.policy == "margin 10 points"


def test_a_backwards_decision_that_does_not_mirror_is_shown_as_it_was_made():
    two_versions(quiz(), "Yes", right_on(34))
    store_run("openai:other", quiz(), "Yes", id="other")
    llmdrift.compare("run:new", ["run:old", "run:other"])
    shown = Shown()
    assert (shown.tags(OLD), shown.tags(NEW)) == (["+15.0 inconclusive"], [])
    assert shown.cell(OLD).links[0].against == f"{NEW}, a later version"


def test_a_decision_is_not_shown_for_replies_that_it_did_not_see():
    two_versions(quiz(400), "Yes", lambda i, _: "Yes" if i >= 20 else FAILED)
    llmdrift.compare("run:old", "run:new", margin=0.1)
    with open_store() as store:
        resumed = [((f"q{i}", "", 0), Reply("No")) for i in range(20)]
        store.save_replies(store.parts("new")[0], resumed)
    shown = Shown()
    assert (shown.tags(NEW), only_link(shown).tag.policy) == (["-5.0 regressed"], "")
    assert "a run was resumed since" in shown.omissions[0]


def test_a_decision_outlives_an_edit_of_its_metric_and_says_so(monkeypatch):
    two_versions(quiz(200), "Yes", "No")
    llmdrift.compare("run:old", "run:new", metric=f"py:{__name__}:is_polite")
    monkeypatch.setattr(sys.modules[__name__], "LENIENT", False)
    shown = Shown()
    tag = only_link(shown).tag
    assert tag.verdict == "equivalent"
    assert tag.findings == ["decided before the reader or metric changed"]
    monkeypatch.delattr(sys.modules[__name__], "is_polite")
    shown = Shown()
    assert not shown.pages
    assert f"quiz (equivalent) of {OLD} → {NEW}: left out" in shown.omissions[0]


def test_what_a_decision_quotes_is_withheld_like_any_text(cli, tmp_path):
    two_versions(quiz(), "yes", lambda i, _: "no" if i else Reply(error="PRIVATE.example is down"))
    rows = (f"q{i},Question {i}?,yes,OWN-{i % 2},yes" for i in range(40))
    (tmp_path / "quiz.csv").write_text("\n".join(["id,prompt,reference,team,vital", *rows]))
    flags = "--slice", "team", "--fail-on", "slice", "--must-pass", "vital"
    flags += "--study", tmp_path / "quiz.csv", "--reader", "regex:(?i)(PRIVATE|yes|no)"
    assert cli("compare", "run:old", "run:new", *flags).status == 1
    assert "another reader" in index_of(tmp_path)
    assert not re.search("OWN-|PRIVATE|q1, q", text_of(tmp_path / "site"))


@pytest.mark.parametrize("options", [{}, {"seed": 5, "must_pass": "vital"}])
def test_an_early_stop_is_shown_with_its_own_test(options):
    [study] = llmdrift.compare(agrees, wavers, ROWS, early_stop=True, **options).studies
    shown, difference = Shown(), study.difference
    link = only_link(shown)
    assert link.match.candidate.partial == f"stopped early, after {difference.n} of 600"
    assert link.match.candidate.partial in shown.cell(link.match.candidate.model).lines
    assert (link.tag.verdict, link.tag.n, link.tag.policy) == ("regressed", difference.n, "")
    assert difference.test in shown.pages[0].html
    assert f"{100 * difference.ci[0]:+.1f} to {100 * difference.ci[1]:+.1f}" in shown.pages[0].html


@pytest.mark.parametrize("is_marked", [True, False], ids=["second release", "first release"])
def test_an_earlier_releases_early_stop_gets_no_verdict_until_it_is_compared(home, is_marked):
    runs = llmdrift.compare(agrees, wavers, ROWS, early_stop=True).runs.values()
    forget_decisions(home)
    with open_store() as store:
        for run in () if is_marked else runs:
            store.tag_run(run, {"early_stop": None})
    shown = Shown()
    assert not shown.pages
    assert ("a run is partial" if is_marked else "early-stopped") in shown.omissions[0]
    assert [r.partial[:11] for r in shown.results] == ["partial run"] * 2 * is_marked
    llmdrift.compare(*(f"run:{run}" for run in runs), early_stop=True)
    assert only_link(Shown()).tag.verdict == "regressed"


def test_a_nearly_finished_run_gets_no_test_of_fixed_size_either():
    two_versions(quiz(), "Yes", lambda i, _: "No" if i < 38 else None)
    shown = Shown()
    assert (shown.cell(NEW).lines, shown.pages) == (["partial run, after 38 of 40"], [])


def test_an_interrupted_comparison_is_no_early_stop():
    store_run(
        "py:a:f", quiz(), lambda i, _: "Yes" if i < 20 else None, options={"side": "baseline"}
    )
    shown = Shown()
    assert not shown.results
    assert "unfinished: 20 of 40" in shown.omissions[0]


def test_a_whole_set_score_is_no_mean_in_a_cell_or_a_stored_decision():
    study = quiz(metric={"name": f"py:{__name__}:SquaredAccuracy"})
    two_versions(study, "Yes", right_on(20))
    [compared] = llmdrift.compare("run:old", "run:new").studies
    shown = Shown()
    figure = shown.results[1].figures.score
    assert (figure.value, figure.ci) == (0.25, compared.candidate_scores.ci)
    assert (shown.cell(NEW).text, shown.tags(NEW)) == ("25.0%", ["-75.0 regressed"])


@pytest.mark.upstream
@pytest.mark.parametrize("stored", [["gpt-4-0613"], ["gpt-4-0314", "gpt-4-0613"]])
def test_a_decision_on_recorded_replies_replaces_the_default(monkeypatch, stored):
    replay_only(monkeypatch, "happy-numbers")
    sides = {name: f"recorded:{name}" for name in ("gpt-4-0314", "gpt-4-0613")}
    sides |= {name: llmdrift.run(sides[name], "happy-numbers") for name in stored}
    assert Shown(recorded=True).tags("recorded:gpt-4-0613")[0].endswith("regressed")
    llmdrift.compare(*sides.values(), margin=0.9)
    [link] = Shown(recorded=True).cell("recorded:gpt-4-0613").links
    assert (link.tag.verdict, link.tag.policy) == ("equivalent", "margin 90 points")
