import os
import socket
import subprocess
import sys
import time
from contextlib import suppress
from pathlib import Path

import pytest

from llmdrift.store import open_store

pytestmark = pytest.mark.local

MODEL = "HuggingFaceTB/SmolLM2-135M-Instruct"


@pytest.fixture
def url(tmp_path):
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    options = f"serve {MODEL} --host 127.0.0.1 --port {port} --device cpu --dtype float32"
    command = [Path(sys.executable).parent / "transformers", *options.split()]
    quiet = {"HF_HUB_DISABLE_UPDATE_CHECK": "1", "HF_HUB_DISABLE_TELEMETRY": "1"}
    log = tmp_path / "serve.log"
    with log.open("w") as stream:
        serving = subprocess.Popen(command, stdout=stream, stderr=stream, env=os.environ | quiet)
    try:
        give_up = time.monotonic() + 300
        while not listening(port):
            assert serving.poll() is None and time.monotonic() < give_up, log.read_text()
            time.sleep(0.2)
        yield f"http://127.0.0.1:{port}/v1"
    finally:
        serving.kill()
        serving.wait()


def listening(port):
    with suppress(OSError), socket.create_connection(("127.0.0.1", port), timeout=1):
        return True
    return False


def test_a_real_server_answers_a_study(cli, url, tmp_path):
    table = tmp_path / "capitals.csv"
    table.write_text("prompt\nWhat is the capital of France?\nTell me a long story.\n")
    options = "--temperature", 0, "--max-tokens", 12, "--concurrency", 1, "--json"
    done = cli("run", f"openai:{MODEL}@{url}", "--study", table, *options)
    assert done.status == 0, done.err
    with open_store() as store:
        (part,) = store.parts(done.json["run"])
        replies = {r.finish_reason: r for _, r in store.replies(part)}
    assert "Paris" in replies["stop"].text
    assert replies["length"].completion_tokens == 12
    assert MODEL in replies["stop"].model
