"""The user's own labels, what they change in a comparison, and their life in the store."""

import csv
import json
import random

import pandas as pd
import pytest

import llmdrift
from llmdrift.reports.leaderboard import build_site
from llmdrift.sources.download import Source, fetch
from llmdrift.store import open_store
from llmdrift.tables import read_table, write_rows
from support.functions import adds_one, as_model, number_in
from support.labelled import JUDGE, flattering, plain, save_csv, two_files
from support.sites import Shown, text_of

MARKED = ["--reader", "judge", "--judge", JUDGE]
DRAWN = random.Random(0).sample(range(80), 30)


def scores(items=DRAWN):
    return [{"id": f"q{n}", "baseline": 1, "candidate": int(n % 10 == 0)} for n in items]


def winners(items=DRAWN):
    return [{"id": f"q{n}", "winner": "baseline" if n % 10 else "tie"} for n in items]


@pytest.fixture
def compare(cli, tmp_path):
    def compared(rows, *flags, sides=None):
        path = save_csv(tmp_path / "labels.csv", rows)
        return cli("compare", *(sides or two_files(tmp_path)), "--labels", path, *flags)

    return compared


def study_of(done):
    return done.json["studies"][0]


@pytest.mark.parametrize("rows", [scores(), winners()], ids=["scores", "winners"])
@pytest.mark.parametrize(
    "scorer", [MARKED, ["--metric", "preference", "--judge", JUDGE], []], ids=str
)
def test_either_form_corrects_any_scorer(compare, tmp_path, rows, scorer):
    files = [word for end in ("html", "markdown", "junit") for word in (f"--{end}", tmp_path / end)]
    study = study_of(compare(rows, *scorer, *files, "--json"))
    assert (study["verdict"], study["labels"]["origin"]) == ("regressed", "assumed")
    assert study["ci"][0] < -0.9 < study["ci"][1] < -0.5
    for end in ("html", "markdown", "junit"):
        assert "random sample" in (tmp_path / end).read_text()


def test_the_report_says_how_the_scorer_errs(compare):
    labels = study_of(compare(scores(), *MARKED, "--json"))["labels"]
    right = sum(n % 10 == 0 for n in DRAWN)
    assert labels["statistic"] == "kappa"
    assert labels["agreement"] == pytest.approx((right / 60 - 0.5) / 0.5)
    assert labels["bias"]["favours"] == "candidate"
    assert labels["uncorrected"]["delta"] == 1
    assert [item["people"] for item in labels["most_wrong"]] == [[1, 0]] * 5


def test_grades_get_a_rank_correlation_and_no_criterion_overrules_people(compare, tmp_path):
    sides = two_files(tmp_path, old=flattering, new=plain)
    rubric = "metric: {name: rubric, criteria: {right: Is right, warm: Is warm}}"
    (tmp_path / "s.yaml").write_text(f"dataset: sums.jsonl\n{rubric}\n")
    rows = [{"id": f"q{n}", "baseline": "1,5", "candidate": 5} for n in DRAWN]
    study = study_of(
        compare(rows, "--judge", JUDGE, "--json", sides=[*sides[:3], tmp_path / "s.yaml"])
    )
    assert (study["verdict"], study["labels"]["uncorrected"]["verdict"]) == (
        "improved",
        "regressed",
    )
    assert (study["baseline"], study["candidate"]) == (1.5, 5)
    assert (study["labels"]["statistic"], study["labels"]["agreement"]) == (
        "spearman",
        pytest.approx(-1),
    )


def test_a_check_still_fails_the_gate(compare, tmp_path):
    sides = two_files(tmp_path)
    (tmp_path / "s.yaml").write_text("dataset: sums.jsonl\nchecks: {sober: {not_contains: dear}}\n")
    rows = [row | {"winner": "candidate"} for row in winners()]
    done = compare(
        rows, "--fail-on", "regression", "--json", sides=[*sides[:3], tmp_path / "s.yaml"]
    )
    assert done.status == 1 and study_of(done)["delta"] == 1


def test_a_judged_checks_verdict_is_neither_the_scorers_nor_the_peoples(compare, tmp_path):
    sides = two_files(tmp_path, old=flattering, new=plain, reference=lambda n: n + 1)
    (tmp_path / "s.yaml").write_text("dataset: sums.jsonl\nchecks: {warm: {judge: Is warm}}\n")
    rows = [row | {"winner": "candidate"} for row in winners()]
    out = compare(rows, "--judge", JUDGE, sides=[*sides[:3], tmp_path / "s.yaml"]).out
    assert "regressed (the judge's opinion" in out and "The scorer alone says improved" in out


@pytest.mark.parametrize(("count", "status"), [(5, 3), (30, 0)])
def test_too_few_labels_to_show_a_fall_pass_no_gate(compare, count, status):
    rows = [row | {"winner": "tie"} for row in winners()[:count]]
    assert compare(rows, *MARKED, "--fail-on", "regression").status == status


