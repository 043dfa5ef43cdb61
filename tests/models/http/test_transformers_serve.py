import sys
from pathlib import Path

import pytest

from llmdrift.store import open_store
from support.serving import serving

pytestmark = pytest.mark.local

MODEL = "HuggingFaceTB/SmolLM2-135M-Instruct"


@pytest.fixture
def url(tmp_path):
    options = f"serve {MODEL} --device cpu --dtype float32".split()
    with serving([Path(sys.executable).parent / "transformers", *options], tmp_path / "log") as url:
        yield url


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
