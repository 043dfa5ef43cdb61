"""One verdict over a suite."""

import json
import random
from xml.etree import ElementTree

import pytest

import llmdrift
from llmdrift.comparison import Comparison, compare_scores, with_verdicts
from llmdrift.comparison.stored import StoredDecision
from llmdrift.options import VerdictOptions
from llmdrift.reports.html import render_html
from llmdrift.reports.markdown import render_markdown
from llmdrift.scoring import Scorer
from llmdrift.stats.paired import mcnemar_p
from llmdrift.store import open_store
from support.functions import adds_one, as_model, number_in
from support.samples import FAILED, compared, quiz, replies_to, right_on, study_of
from support.tables import write_jsonl

GOOD = as_model(adds_one)
A_LITTLE_WORSE = as_model(lambda prompt: adds_one(prompt) if number_in(prompt) % 20 else "0")


def own(name, size=40, **declared):
    return quiz(size, name, **{"prompt": name, "slices": [], **declared})


def falling(count, **declared):
    return [(own(f"s{n}", **declared), "Yes", right_on(38)) for n in range(count)]


@pytest.fixture
def suite(tmp_path):
    def rows(start):
        return ({"prompt": f"{n} + 1?", "reference": n + 1} for n in range(start, start + 40))

    return [write_jsonl(tmp_path / f"s{n}.jsonl", rows(100 * n)) for n in range(5)]


def flags(studies):
    return [word for study in studies for word in ("--study", study)]


def test_a_small_fall_on_each_study_fails_the_gate_in_every_output(cli, suite, tmp_path):
    files = {kind: tmp_path / f"out.{kind}" for kind in ("markdown", "junit", "html")}
    outputs = [word for kind, path in files.items() for word in (f"--{kind}", path)]
    gate = "--fail-on", "regression", "--no-confirm"
    command = ("compare", GOOD, GOOD, A_LITTLE_WORSE, *flags(suite), *gate)
    done = cli(*command, *outputs)
    assert (done.status, "overall: regressed" in done.out) == (1, True)
    assert all("with the studies pooled" in path.read_text() for path in files.values())
    assert "overall regressed" in files["markdown"].read_text().splitlines()[0]
    cases = ElementTree.parse(files["junit"]).iterfind(".//testcase[failure]")
    assert [case.get("name") for case in cases] == ["overall"]
    same, worse = cli(*command, "--json").json["comparisons"]
    assert {study["verdict"] for study in worse["studies"]} == {"inconclusive"}
    assert (worse["overall"]["verdict"], same["overall"]["verdict"]) == ("regressed", "equivalent")
    assert worse["overall"]["p_value"] == pytest.approx(mcnemar_p(10, 0))
    with open_store() as store:
        stored = StoredDecision.from_json(store.decisions()[-1].decision)
    assert stored.pooled.p_adjusted == worse["overall"]["p_adjusted"]


def test_it_fails_a_check_in_pytest():
    result = compared(*falling(9))
    assert (len(result.tripped("regression")), result.tripped()) == (9, [])
    with pytest.raises(AssertionError, match="overall: regressed"):
        result.check()


@pytest.mark.parametrize(("other", "says"), [("c", True), ("b", False)])
def test_the_headline_of_an_equivalent_study_says_if_many_answers_differ(other, says):
    study = study_of([{"prompt": f"Q{n}", "reference": "a"} for n in range(300)])
    result = compared((study, *(lambda n, _, w=w: "a" if n < 123 else w for w in ("b", other))))
    assert ("quiz: equivalent (59% of answers differ)" in str(result)) == says
    assert ("1 equivalent, 59% of answers" in render_markdown(result).splitlines()[0]) == says
    assert ("59% of answers differ" in render_html(result)) == says


def test_one_study_is_its_own_overall():
    result = compared((own("s"), "Yes", right_on(30)))
    overall = json.loads(json.dumps(result.to_dict()))["overall"]
    assert (overall["verdict"], overall["p_value"]) == ("regressed", mcnemar_p(10, 0))
    assert "Overall" not in str(result)