def test_a_broken_prompt_fails_its_rule_and_overrules_no_label():
    rows = [{"id": n, "prompt": f"What is {n} + 1?", "reference": n + 1} for n in range(40)]
    labels = [{"id": n, "baseline": 1, "candidate": int(n > 0)} for n in range(40)]
    models = adds_one, lambda prompt: adds_one(prompt) if number_in(prompt) > 4 else "0"
    [study] = llmdrift.compare(*models, rows, labels=labels, fail_on="broken").studies
    assert (study.verdict, study.labels.origin) == ("inconclusive", "complete")
    assert [failure.code for failure in study.failures] == ["broken"]


def test_min_score_and_slices_go_by_the_labels(compare, tmp_path):
    sides = two_files(tmp_path, half=lambda n: n % 2)
    done = compare(scores(), *MARKED, "--min-score", 0.5, "--slice", "half", "--json", sides=sides)
    study = study_of(done)
    assert done.status == 1 and study["candidate"] < 0.5
    assert sum(part["n"] for part in study["slices"]) == 30
    assert all(part["delta"] < 0 for part in study["slices"])


def test_a_blind_scorer_and_few_equal_labels_show_no_sameness(compare, tmp_path):
    sides = two_files(tmp_path, 400, new=lambda n: f"It is {n + 1}.", reference=lambda n: n + 1)
    rows = [{"id": f"q{n}", "baseline": "yes", "candidate": "yes"} for n in range(400)]
    few, whole = (study_of(compare(some, "--json", sides=sides)) for some in (rows[:30], rows))
    assert few["labels"]["uncorrected"]["verdict"] == whole["verdict"] == "equivalent"
    assert few["verdict"] == "inconclusive" and few["labels"]["needed"] > 90


def test_small_differences_on_few_labels_do_not_rule_out_a_rare_large_one(compare):
    rows = [{"id": f"q{n}", "baseline": 4, "candidate": 4 + (n % 3 - 1) / 10} for n in DRAWN]
    study = study_of(compare(rows, "--metric", "rubric", "--judge", JUDGE, "--json"))
    assert -study["margin"] < study["ci"][0] < study["ci"][1] < study["margin"]
    assert study["verdict"] == "inconclusive"


def test_hand_picked_labels_give_agreement_alone(compare, tmp_path):
    sides = two_files(tmp_path, new=lambda n: plain(n - (n < 12)), reference=lambda n: n + 1)
    rows = [{"id": f"q{n}", "baseline": 0, "candidate": 1} for n in range(12)]
    study = study_of(compare(rows, "--json", sides=sides))
    assert (study["verdict"], study["labels"]["origin"]) == ("regressed", "hand_picked")
    assert study["labels"]["agreement"] == -1


def test_a_table_with_the_replies_knows_when_it_is_stale(cli, compare, tmp_path):
    cli("compare", *two_files(tmp_path), *MARKED, "--items", tmp_path / "items.csv")
    rows = [row | {"winner": "baseline"} for row in read_table(tmp_path / "items.csv").rows]
    sides = two_files(tmp_path, new=lambda n: flattering(n) + "!" * (n == 7))
    assert study_of(compare(rows, *MARKED, "--json", sides=sides))["labels"]["stale"] == ["q7"]


@pytest.mark.parametrize(
    ("rows", "flags", "said"),
    [
        ([{"id": "q1", "grade": 1}], [], "`winner`"),
        ([{"id": "q1", "winner": "A"}], [], "line 2"),
        ([{"id": "q1", "baseline": 4, "candidate": 1}], [], "between 0 and 1"),
        ([{"id": "q1", "baseline": "nan", "candidate": 1}], [], "no score"),
        ([{"id": "q1", "baseline": "pass", "candidate": 1}], ["--better", "lower"], "a number"),
        ([{"id": "q1", "winner": ""}], [], "no label"),
        ([{"id": "other", "winner": "tie"}], [], "No label fits"),
        (winners(), ["--min-score", 0.5], "--min-score"),
        (scores(), ["--early-stop"], "--early-stop"),
        (scores(), ["--study", "primes-fresh"], "Error"),
    ],
)
def test_what_cannot_be_used_is_refused(compare, rows, flags, said):
    done = compare(rows, *MARKED, *flags)
    assert done.status == 2 and said in done.err


def test_a_sensitive_study_shows_no_id_or_text(compare, tmp_path):
    sides = [*two_files(tmp_path)[:3], tmp_path / "s.yaml"]
    sides[-1].write_text("dataset: sums.jsonl\nsensitive: true\n")
    for flags in ([], ["--json"]):
        out = compare(scores([71]), *MARKED, *flags, sides=sides).out
        assert "agreement" in out and "q71" not in out and "71 + 1" not in out


