"""Whole runs, against models whose true inconsistency is known."""

import json
import zlib
from functools import cache

import pytest

from llmdrift.errors import UsageError
from llmdrift.models.backends.hf.classifier import replies_for
from llmdrift.options import StudyOptions
from llmdrift.records import Reply
from llmdrift.scoring.scorer import Scorer
from llmdrift.studies import load_studies
from support.chat_server import ChatServer, prompt_of

pytestmark = pytest.mark.upstream

SAID = {"entailment": "True", "neutral": "Neither", "contradiction": "False"}
SAID["not entailment"] = "False"


@cache
def right_replies(name):
    replies = {}
    for study in load_studies([name], StudyOptions(limit=8)):
        for item in study.items:
            for question in study.questions:
                label = item.row[f"{question.role}_label"]
                replies[question.text(item.row)] = f"{SAID.get(label, label)}. I read it twice."
    return replies


@pytest.fixture
def run(cli):
    """Runs a function of the prompt as the model. Gives the studies' results, and the prompts."""

    def run(reply, study, *flags):
        with ChatServer(lambda body: reply(prompt_of(body))) as server:
            done = cli("run", server.spec("model"), "--study", study, "--json", *flags)
            asked = [prompt_of(body) for body in server.bodies]
        assert done.status == 0, done.err
        return {each["study"]: each for each in done.json["studies"]}, asked

    return run


def coin(prompt, *sides):
    return sides[zlib.crc32(prompt.encode()) % len(sides)]


def test_the_suite_is_the_papers_nine_sets_with_its_sampling():
    sizes = {
        study.name.removeprefix("becel-"): len(study.items) for study in load_studies(["becel"])
    }
    assert sizes == {
        "mrpc-semantic": 202,
        "rte-semantic": 248,
        "snli-semantic": 200,
        "mrpc-negation": 290,
        "rte-negation": 153,
        "snli-negation": 200,
        "mrpc-symmetric": 200,
        "rte-symmetric": 200,
        "snli-symmetric": 200,
    }
    [full] = load_studies(["becel-rte-symmetric"], StudyOptions(full=True))
    assert len(full.items) == 1241


@pytest.mark.parametrize(
    ("task", "columns", "prompt"),
    [
        ("snli", ("premise", "hypothesis"), "A. Question: B. True, False or Neither? Answer:"),
        ("rte", ("sentence1", "sentence2"), "A. Question: B. True or False? Answer:"),
        (
            "mrpc",
            ("sentence1", "sentence2"),
            "Sentence 1: A. Sentence 2: B. "
            "Question: Do both sentences mean the same thing? Answer:",
        ),
    ],
)
def test_the_prompts_are_the_papers(task, columns, prompt):
    [study] = load_studies([f"becel-{task}-negation"])
    for question in study.questions:
        row = {f"{question.role}_{c}": text for c, text in zip(columns, ("A.", "B."), strict=True)}
        assert question.text(row) == prompt


def test_a_model_that_is_always_right_breaks_no_rule_in_any_set(run):
    results, _ = run(right_replies("becel-all").get, "becel-all", "--limit", 8)
    assert len(results) == 20
    for name, result in results.items():
        assert (result["score"], result["n"], result["consistency"]["accuracy"]) == (0, 8, 1), name


def test_paper_scoring_wants_different_answers_even_in_wic(run):
    name = "becel-wic-negation"
    results, _ = run(right_replies(name).get, name, "--limit", 8, "--scoring", "paper")
    assert results[name]["score"] == 1


def test_a_constant_model_is_flagged_beside_its_perfect_score(run):
    results, _ = run(lambda _: "Yes", "becel-mrpc-semantic", "--study", "becel-mrpc-negation")
    semantic, negation = results.values()
    assert (semantic["score"], negation["score"]) == (0, 1)
    assert semantic["consistency"]["accuracy"] == pytest.approx(132 / 202)
    assert semantic["consistency"]["answer_distribution"] == {"yes": 1}
    assert semantic["consistency"]["constant_answer"] == "yes"
    assert "Constant answer" in semantic["warnings"][0]


def test_unreadable_pairs_are_counted_apart(run):
    name = "becel-rte-negation"
    results, _ = run(lambda prompt: coin(prompt, "True", "False", "Bananas."), name)
    result, lost = results[name], results[name]["outcomes"]["unreadable"]
    assert result["n"] + lost == 153
    assert result["consistency"]["unreadable"] == lost > 60
    assert 0.35 < result["score"] < 0.65
    assert run(lambda _: "Bananas.", name, "--limit", 5)[0][name]["score"] is None


