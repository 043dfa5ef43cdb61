"""A reply is read once, and a hosted model's while its other replies are awaited."""

import pytest

from llmdrift.answers import Reader
from support.chat_server import ChatServer, prompt_of
from support.functions import adds_one
from support.tables import replies_file, sums_study


@pytest.fixture
def on_read(monkeypatch):
    """Takes a function, which then gets each reply that a reader is given."""

    def listen(function):
        def read_reply(self, reply, *args, **kwargs):
            function(reply)
            return real(self, reply, *args, **kwargs)

        real = Reader.read_reply
        monkeypatch.setattr(Reader, "read_reply", read_reply)

    return listen


def test_equal_replies_are_read_once_and_keep_their_own_time(cli, tmp_path, on_read):
    before = [{"reply": f"It is {n + 1}", "seconds": 1} for n in range(4)]
    after = [{**row, "seconds": 3} for row in before]
    after[2]["reply"] = "It is 9"
    after[3]["finish_reason"] = "content_filter"
    sides = (replies_file(tmp_path / f"{n}.jsonl", rows) for n, rows in enumerate((before, after)))
    read = []
    on_read(lambda reply: read.append(reply.text))
    done = cli("compare", *sides, "--study", sums_study(tmp_path, 4), "--json")
    assert read[:5] == ["It is 1", "It is 2", "It is 3", "It is 4", "It is 9"]
    assert read.count("It is 1") == 1
    [study] = done.json["studies"]
    [seconds] = (measure for measure in study["measures"] if measure["name"] == "seconds")
    assert (study["baseline"], study["candidate"]) == (1, 0.5)
    assert (seconds["baseline"], seconds["candidate"]) == (1, 3)


def test_a_hosted_models_replies_are_read_as_they_come(cli, tmp_path, on_read):
    with ChatServer(lambda body: adds_one(prompt_of(body))) as server:
        asked_by_then = []
        on_read(lambda reply: asked_by_then.append(len(server.calls)))
        study = sums_study(tmp_path, 5)
        done = cli("run", server.spec(), "--study", study, "--concurrency", 1, "--json")
    assert (asked_by_then, done.json["studies"][0]["score"]) == ([1, 2, 3, 4, 5], 1)
