"""What `llmdrift init` writes runs as it is written."""

import shlex
from pathlib import Path

import pytest
import yaml


@pytest.fixture
def started(cli, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    return cli("init")


def workflow_command():
    job = yaml.safe_load(Path(".github/workflows/llmdrift.yml").read_text())["jobs"]["gate"]
    [line] = [step["run"] for step in job["steps"] if step.get("run", "").startswith("llmdrift")]
    return shlex.split(line.replace("$MODEL", job["env"]["MODEL"]))[1:]


def test_the_command_that_it_suggests_fails_the_gate(cli, started):
    line = next(line for line in started.out.splitlines() if "llmdrift compare" in line)
    done = cli(*shlex.split(line)[1:])
    assert (done.status, "tickets: regressed" in done.out) == (1, True)
    assert Path("report.html").exists()


def test_the_workflow_passes_until_the_system_prompt_breaks(cli, started, monkeypatch, tmp_path):
    monkeypatch.setenv("LLMDRIFT_HOME", str(tmp_path / "runner"))
    assert cli(*workflow_command()).status == 0
    study = Path("evals/study.yaml")
    study.write_text(study.read_text().replace("shipping, ", ""))
    assert cli(*workflow_command()).status == 1


def test_it_replaces_nothing(cli, started):
    Path("evals/prompts.csv").write_text("mine")
    assert cli("init").status == 2
    assert Path("evals/prompts.csv").read_text() == "mine"
