import json
import socket
import subprocess
import sys

import pytest

import llmdrift

# Notes each batch that this process measures, and then runs the command line.
SCRIPT = """
import os
from llmdrift.cli import main
from llmdrift.models.local.causal import CausalModel

states = CausalModel.states

def noted(self, layout):
    with open(f"rank-{os.environ['RANK']}", "a") as log:
        print(layout.tokens.tobytes().hex(), file=log)
    return states(self, layout)

CausalModel.states = noted
main()
"""


@pytest.mark.local
def test_two_processes_share_the_batches_and_print_one_result(own_family, scorer, tmp_path):
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]
    (tmp_path / "noted.py").write_text(SCRIPT)
    launch = [
        sys.executable,
        "-m",
        "accelerate.commands.launch",
        "--multi_gpu",
        "--num_processes=2",
    ]
    launch += ["--main_process_ip=127.0.0.1", f"--main_process_port={port}", "noted.py"]
    flags = ["--family", own_family, "--scorer", scorer, "--device", "cpu", "--batch-tokens", "200"]
    done = subprocess.run(
        [*launch, "detect", *flags, "--json"],
        cwd=tmp_path,
        capture_output=True,
        text=True,
        timeout=240,
    )
    assert done.returncode == 0, done.stderr
    first, second = (set((tmp_path / f"rank-{rank}").read_text().split()) for rank in (0, 1))
    assert not first & second and 0 <= len(first) - len(second) <= 1
    alone = llmdrift.detect(own_family, scorer=scorer, device="cpu", max_tokens=299)
    assert json.loads(done.stdout)["cells"] == alone.cells
