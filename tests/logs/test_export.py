import json
import os
import subprocess

import pytest

from llmdrift.answers.registry import READERS
from llmdrift.logs import allow_list
from llmdrift.scoring.registry import METRICS
from llmdrift.store import open_store
from llmdrift.studies.checks import Check
from support.chat_server import TOO_LONG, ChatServer, completion, prompt_of
from support.cli import COMMAND
from support.functions import as_model
from support.tables import read_jsonl, replies_file, sums_study, write_jsonl


def respond(body):
    number = int(prompt_of(body).split()[2])
    odd = [TOO_LONG, completion("=cut", "length"), "\ud800 \0 \x1b[31m \u2028 é\r\n"]
    return odd[number] if number < len(odd) else str(number + 1)


@pytest.fixture
def exported(cli, tmp_path):
    with ChatServer(respond) as server:
        options = ["--repeats", 2, "--temperature", 0.5, "--label", "prod", "--slice", "odd"]
        cli("run", server.spec(), "--study", sums_study(tmp_path, 20), *options)
    assert cli("export", "prod", tmp_path / "run.jsonl").status == 0
    return tmp_path / "run.jsonl"


def contents(run):
    with open_store() as store:
        record = store.find_run(run)
        [part] = store.parts(record.id)
        replies = dict(store.replies(part, with_sent=True))
    return record.model, record.created, record.facts, part.digest, part.settings, replies


@pytest.mark.parametrize("name", ["again.jsonl", "again.json"])
def test_a_run_comes_back_whole_in_another_store(cli, exported, tmp_path, monkeypatch, name):
    before = contents("prod")
    cli("export", "prod", "-o", tmp_path / name)
    monkeypatch.setenv("LLMDRIFT_HOME", str(tmp_path / "elsewhere"))
    assert cli("import", tmp_path / name).status == 0
    assert contents("prod") == before
    assert cli("export", "prod").out.encode() == exported.read_bytes()
    assert "cannot be resumed" in cli("run", "--resume", "prod").err


def test_an_export_is_a_baseline_that_never_stands_for_the_latest_run(cli, exported, tmp_path):
    exported.write_bytes(exported.read_bytes().replace(b"\n", b"\r\n"))  # a checkout on Windows
    cli("run", as_model(lambda prompt: "0"), "--study", sums_study(tmp_path, 20))
    for _ in range(2):
        done = cli("compare", f"run:{exported}", "run:latest", "--fail-on", "regression")
        assert (done.status, "differ in temperature" in done.out) == (1, True)
    with open_store() as store:
        assert [run.label for run in store.runs()] == [None, None, "prod"]


def test_an_export_serves_as_a_file_model(cli, exported, tmp_path):
    study = ["--study", sums_study(tmp_path, 20), "--repeats", 2, "--json"]
    [found] = cli("compare", f"file:{exported}", "run:prod", *study).json["studies"]
    assert (found["n"], found["delta"], found["mismatch"]) == (19, 0, 0)


@pytest.mark.parametrize("suffix", ["csv", "xlsx"])
def test_a_spreadsheet_export_imports_to_the_same_scores(cli, exported, tmp_path, suffix):
    cli("export", "prod", tmp_path / f"run.{suffix}")
    cli("import", tmp_path / f"run.{suffix}", "--label", "sheet")
    [before], [after] = (cli("show", run, "--json").json["studies"] for run in ("prod", "sheet"))
    assert (after["score"], after["outcomes"]) == (before["score"], before["outcomes"])


def edited(path, edit):
    lines = [json.loads(line) for line in path.read_bytes().splitlines()]
    edit(lines)
    return write_jsonl(path, lines)


@pytest.mark.parametrize(
    ("edit", "cause"),
    [
        (lambda lines: lines[0].update(llmdrift_export=99), "Upgrade llmdrift"),
        (lambda lines: lines[0].update(repeats=10**6), "out of range"),
        (lambda lines: lines[1]["runner"].update(reader=[]), "line 2: reader"),
        (lambda lines: lines.pop(), "cut short"),
        (lambda lines: lines.pop(2), "has no item"),
        (lambda lines: lines.insert(2, lines[2]), "two with one id"),
        (lambda lines: lines.insert(-1, lines[-2]), "stands twice"),
        (lambda lines: lines[-2].update(reply=5), "`reply` is missing, unknown or of the wrong"),
    ],
)
def test_a_damaged_export_is_refused_whole(cli, exported, edit, cause):
    done = cli("import", edited(exported, edit), "--label", "copy")
    assert (done.status, cause in done.err) == (2, True), done.err
    assert cli("show", "copy").status == 2


