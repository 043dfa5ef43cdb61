"""What reaches stdout and files, in a pipe or a narrow terminal."""

import os
import subprocess

import pytest

from llmdrift.document import Document, Row, Section, Table
from llmdrift.document.terminal import as_text
from support.cli import COMMAND
from support.functions import adds_one, as_model
from support.tables import replies_file, sums_study


@pytest.fixture
def study(tmp_path):
    return sums_study(tmp_path, 4)


@pytest.mark.parametrize("flags", [[], ["--json"]])
def test_a_closed_pipe_is_no_tripped_gate_and_costs_no_report(study, tmp_path, flags):
    model, report = replies_file(tmp_path / "replies.jsonl", "1234"), tmp_path / "report.md"
    reading, writing = os.pipe()
    os.close(reading)
    command = [*COMMAND, "compare", model, model, "--study", study, "--markdown", report, *flags]
    done = subprocess.run(command, stdout=writing, stderr=subprocess.PIPE, text=True, check=False)
    os.close(writing)
    assert done.returncode == 141
    assert "Broken" not in done.stderr
    assert report.exists()


def loud(prompt):
    print("debugging")
    return adds_one(prompt)


@pytest.mark.parametrize("command", [["run"], ["watch"], ["compare", as_model(loud)]])
def test_a_function_that_prints_leaves_the_json_whole(cli, study, command):
    done = cli(*command, as_model(loud), "--study", study, "--json")
    assert done.json["studies"][0]["n"] == 4
    assert "debugging" in done.err


def test_items_never_overwrite_the_study(cli, study):
    before = study.read_text()
    done = cli("run", as_model(adds_one), "--study", study, "--items", study)
    assert (done.status, study.read_text()) == (2, before)


@pytest.mark.parametrize("width", [20, 40, 60, 80])
def test_a_narrow_terminal_cuts_no_figure(width):
    row = ("a-rather-long-name", "inconsistency", "1,000", "100.0%", "98.1-100.0")
    table = Table(("Study", "Measure", "n", "Score", "Interval"), [Row(row)], [0, 2, 3, 4])
    printed = as_text(Document("", [Section("", [table])]), width)
    assert {row[0], *row[2:]} <= set(printed.split())
