"""References of tool calls in the shapes that other tools write. The cases are model-labelled."""

import json
from pathlib import Path

import pytest

from support.tables import read_jsonl, write_jsonl

CASES = read_jsonl(Path(__file__).with_name("tool_reference_cases.jsonl"))
TOOLS = [{"name": name, "parameters": {"properties": {"q": {}}}} for name in ("find", "book")]
FIND, BOOK = ({"name": name, "arguments": {"q": "a"}} for name in ("find", "book"))


@pytest.fixture
def run(cli, tmp_path):
    def running(row, reply, declared=None):
        study = write_jsonl(tmp_path / "rows.jsonl", [{"id": "0", "prompt": "Go on.", **row}])
        if declared:
            study = tmp_path / "study.yaml"
            study.write_text(json.dumps({"dataset": "rows.jsonl", **declared}))
        replies = write_jsonl(tmp_path / "replies.jsonl", [{"id": "0", **reply}])
        return cli("run", f"file:{replies}", "--study", study, "--json")

    return running


def score_of(done):
    return done.json["studies"][0]["score"]


@pytest.mark.parametrize("case", CASES, ids=[case["kind"] for case in CASES])
def test_reported_cases(run, case):
    assert [score_of(run(*case["rows"], *case["replies"], case.get("yaml")))] == case["right"]


@pytest.mark.parametrize(
    ("reference", "calls", "score"),
    [
        ("find", [BOOK], 0),
        ("find", [FIND, FIND], 0),
        ("find", [], 0),
        ("book, find", [FIND, BOOK], 1),
        (["book", "find"], [FIND, BOOK], 1),
        (["book", "find"], [FIND], 0),
        ({"name": "find", "args": {"q": "a"}}, [FIND], 1),
        ({"name": "find", "input": {"q": "b"}}, [FIND], 0),
        ({"tool": "find", "args": {"q": "a"}}, [FIND], 1),
        ({"tool": "find", "args": {"q": "b"}}, [FIND], 0),
        ('find(q="a")', [FIND], 1),
        ('find(q="b")', [FIND], 0),
        ("[book(q='a'), find(q='a')]", [FIND, BOOK], 1),
        ([{"name": "find", "arguments": {}}], [FIND], 0),
    ],
)
def test_names_alone_leave_only_the_arguments_open(run, reference, calls, score):
    reply = {"reply": "Done.", "tool_calls": calls}
    assert score_of(run({"tools": TOOLS, "reference": reference}, reply)) == score


@pytest.mark.parametrize(("prompt", "name"), [("Who wrote it?", "Ada"), ("I ate a fig.", "fig")])
def test_names_that_may_be_data_stay_json(run, prompt, name):
    people = [{"name": name}]
    assert (
        score_of(run({"prompt": prompt, "reference": people}, {"reply": json.dumps(people)})) == 1
    )


def test_a_name_that_no_tool_has_stops_the_run(run):
    row = {"tools": TOOLS, "reference": "fnid"}
    done = run(row, {"tool_calls": [FIND]}, {"reader": "tool-calls"})
    assert done.status == 2
    assert "fnid" in done.err
