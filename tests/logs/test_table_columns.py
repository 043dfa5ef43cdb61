"""`import` of a table whose columns are named, nested, or hold marks in words."""

import pytest

from support.tables import read_jsonl, write_jsonl


@pytest.fixture
def imported(cli, tmp_path):
    def importing(rows, *flags):
        done = cli("import", write_jsonl(tmp_path / "log.jsonl", rows), "--label", "log", *flags)
        assert done.status == 0, done.err
        cli("export", "log", tmp_path / "scores.csv")
        cli("show", "log", "--items", tmp_path / "items.jsonl")
        return read_jsonl(tmp_path / "items.jsonl"), done.err

    return importing


def test_every_column_may_be_a_path(imported):
    rows = [
        {
            "id": "one request",
            "prompt": "a template's name",
            "case": {"key": f"k{n}", "turns": [{"text": f"Q{n}?"}], "gold": f"A{n}"},
            "out": {"text": "A0", "grade": {"result": mark}},
        }
        for n, mark in enumerate(["PASS", "FAIL"])
    ]
    paths = {"id": "case.key", "prompt": "case.turns[0].text", "reference": "case.gold"}
    flags = [part for name, path in paths.items() for part in (f"--{name}-column", path)]
    items, _ = imported(rows, *flags, "--reply-column", "out.text", "--score", "out.grade.result")
    assert [[item[key] for key in ("id", "prompt", "reference", "score")] for item in items] == [
        ["k0", "Q0?", "A0", 1],
        ["k1", "Q1?", "A1", 0],
    ]


def test_marks_in_words_and_a_note_for_any_other_word(imported):
    marks = ["Correct Answer", "Incorrect Answer", "Refusal", "passed", False, "Partly"]
    rows = [
        {"question": f"Q{n}?", "gold_answer": 1, "model_answer": "one", "label": mark}
        for n, mark in enumerate(marks)
    ]
    items, said = imported(rows, "--score", "label")
    assert [item["score"] for item in items] == [1, 0, 0, 1, 0, None]
    assert "Partly" in said


@pytest.mark.parametrize(
    "flag", ["--prompt-column", "--id-column", "--reference-column", "--score"]
)
@pytest.mark.parametrize("name", ["nowhere", "meta.nowhere"])
def test_a_column_that_is_not_there_is_named(cli, tmp_path, flag, name):
    log = write_jsonl(tmp_path / "log.jsonl", [{"prompt": "Q", "reply": "A", "meta": {"a": 1}}])
    done = cli("import", log, flag, name)
    assert (done.status, name in done.err) == (2, True)
