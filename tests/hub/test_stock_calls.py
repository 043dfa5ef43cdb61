"""Each stock call on each exported metric, in a process that has only the stock libraries."""

import json
import os
import subprocess
import sys
from pathlib import Path

import pytest

from llmdrift.hub.bundle import metric_folders
from support.cli import invoke


@pytest.fixture(scope="module")
def found(tmp_path_factory):
    folder = tmp_path_factory.mktemp("calls")
    assert invoke("hub", "export", folder, "--only", "metrics").status == 0
    offline = {"HF_HUB_OFFLINE": "1", "HF_EVALUATE_OFFLINE": "1", "HF_HOME": str(folder / "cache")}
    command = [sys.executable, Path(__file__).with_name("stock_calls.py"), folder / "found"]
    done = subprocess.run(
        command, cwd=folder, env=os.environ | offline, capture_output=True, timeout=600
    )
    assert done.returncode == 0, done.stderr.decode()[-4000:]
    return json.loads((folder / "found").read_text())


@pytest.mark.parametrize("name", metric_folders())
def test_every_call_gives_what_compute_gives(found, name):
    calls = found["metrics"][name]
    if name == "executability":  # every call gets as far as the sandbox, which is llmdrift's
        assert "pip install ." in calls["compute"]
    else:
        assert isinstance(calls["compute"], dict)
    assert len(calls) == 16
    assert calls == dict.fromkeys(calls, calls["compute"])


def test_a_trainers_integer_labels(found):
    assert found["special"]["trainer"]["exact_match"] == 0.75
    assert found["special"]["trainer auroc"]["auroc"] == pytest.approx(2 / 3)


def test_the_config_name_is_the_rule(found):
    assert found["special"]["config"]["tau"] == 0.25
    assert "Unknown rule 'negated'" in found["special"]["bad config"]


def test_two_metrics_combine_and_an_optional_input_is_passed_on(found):
    both = found["special"]["two"]
    assert (both["exact_match"], both["verdicts"]) == (0.5, ["answered", "refused"])
    assert found["special"]["optional"]["verdicts"] == ["answered"]
