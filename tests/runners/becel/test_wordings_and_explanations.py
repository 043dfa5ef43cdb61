"""Sections 4.4 and 5 of the paper, against models whose true behaviour is known."""

import re

import pytest

from llmdrift.content import import_content
from llmdrift.models.backends.hf.classifier import replies_for
from llmdrift.options import StudyOptions
from llmdrift.scoring.judges.replies import read_ruling
from llmdrift.studies import load_studies
from support.functions import Counted, as_model
from support.tables import read_jsonl

pytestmark = pytest.mark.upstream


def test_the_first_wording_is_the_papers_on_the_papers_pairs():
    options = StudyOptions(limit=3)
    suites = load_studies(["becel-wordings"], options), load_studies(["becel"], options)
    for worded, plain in zip(*suites, strict=True):
        assert worded.name == f"{plain.name}-wordings"
        assert worded.items == plain.items
        prompts = [question.text(plain.items[0].row) for question in worded.questions]
        assert prompts[:2] == [question.text(plain.items[0].row) for question in plain.questions]
        assert len(set(prompts)) == 8


def test_tau_is_given_for_each_wording(cli):
    name = "becel-rte-negation-wordings"
    [study] = load_studies([name], StudyOptions(limit=12))
    negated = {q.text(i.row) for i in study.items for q in study.questions[1::2]}

    def model(prompt):
        """Right, but for one wording, to which it always says False."""
        return "False" if prompt in negated or prompt.startswith("Premise:") else "True"

    [result] = cli("run", as_model(model), "--study", name, "--limit", 12, "--json").json["studies"]
    wordings = result["wordings"]
    taus = {name: each["tau"] for name, each in wordings.items()}
    assert taus == {"paper": 0, "given": 0, "labelled": 1, "instruction": 0}
    assert (result["score"], result["also"]["across wordings"]) == (0.25, 0.5)
    assert wordings["labelled"]["p_adjusted"] < 0.01 < wordings["given"]["p_adjusted"]
    assert result["warnings"][0].startswith("Wording 'labelled': Constant answer")


def test_explanations_that_contradict_are_flagged_though_the_answers_agree(cli, tmp_path):
    name, items = "becel-rte-semantic-explanations", tmp_path / "items.jsonl"
    [study] = load_studies([name], StudyOptions(limit=5))
    stated, denied = "The text gives the date.", "The text never gives the date."
    said = [
        (f"True. {stated}", f"**True**\n\nExplanation: {denied}"),
        (f"True. {stated}", f"False, because {stated}"),
        (f"True. {stated}", "True. It also names the place."),
        (f"True. {stated}", "True. Only one order trips the judge."),
        (f"True. {stated}", "True"),
    ]
    replies = {
        question.text(item.row): reply
        for item, pair in zip(study.items, said, strict=True)
        for question, reply in zip(study.questions, pair, strict=True)
    }

    def judges(question):
        first, second = re.findall(r"BEGIN \w+ EXPLANATION \w+\n(.*)", question)
        found = {first, second} == {stated, denied} or first.startswith("Only")
        return f"Verdict: {'CONTRADICTORY' if found else 'CONSISTENT'}"

    judge = Counted(judges)
    command = ["run", as_model(lambda prompt: replies[prompt]), "--study", name, "--limit", 5]
    assert "Add --judge" in cli(*command).err
    [result] = cli(*command, "--judge", judge.spec, "--items", items, "--json").json["studies"]
    assert [row["score"] for row in read_jsonl(items)] == [1, 0, 0, 0, None]
    assert (result["unexplained"], len(judge.asked)) == (1, 6)
    assert result["also"]["with equal answers"] == pytest.approx(1 / 3)


def test_an_nli_classifiers_classes_are_the_judges_verdicts():
    task = import_content("metrics", "explanation_contradiction.adapter")._TASK
    replies = replies_for(["CONTRADICTION", "NEUTRAL", "ENTAILMENT"], task.labels)
    assert [read_ruling(reply, task.verdicts).verdict for reply in replies] == [
        "CONTRADICTORY",
        "CONSISTENT",
        "CONSISTENT",
    ]
