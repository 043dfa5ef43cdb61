"""A server, or the user's code, may repeat a sensitive prompt in an error."""

import json
import logging
import re
import traceback
from pathlib import Path

import pytest

import llmdrift
from llmdrift.models.http import policy
from support.chat_server import ChatServer, Response, failure
from support.functions import adds_one, as_model
from support.tables import write_jsonl

FAULTS = {
    **{
        status: lambda said, status=status: failure(status, said) for status in (400, 401, 404, 500)
    },
    "limit": lambda said: failure(429, said, headers={"Retry-After": "999"}),
    "filter": lambda said: failure(400, said, code="content_filter"),
    "page": lambda said: Response(said.encode()),
    "moved": lambda said: Response(status=302, headers={"Location": "/zqmarker"}),
}


@pytest.fixture(autouse=True)
def _quick_failures(monkeypatch, tmp_path, caplog):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(policy, "OUTAGE_SECONDS", 0)
    monkeypatch.setattr(policy, "LONGEST_WAIT", 0.001)
    caplog.set_level(logging.DEBUG)


def study(size=40, **declared):
    write_jsonl(Path("rows.jsonl"), ({"prompt": f"zqmarker {n}"} for n in range(size)))
    Path("s.yaml").write_text(json.dumps({"dataset": "rows.jsonl", "sensitive": True, **declared}))
    return "s.yaml"


def echoing(fault):
    return ChatServer(lambda body: FAULTS[fault](str(re.findall(r"zqmarker \d+", str(body)))))


@pytest.mark.parametrize(("fault", "size"), [(400, 40), (500, 40), *((f, 3) for f in FAULTS)])
def test_no_command_prints_it(cli, caplog, fault, size):
    with echoing(fault) as server:
        asked = server.spec(), "--study", study(size), "--retries", 0
        commands = [
            ("run", *asked, "--json"),
            ("compare", as_model(adds_one), *asked, "--markdown", "o.md", "--junit", "o.xml"),
            ("watch", *asked, "--html", "o.html"),
        ]
        printed = [cli(*command) for command in commands]
    assert len(server.calls) >= 3
    written = [path.read_text() for path in Path().glob("o.*")]
    assert "zqmarker" not in "".join([*(d.out + d.err for d in printed), *written, caplog.text])


@pytest.mark.parametrize("sensitive", [True, False])
@pytest.mark.parametrize("source", ["model", "judge", "judge of pairs", "reader"])
def test_no_exception_holds_it(source, sensitive):
    def reader(reply):
        raise ValueError(reply)

    with echoing(401) as server, pytest.raises(llmdrift.LlmdriftError) as raised:
        options = {
            "model": {},
            "judge": {"judge": server.spec(), "metric": "rubric"},
            "judge of pairs": {"judge": server.spec(), "metric": "preference"},
            "reader": {"reader": reader},
        }
        candidate = server.spec() if source == "model" else as_model(lambda prompt: f"{prompt}!")
        llmdrift.compare(
            as_model(lambda p: p), candidate, study(3, sensitive=sensitive), **options[source]
        )
    shown = "".join(traceback.format_exception(raised.value))
    assert ("zqmarker" in shown, source == "reader" or "HTTP 401" in shown) == (not sensitive, True)