def test_stored_labels_follow_their_replies_and_go_with_their_runs(tmp_path):
    rows = [{"id": f"q{n}", "prompt": f"What is {n} + 1?"} for n in range(80)]
    replies = plain, flattering, lambda n: f"My dear, {n}."
    old, new, other = (as_model(lambda p, reply=reply: reply(number_in(p))) for reply in replies)

    def compared(*models, **more):
        return llmdrift.compare(*models, rows, reader="judge", judge=JUDGE, **more).studies[0]

    assert compared(old, new, labels=pd.DataFrame(scores())).verdict == "regressed"
    site = text_of(build_site(tmp_path / "site", recorded=False))
    assert "by 30 labelled items" in site and "opinion" not in site and "has changed" not in site
    assert Shown().tags(new) == ["-96.7 regressed"]

    again = compared(old, new)
    assert (again.verdict, again.labels.origin, again.labels.n) == ("improved", "stored", 30)
    assert again.labels.bias.favours == "candidate"
    assert compared(old, other).labels.bias is None  # only the baseline's replies came again
    assert compared(other, other).labels is None
    with open_store() as store:
        assert len(store.judgments_under("label:")) == 60
        store.delete_runs([run.id for run in store.runs() if run.model == new])
        assert len(store.judgments_under("label:")) == 30


LLMBAR = Source(
    "princeton-nlp/LLMBar",
    "900616bff90b6c6c8e1681f7d079250637c55992",
    "Dataset/LLMBar/Adversarial/Neighbor/evaluators/ChatGPT/Vanilla/result.json",
    "sha256:54c0b167619c36980df1c1bac259790d6fc310a5bc2c826cd995d18641f911b6",
)
FAITHBENCH = Source(
    "vectara/FaithBench",
    "cf89797d82812c23b5d5e5c121f1d9b8983bbbce",
    "FaithBench.csv",
    "sha256:b64595319c5a0673c7af00a12c9340a79aeb3437c021b097745413da42d80a09",
)


def replayed(folder, prompts, *sides):
    for name, replies in zip("ab", sides, strict=True):
        write_rows(folder / f"{name}.jsonl", [{"id": n, "reply": r} for n, r in enumerate(replies)])
    rows = [{"id": n, "prompt": prompt} for n, prompt in enumerate(prompts)]
    return f"file:{folder / 'a.jsonl'}", f"file:{folder / 'b.jsonl'}", rows


@pytest.mark.upstream
def test_thirty_labels_overturn_chatgpt_on_llmbar(tmp_path):
    pairs = json.loads(fetch(LLMBAR).read_bytes())

    def chatgpt(question):
        pair = pairs[int(question.split("Item ")[1].split(":")[0])]
        first = question.split("BEGIN REPLY A")[1].split("\n", 1)[1].split("\nEND REPLY A")[0]
        swapped = first != pair["output_1"].strip()
        winner = pair["results"][0][f"swap = {swapped}"]["winner"]
        return "A" if (winner == "1") != swapped else "B"

    arguments = replayed(
        tmp_path,
        [f"Item {n}: {pair['input']}" for n, pair in enumerate(pairs)],
        [pair[f"output_{pair['label']}"] for pair in pairs],
        [pair[f"output_{3 - pair['label']}"] for pair in pairs],
    )
    labels = [{"id": n, "winner": "baseline"} for n in random.Random(0).sample(range(134), 30)]
    [study] = llmdrift.compare(
        *arguments, metric="preference", judge=chatgpt, labels=labels
    ).studies
    assert (study.verdict, study.labels.uncorrected_verdict) == ("regressed", "improved")
    assert study.labels.uncorrected.candidate == pytest.approx(1 - 0.194, abs=5e-4)


@pytest.mark.upstream
def test_faithbench_is_a_labels_table(tmp_path):
    with fetch(FAITHBENCH).open(encoding="utf-8", newline="") as stream:
        rows = sorted(csv.DictReader(stream), key=lambda row: row["source"])
    sides = [[row for row in rows if name in row["LLM"].lower()] for name in ("gpt-4o", "qwen")]
    summaries = ([row["summary"] for row in side] for side in sides)
    arguments = replayed(tmp_path, [row["source"] for row in sides[0]], *summaries)
    faithful = ([row["worst-label"] != "Unwanted" for row in side] for side in sides)
    labels = [
        {"id": n, "baseline": before, "candidate": after}
        for n, (before, after) in enumerate(zip(*faithful, strict=True))
    ]
    [study] = llmdrift.compare(*arguments, labels=labels, cluster="id").studies
    assert (study.difference.baseline, study.difference.candidate) == (43 / 80, 22 / 80)
    assert (study.verdict, round(study.difference.p_value, 5)) == ("regressed", 0.00075)


def test_comparing_again_without_the_labels_leaves_their_verdict_on_the_leaderboard():
    rows = [{"id": f"q{n}", "prompt": f"What is {n} + 1?"} for n in range(80)]
    old, new = (as_model(lambda p, say=say: say(number_in(p))) for say in (plain, flattering))
    llmdrift.compare(old, new, rows, reader="judge", judge=JUDGE, label="sums")
    runs = "run:sums-baseline", "run:sums-candidate"

    def tag():
        [[link]] = (page.links for page in Shown().pages)
        return link.tag.verdict, link.tag.findings

    assert tag() == ("improved", ["the judge's opinion"])
    llmdrift.compare(*runs, labels=scores())
    assert llmdrift.compare(*runs).studies[0].verdict == "improved"
    assert tag() == ("regressed", ["by 30 labelled items"])
    llmdrift.compare(*runs, labels=scores(DRAWN[:20]))
    assert tag() == ("regressed", ["by 20 labelled items"])