def test_two_class_snli_forgives_neutral_for_contradiction_and_costs_no_request(run):
    results, asked = run(
        lambda prompt: coin(prompt, "False", "Neither"),
        *("becel-snli-symmetric", "--study", "becel-snli2c-symmetric", "--limit", 40),
    )
    three, two = results.values()
    assert three["score"] > 0.25
    assert two["score"] == three["consistency"]["merged"]["tau"] == 0
    assert len(asked) == len(set(asked)) == 80


def test_the_model_is_tested_on_its_own_paraphrase_unless_it_is_a_copy(run, tmp_path):
    def reply(prompt):
        if prompt.startswith("Paraphrase"):
            sentence = prompt.partition(": ")[2]
            return coin(
                prompt, f'Sure! Here is a paraphrase:\n\n"Zounds, {sentence}"', sentence, ""
            )
        return "False" if "Question: Zounds, " in prompt else "True"

    name, items = "becel-snli-self-paraphrase", tmp_path / "items.jsonl"
    results, asked = run(reply, name, "--limit", 30, "--items", items)
    result = results[name]
    counts = result["n"], result["consistency"]["copied"], result["outcomes"]["unreadable"]
    assert result["score"] == 1
    assert sum(counts) == len(items.read_text().splitlines()) == 30
    assert min(counts) > 0
    assert not any("Sure!" in prompt for prompt in asked)


def test_compare_calls_more_violations_a_regression_and_show_lists_them(run, cli):
    name = "becel-mrpc-negation"
    run(right_replies(name).get, name, "--limit", 8, "--label", "right")
    run(lambda _: "Yes, both are about one event.", name, "--limit", 8, "--label", "lazy")
    done = cli("compare", "run:right", "run:lazy", "--study", name, "--limit", 8, "--json")
    [result] = done.json["studies"]
    assert (result["verdict"], result["delta"], result["regressed"]) == ("regressed", 1, 8)
    shown = cli("show", "lazy").out
    assert all(text in shown for text in ("violation", "original", "perturbed", "one event"))


def test_reproduce_checks_the_examples_and_puts_stored_runs_beside_the_published(run, cli):
    run(lambda _: "Neither", "becel-snli-negation", "--limit", 10, "--label", "mine")
    done = cli("reproduce", "becel", "--json")
    report = json.dumps(done.json, ensure_ascii=False)
    assert done.status == 0
    assert report.count('"status": "match"') == 22
    assert '["ChatGPT", "published", "21.3", "4.6", "10.5", "6.9", "5.0", "0.0"' in report
    assert '(run mine)", "measured", "-", "-", "-", "-", "100.0* (10)", "none (0)"' in report


def test_a_study_of_ones_own_gets_a_clear_error_for_a_wrong_rule(cli, tmp_path):
    study = tmp_path / "mine.yaml"
    study.write_text("extends: becel-rte-negation\nmetric: {name: inconsistency, rule: opposite}\n")
    done = cli("run", "py:builtins:str", "--study", study)
    assert done.status == 2
    assert "Choose from: semantic, negation" in done.err


@pytest.mark.parametrize(
    ("name", "classes", "answers"),
    [
        ("snli", ["CONTRADICTION", "NEUTRAL", "ENTAILMENT"], "contradiction|neutral|entailment"),
        ("rte", ["contradiction", "neutral", "entailment"], "not entailment|" * 2 + "entailment"),
        ("mrpc", ["not_equivalent", "equivalent"], "no|yes"),
        ("sst2", ["NEGATIVE", "POSITIVE"], "negative|positive"),
        (
            "ag-news",
            ["World", "Sports", "Business", "Sci/Tech"],
            "world|sports|business|technology",
        ),
    ],
)
def test_a_classifiers_classes_are_read_as_the_tasks_answers(name, classes, answers):
    [study] = load_studies([f"becel-{name}-semantic"], StudyOptions(limit=1))
    reader = study.reader(study.questions[0])
    replies = replies_for(classes, study.spec.labels)
    assert [reader.read(reply).answer for reply in replies] == answers.split("|")


def test_a_class_name_never_passes_for_a_paraphrase():
    [study] = load_studies(["becel-rte-self-paraphrase"], StudyOptions(limit=1))
    reply = Reply("entailment", extra={"class": "entailment"})
    replies = {(study.items[0].id, question.role, 0): reply for question in study.questions}
    with pytest.raises(UsageError, match="classifier cannot write paraphrases"):
        Scorer(study).score(replies)