FUNCTION = "py:planted.py:read"


@pytest.mark.parametrize(
    "declared",
    [
        {"reader": FUNCTION},
        {"reader": {"name": "py", "function": "planted.py:read"}},
        {"paper": {"reader": FUNCTION}},
        {"prompts": {"": {"text": "{prompt}", "reader": FUNCTION}}},
        {"metric": {"name": "executability", "checker": FUNCTION}},
        {"reader": {"name": "mixed", "readers": {FUNCTION: {}}}},
        {"metric": FUNCTION},
        {"metric": {"name": "py", "target": "planted.py:read"}},
        {"metric": "evaluate:planted.py"},
        {"checks": {"mine": {"py": FUNCTION}}},
        {"checks": {"mine": {"metric": "evaluate:planted.py"}}},
        {"checks": {"mine": {"reader": FUNCTION}}},
    ],
)
def test_code_that_an_export_names_is_never_run(cli, tmp_path, monkeypatch, declared):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "planted.py").write_text("open('ran', 'w').close()\nread = lambda reply: reply")
    cli("run", replies_file(tmp_path / "r.jsonl", ["1", "0"]), "--study", sums_study(tmp_path, 2))
    cli("export", "latest", "run.jsonl")
    edited(tmp_path / "run.jsonl", lambda lines: lines[1]["runner"].update(declared))
    assert cli("import", "run.jsonl", "--label", "theirs").status == 0
    for command in (["show", "theirs"], ["compare", "run:run.jsonl", "run:theirs"]):
        done = cli(*command, "--scoring", "paper")
        assert (done.status, "not trusted to name code" in done.err) == (2, True)
    assert not (tmp_path / "ran").exists()
    if "reader" in declared:
        cli("show", "theirs", "--reader", FUNCTION, "--items", "items.jsonl")
        assert [row["score"] for row in read_jsonl(tmp_path / "items.jsonl")] == [1, 0]
        assert (tmp_path / "ran").exists()


def test_each_built_in_is_allowed_or_known_to_run_code():
    assert set(READERS.built_in()) - allow_list.READERS == {"py"}
    assert set(METRICS.built_in()) - set(allow_list.METRICS) == {"py", "evaluate"}
    assert set(Check.model_fields) - allow_list.CHECK_FIELDS == {"py", "reader", "metric"}


def test_plain_checks_come_through_an_export(cli, tmp_path):
    study = tmp_path / "s.yaml"
    study.write_text(f"dataset: {sums_study(tmp_path, 2)}\nchecks: {{short: {{max_words: 1}}}}\n")
    cli("run", replies_file(tmp_path / "r.jsonl", ["1", "It is 2"]), "--study", study)
    cli("export", "latest", exported := tmp_path / "run.jsonl")
    assert read_jsonl(exported)[0]["llmdrift_export"] == 2
    [found] = cli("compare", f"run:{exported}", "run:latest", "--json").json["studies"]
    assert {each["name"]: each["baseline"] for each in found["measures"]}["short"] == 0.5


@pytest.mark.parametrize("encoding", ["ascii", "cp1252"])
def test_stdout_gets_the_same_bytes_under_any_locale(cli, tmp_path, encoding):
    cli("run", replies_file(tmp_path / "r.jsonl", ["é", "三"]), "--study", sums_study(tmp_path, 2))
    cli("export", "latest", tmp_path / "run.jsonl")
    env = {**os.environ, "LC_ALL": "C", "PYTHONIOENCODING": encoding}
    printed = subprocess.run([*COMMAND, "export", "latest"], env=env, capture_output=True).stdout
    assert printed == (tmp_path / "run.jsonl").read_bytes()
    assert "三".encode() in printed
