"""The metric as people use it: a study on the command line, and the `evaluate` module."""

import json
import sys

import pytest

from llmdrift.content import content_dir
from llmdrift.execution.sandbox import SandboxError
from llmdrift.execution.session import Session
from llmdrift.execution.verdicts import Verdict

GPT_4 = ("recorded:gpt-4-0314", "recorded:gpt-4-0613", "--study", "leetcode-easy")
CASES = [{"args": [1, 2], "expected": 3}, {"args": [0, 0], "expected": 0}]
REPLIES = {
    "right": "def add(a, b): return a + b",
    "fenced": "Here:\n```python\ndef add(a, b): return b + a\n```",
    "wrong": "def add(a, b): return a + b + 1",
    "none": "That depends on the numbers.",
}


def write_rows(path, rows):
    path.write_text("".join(json.dumps(row) + "\n" for row in rows))


@pytest.fixture
def own_study(tmp_path):
    """Writes a study of one's own and replies to it, and returns the arguments of `run`."""

    def write(metric="executability", cases=CASES):
        rows = (
            {"id": k, "prompt": f"Add: {k}", "entry_point": "add", "cases": cases} for k in REPLIES
        )
        write_rows(tmp_path / "problems.jsonl", rows)
        write_rows(tmp_path / "replies.jsonl", ({"id": k, "reply": v} for k, v in REPLIES.items()))
        study = tmp_path / "sums.yaml"
        study.write_text(f"name: sums\ndataset: problems.jsonl\nreader: code\nmetric: {metric}\n")
        return "run", f"file:{tmp_path / 'replies.jsonl'}", "--study", study, "--json"

    return write


@pytest.mark.upstream
def test_the_papers_drop_is_one_of_format(cli, bubblewrap):
    shown = cli("compare", *GPT_4, "--sandbox", "bwrap").out
    assert "52.0% → 10.0%" in shown
    assert "52.0% → 70.0%" in shown
    paper = cli("compare", *GPT_4, "--sandbox", "bwrap", "--scoring", "paper", "--json")
    (study,) = paper.json["studies"]
    assert (study["baseline"], study["candidate"], study["mismatch"]) == (0.52, 0.1, 0.5)
    assert (study["verdict"], study["causes"][0]["kind"]) == ("regressed", "format")


def test_a_study_of_ones_own(cli, judge, own_study):
    (study,) = cli(*own_study(), "--sandbox", judge.backend.name).json["studies"]
    assert study["score"] == 0.5
    assert study["also"] == {"accepted as sent": 0.25, "accepted after extraction": 0.5}
    assert study["outcomes"]["unreadable"] == study["verdicts"]["wrong answer"] == 1
    assert study["sandbox"] == judge.backend.name


def test_a_checker_beside_the_study(cli, bubblewrap, no_engine, own_study, tmp_path):
    (tmp_path / "sum_checks.py").write_text("def near(args, right, got): return got - right <= 1")
    arguments = own_study("{name: executability, checker: 'py:sum_checks:near', cpu_seconds: 2}")
    assert cli(*arguments).json["studies"][0]["score"] == 0.75


def test_a_failed_sandbox_leaves_the_item_out(cli, bubblewrap, no_engine, own_study, monkeypatch):
    judged = Session.verdict

    def fails_on_one(self, problem, code):
        return Verdict("error", "gone") if code == REPLIES["wrong"] else judged(self, problem, code)

    monkeypatch.setattr(Session, "verdict", fails_on_one)
    (study,) = cli(*own_study(cases=CASES[:1])).json["studies"]
    assert (study["n"], study["score"], study["outcomes"]["error"]) == (3, 2 / 3, 1)


def test_without_a_sandbox_no_model_is_asked(cli, no_sandbox, own_study, tmp_path):
    asked = tmp_path / "asked"
    (tmp_path / "spy.py").write_text(f"def ask(prompt): return open({str(asked)!r}, 'w').name")
    finished = cli("run", f"py:{tmp_path / 'spy.py'}:ask", *own_study()[2:])
    assert finished.status == 3
    assert "apt install bubblewrap" in finished.err
    assert not asked.exists()


@pytest.mark.parametrize(
    ("given", "message"),
    [
        ({"metric": "{name: executability, cpu_second: 1}"}, "Did you mean 'cpu_seconds'"),
        ({"cases": [{"args": [1]}]}, "Problem right: case 1 needs 'expected'"),
    ],
)
def test_a_bad_study_is_refused(cli, bubblewrap, no_engine, own_study, given, message):
    finished = cli(*own_study(**given))
    assert finished.status == 2
    assert message in finished.err


@pytest.fixture(scope="module")
def module():
    import evaluate

    return evaluate.load(str(content_dir("metrics") / "executability"), keep_in_memory=True)


def test_the_evaluate_module(module, judge):
    own = {"entry_point": "add", "cases": CASES}
    module.add_batch(predictions=list(REPLIES.values())[:3], references=[own, json.dumps(own), own])
    module.add(
        prediction="class Solution:\n  def distinctIntegers(s, n): return n", reference="2549"
    )
    result = module.compute(sandbox=judge.backend.name)
    assert (result["accepted"], result["accepted_as_sent"]) == (0.5, 0.25)
    assert result["verdicts"] == ["accepted", "accepted", "wrong answer", "wrong answer"]
    assert result["verdicts_as_sent"][1] == "syntax error"


@pytest.mark.parametrize(
    ("predictions", "references", "message"),
    [
        ([], [], "no predictions"),
        ("x", "y", "two lists"),
        (["x"], ["2549", "2549"], "1 predictions for 2"),
        ([None], ["2549"], "a reply's text"),
        (["x"], [None], "a problem or its id"),
        (["x"], ["two-sum"], "not a built-in problem"),
    ],
)
def test_the_module_refuses_bad_input(module, no_sandbox, predictions, references, message):
    with pytest.raises(ValueError, match=message):
        module.compute(predictions=predictions, references=references)


def test_the_module_needs_a_sandbox_and_llmdrift(module, no_sandbox, monkeypatch):
    with pytest.raises(SandboxError, match="only in a sandbox"):
        module.compute(predictions=["x"], references=["2549"])
    monkeypatch.setitem(sys.modules, "llmdrift.execution", None)
    with pytest.raises(ImportError, match="in a clone"):
        module.compute(predictions=["x"], references=["2549"])