def test_each_score_counts_in_its_own_direction_and_on_its_own_scale():
    stars = llmdrift.measure(bounds=(1, 5))(lambda reply: int(reply))
    rows = [{"prompt": f"Rate {n}", "reference": "5"} for n in range(40)]
    rated = llmdrift.compare(
        lambda _: "5", lambda p: "5" if number_in(p) > 3 else "1", rows, metric=stars
    )
    errors = compared((own("errors", better="lower"), right_on(0), right_on(4)))
    studies = with_verdicts([*rated.studies, *errors.studies], VerdictOptions())
    overall = Comparison("old", "new", studies).overall
    assert (overall.verdict, overall.difference.delta) == ("regressed", pytest.approx(-0.1))


def test_prompts_that_several_studies_ask_count_once():
    overall = compared(*falling(9, prompt="The same")).overall
    assert (overall.verdict, overall.p_value) == ("inconclusive", mcnemar_p(2, 0))


def test_clusters_count_once():
    cases = [(own(f"s{n}", cluster="topic"), "Yes", "No") for n in range(2)]
    assert compared(*cases).overall.p_value == mcnemar_p(4, 0)


@pytest.mark.parametrize(
    ("others", "last", "verdict"),
    [
        ("Yes", ("Yes", "Yes"), "equivalent"),
        ("Yes", ("Yes", FAILED), "invalid"),
        (right_on(90), ("Yes", FAILED), "regressed"),
        (right_on(90), ("No", "Yes"), "changed"),
    ],
)
def test_the_pool_hides_no_study(others, last, verdict):
    cases = [(own(f"s{n}", 100), "Yes", others) for n in range(4)]
    assert compared(*cases, (own("last"), *last)).overall.verdict == verdict


def test_a_study_that_stopped_early_is_pooled_by_an_anytime_valid_test(suite):
    result = llmdrift.compare(GOOD, lambda _: "0", suite[:2], early_stop=True)
    assert all(study.stopped_early_of for study in result.studies)
    assert (result.overall.verdict, result.overall.difference.test) == (
        "regressed",
        "anytime-valid betting",
    )


def test_equal_models_seldom_raise_any_alarm_in_a_suite():
    rng, options, studies = random.Random(0), VerdictOptions(), [own(f"s{n}") for n in range(3)]

    def side(study):
        return Scorer(study).score(dict(replies_to(study, lambda *_: rng.choice(["Yes", "No"]))))

    sides, alarms = [[side(study) for study in studies] for _ in range(16)], []
    for before, after in ((a, b) for at, a in enumerate(sides) for b in sides[:at]):
        found = [compare_scores(*pair, options) for pair in zip(before, after, strict=True)]
        result = Comparison("old", "new", with_verdicts(found, options))
        alarms.append(result.overall.verdict != "inconclusive")
    assert sum(alarms) <= 0.05 * len(alarms)


@pytest.mark.parametrize("named", [False, True])
@pytest.mark.parametrize("sides", [("run:all", "run:one"), ("run:one", "run:all")])
def test_a_study_that_one_run_lacks_is_invalid(cli, suite, tmp_path, sides, named):
    cli("run", GOOD, *flags(suite[:2]), "--label", "all")
    cli("run", GOOD, *flags(suite[:1]), "--label", "one")
    junit, comment = tmp_path / "junit.xml", tmp_path / "comment.md"
    outputs = ("--json", "--junit", junit, "--markdown", comment, "--html", tmp_path / "r.html")
    done = cli("compare", *sides, *flags(suite[:2] * named), *outputs)
    verdicts = {study["study"]: study["verdict"] for study in done.json["studies"]}
    assert (done.status, verdicts) == (3, {"s0": "inconclusive", "s1": "invalid"})
    assert done.json["overall"]["verdict"] == "invalid"
    assert all("does not hold s1" in path.read_text() for path in (junit, comment))
