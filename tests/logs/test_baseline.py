import re

import pytest

import llmdrift
from support.functions import Counted, adds_one, number_in
from support.tables import read_jsonl, replies_file, sums_study, write_jsonl


@pytest.fixture
def study(tmp_path):
    return sums_study(tmp_path, 20)


@pytest.fixture
def out(tmp_path):
    return tmp_path / "baseline.jsonl"


@pytest.fixture
def model():
    return Counted()


@pytest.fixture
def record(cli, model, study, out):
    def run(*flags, spec=model.spec):
        model.asked.clear()
        return cli("baseline", spec, "--study", study, "--out", out, *flags)

    return run


def test_only_new_and_edited_rows_are_asked(cli, record, model, study, out, monkeypatch, tmp_path):
    record()
    rows = read_jsonl(study)[1:]
    rows[0]["prompt"], rows[1]["id"] = "What is 1 + 1, then?", "renamed"
    added = [
        {"id": "new", "prompt": "What is 50 + 1?", "reference": "51"},
        rows[5] | {"id": "copy"},
    ]
    write_jsonl(study, [*added, *rows])
    monkeypatch.setenv("LLMDRIFT_HOME", str(tmp_path / "another machine"))
    assert record("--dry-run", "--json").json["requests"] == 3 * 8 and not model.asked
    assert record().status == 0
    assert sorted(map(number_in, model.asked)) == [1] * 8 + [6] * 8 + [50] * 8
    assert sum("reply" in line for line in read_jsonl(out)) == 21 * 8
    compared = cli("compare", f"run:{out}", model.spec, "--study", study, "--json").json
    assert (compared["studies"][0]["n"], compared["studies"][0]["baseline"]) == (21, 1)
    written = out.read_bytes()
    assert (record().status, model.asked, out.read_bytes()) == (0, [], written)


@pytest.mark.parametrize(
    "flags", [["--system", "Be brief."], ["--temperature", 1], ["--template", "Say: {prompt}"]]
)
def test_other_settings_are_no_top_up(record, model, flags):
    record("--repeats", 3)
    assert (record(*flags).status, len(model.asked)) == (0, 3 * 20)
    assert (record(*flags).status, model.asked) == (0, [])


def test_any_edited_cell_counts_for_a_function_that_takes_the_row(study, out):
    def model(row):
        return row["reference"]

    llmdrift.baseline(model, study, out, repeats=2)
    first, *others = read_jsonl(study)
    write_jsonl(study, [first | {"odd": 7}, *others])
    assert llmdrift.baseline(model, study, out).spent["requests"] == 2


def test_another_model_is_no_top_up(record):
    record("--repeats", 2)
    record(spec=(other := Counted()).spec)
    assert len(other.asked) == 2 * 20


def test_a_failure_keeps_the_old_file_and_resumes(record, model, study, out):
    record()
    written = out.read_bytes()
    sums_study(study.parent, 25)
    model.function = lambda prompt: llmdrift.Reply(error="overloaded")
    assert (record().status, out.read_bytes()) == (3, written)
    model.function = adds_one
    capped = record("--max-requests", 15)
    assert (capped.status, out.read_bytes()) == (3, written)
    assert record("--resume", re.search(r"--resume (\S+)", capped.err)[1]).status == 0
    assert (len(model.asked), sum("reply" in line for line in read_jsonl(out))) == (25, 25 * 8)


def test_it_replaces_nothing_else(cli, record, model, study, out):
    out.write_text('{"prompt": "mine"}\n')
    assert (record().status, out.read_text()) == (2, '{"prompt": "mine"}\n')
    assert cli("baseline", model.spec, "--study", study, "--out", study).status == 2
    out.unlink()
    record()
    other = sums_study(study.parent, 5, "other")
    assert cli("baseline", model.spec, "--study", other, "--out", out).status == 2


def test_one_replayed_reply_is_recorded_once(record, out, tmp_path):
    record(spec=replies_file(tmp_path / "old.jsonl", [str(n + 1) for n in range(20)]))
    assert sum("reply" in line for line in read_jsonl(out)) == 20
