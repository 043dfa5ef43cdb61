"""No output replaces an input or another output, and one that fails does not stop the rest."""

import sys
from pathlib import Path

import pytest

from llmdrift.errors import MeasurementError

FILES = {
    "sheet.csv": "prompt,reference\n" + "".join(f"Question {n}?,yes\n" for n in range(12)),
    "replies.csv": "prompt,reply\n" + "".join(f"Question {n}?,no\n" for n in range(12)),
    "study.yaml": "dataset: sheet.csv\nreference: reference\nchecks: {s: {json_schema: s.json}}",
    "s.json": "{}",
    "guarded_bot.py": "from guarded_part import WORD\ndef say(prompt):\n    return WORD\n",
    "guarded_part.py": "WORD = 'yes'\n",
}
COMPARE = ("compare", "py:guarded_bot:say", "file:replies.csv", "--study", "study.yaml")


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(sys, "path", list(sys.path))
    monkeypatch.setattr(sys, "dont_write_bytecode", False)
    for name, text in FILES.items():
        Path(name).write_text(text)
    yield
    forget_modules()
    assert {name: Path(name).read_text() for name in FILES} == FILES


def forget_modules():
    for name in ("guarded_bot", "guarded_part"):
        sys.modules.pop(name, None)


@pytest.mark.parametrize(
    ("flag", "name"),
    [
        *(("--html", name) for name in FILES),
        ("--markdown", "sheet.csv"),
        ("--junit", "s.json"),
        ("--items", "sheet.csv"),
        ("--table", "sheet.csv"),
        ("--table", "replies.csv"),
    ],
)
def test_an_input_is_refused_before_anything_is_asked(cli, flag, name):
    done = cli(*COMPARE, flag, name)
    assert done.status == 2
    assert f"{flag} would overwrite {name}" in done.err
    assert cli("runs", "--json").json["runs"] == []


def test_links_cached_modules_runs_and_the_store_are_inputs_too(cli, tmp_path):
    assert cli("run", "py:guarded_bot:say", "--study", "study.yaml").status == 0
    assert cli("export", "latest", "base.jsonl").status == 0
    forget_modules()
    Path("link.svg").symlink_to("sheet.csv")
    Path("here").symlink_to(tmp_path)
    from llmdrift.files import home

    store = str(next(home().glob("*.sqlite")))
    for command in (
        (*COMPARE, "--html", "guarded_part.py"),
        (*COMPARE, "--plot", "link.svg"),
        (*COMPARE, "--html", store),
        ("compare", "run:base.jsonl", "file:replies.csv", "--html", "here/base.jsonl"),
        ("run", "file:replies.csv", "--study", "study.yaml", "--items", "here/sheet.csv"),
        (*COMPARE, "--markdown", "new.md", "--table", "here/new.md"),
    ):
        done = cli(*command)
        assert (done.status, "would overwrite" in done.err) == (2, True), command


def test_an_earlier_report_is_replaced(cli):
    Path("r.html").write_text("old")
    assert cli(*COMPARE, "--html", "r.html").status == 0
    assert "100.0% → 0.0%" in Path("r.html").read_text("utf-8")


def test_one_output_that_fails_does_not_stop_the_others(cli, monkeypatch):
    def full(path, rows):
        raise MeasurementError(f"Cannot write {path}: No space left on device.")

    monkeypatch.setattr("llmdrift.tables.write_rows", full)
    outputs = ("--items", "i.csv", "--html", "r.html", "--table", "t.csv", "--plot", "p.svg")
    done = cli(*COMPARE, *outputs)
    assert done.status == 3
    assert "Not written: i.csv, t.csv." in done.err
    assert Path("r.html").exists()
    assert Path("p.svg").exists()
    gated = cli(*COMPARE, *outputs, "--fail-on", "regression")
    assert (gated.status, "No space left" in gated.err) == (1, True)
