import subprocess
import sys

import pytest

from docs.make_reference import contexts
from llmdrift.cli.help import topics

MOST_FLAGS_UNDER_A_HEADING = 18


@pytest.mark.parametrize("context", list(contexts()), ids=lambda context: context.command_path)
def test_flags_come_in_short_groups_and_are_described(context):
    for topic, rows in topics(context.command, context).items():
        assert len(rows) <= MOST_FLAGS_UNDER_A_HEADING, topic
        assert [flag for flag, text in rows if "<" in flag or not text] == []


@pytest.mark.parametrize(
    "usage",
    [
        "compare BASELINE CANDIDATE... [OPTIONS]",
        "export RUN [FILE] [OPTIONS]",
        "detect [FILE...] [OPTIONS]",
    ],
)
def test_the_usage_line_reads_as_it_is_typed(cli, usage):
    assert cli(usage.split()[0], "--help").out.splitlines()[0] == f"Usage: llmdrift {usage}"


def test_subcommands_are_grouped_too(cli):
    assert "\nHosted models:\n" in cli("evobench", "add", "--help").out


@pytest.mark.parametrize("command", ["compare", "run"])
def test_help_does_not_import_the_engine(command):
    python = [sys.executable, "-X", "importtime", "-m", "llmdrift"]
    done = subprocess.run([*python, command, "--help"], capture_output=True, text=True, check=True)
    imported = {line.rpartition("|")[2].strip() for line in done.stderr.splitlines()}
    assert "llmdrift.options" in imported
    assert not imported & {"numpy", "llmdrift.studies"}
