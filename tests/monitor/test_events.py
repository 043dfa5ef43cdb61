"""Outages and errors reach the timeline and the webhook, in each service's own form."""

import json
from dataclasses import replace

import pytest

import llmdrift
from llmdrift.errors import MeasurementError
from llmdrift.monitor import Snapshot
from llmdrift.monitor.webhook import Webhook, is_due
from support.chat_server import BAD_KEY, QUOTA, ChatServer, failure, prompt_of
from support.functions import Counted, adds_one, number_in
from support.tables import sums_study


@pytest.mark.parametrize(
    ("response", "said"),
    [
        (failure(404, "The model `m` does not exist", code="model_not_found"), "been retired"),
        (BAD_KEY, "refused the key"),
        (QUOTA, "quota"),
        (lambda body: failure(400, f"Bad: {prompt_of(body)}"), "(HTTP 400)"),
    ],
)
def test_an_outage_is_an_event_that_quotes_nothing(watch, server, hook, tmp_path, response, said):
    flags = ("--webhook", hook.url, "--html", tmp_path / "t.html", "--json")
    watch(*flags)
    healthy = server.respond
    server.respond = response if callable(response) else lambda _: response
    failed = [watch(*flags) for _ in range(2)][-1]
    assert (failed.status, failed.json["look"], failed.json["events"]) == (3, 3, ["outage"])
    [message] = hook.received
    for shown in (json.dumps(message), (tmp_path / "t.html").read_text()):
        assert said in shown
        assert "127.0.0.1" not in shown
        assert "What is" not in shown
    server.respond = healthy
    assert watch(*flags).json["status"] == "steady"
    assert "answers again" in hook.received[1]["text"]


def test_a_server_that_is_gone_is_an_event_and_raises_in_python(hook, tmp_path):
    study = sums_study(tmp_path, 4)
    with ChatServer(lambda body: adds_one(prompt_of(body))) as server:
        llmdrift.watch(spec := server.spec(), study, webhook=hook.url)
    with pytest.raises(MeasurementError, match="cannot be reached") as raised:
        llmdrift.watch(spec, study, webhook=hook.url, retries=1)
    assert [each.status for each in raised.value.timeline.looks] == ["baseline", "invalid"]
    assert "cannot be reached" in hook.received[0]["text"]


def test_rising_errors_are_said_at_each_look_and_sent_once(cli, hook, tmp_path):
    model = Counted()
    command = ("watch", model.spec, "--study", sums_study(tmp_path, 100), "--webhook", hook.url)
    cli(*command)
    model.function = lambda prompt: adds_one(prompt) if number_in(prompt) >= 8 else str(1 / 0)
    for _ in range(3):
        assert "8 of 100 requests failed (ZeroDivisionError)" in cli(*command).out
    assert len(hook.received) == 1
    assert [cli(*command, *gate).status for gate in ((), ("--fail-on", "regression"))] == [0, 1]
    assert cli(*command, "--accept", "--fail-on", "regression").status == 0
    assert cli(*command, "--json").json["notices"] == []


def test_what_lasts_is_sent_again_each_day():
    first = Snapshot("a", "2025-01-01T06:00:09+00:00", "invalid", [], {}, (), ["Down."], ["outage"])
    later = ("2025-01-01T12:00:00+00:00", "2025-01-02T06:00:01+00:00")
    assert [is_due(replace(first, created=t), first, first.created) for t in later] == [False, True]


@pytest.mark.parametrize(
    ("path", "keys"),
    [
        ("/services/T0/B0/x", {"text", "model"}),
        ("/api/webhooks/1/x?wait=true", {"content", "allowed_mentions"}),
        ("/api/webhooks/1/x/slack", {"text", "model"}),
        ("/workflows/ab/triggers/manual/paths/invoke?sig=x", {"type", "attachments"}),
        ("/mine", {"text", "model", "content", "allowed_mentions", "type", "attachments"}),
    ],
)
def test_each_service_gets_its_own_form(hook, path, keys):
    url = f"http://127.0.0.1:{hook.server_port}{path}"
    assert Webhook(url).send("m: <!here> [a](b) fell\n" + "x" * 3000, {"model": "m"}) is None
    [body] = hook.received
    assert body.keys() == keys
    if "text" in keys:
        assert body["text"].startswith("m: &lt;!here&gt;")
    if "content" in keys:
        assert (len(body["content"]), body["allowed_mentions"]) == (2000, {"parse": []})
    if "attachments" in keys:
        [attachment] = body["attachments"]
        assert attachment["contentType"] == "application/vnd.microsoft.card.adaptive"
        assert attachment["content"]["body"][0]["text"] == "m: <!here> [a] (b) fell"
