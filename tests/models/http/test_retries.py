import time
from dataclasses import replace
from email.utils import formatdate

import pytest

from llmdrift.errors import MeasurementError
from llmdrift.models.backends.openai import CHAT
from llmdrift.models.http import Fault, Kind, deadline, dispatch, policy, transport
from llmdrift.models.http.endpoint import find_endpoint
from llmdrift.models.http.throttle import Throttle
from llmdrift.options import ModelOptions
from support.chat_client import ask, echo, in_turn, requests, session
from support.chat_server import (
    BAD_KEY,
    PASSING_FAULTS,
    QUOTA,
    STALL,
    TOO_LONG,
    Response,
    completion,
    failure,
    prompt_of,
    rate_limit,
)

FAULTS = {**PASSING_FAULTS, "broken off": completion("Ye", "error")}


@pytest.mark.parametrize("name", FAULTS)
def test_a_passing_fault_is_retried_and_a_lasting_one_is_an_error(server, name):
    server.respond = in_turn(FAULTS[name], "Yes", FAULTS[name])
    passed, lasted = ask(server)[0], ask(server, retries=2)[0]
    assert (passed.text, passed.error) == ("Yes", None)
    assert lasted.error
    assert (lasted.text, lasted.sent) == ("", server.bodies[-1])
    assert len(server.calls) == 2 + 3


def test_the_default_number_of_retries_is_bounded(server):
    server.respond = lambda _: failure(500)
    assert "HTTP 500" in ask(server)[0].error
    assert len(server.calls) == policy.DEFAULT_RETRIES + 1


@pytest.mark.parametrize(
    "response",
    [
        TOO_LONG,
        Response(b"<html>Too large</html>", 413),
        failure(500, "the request exceeds the available context size"),
        failure(429, "Request too large for gpt-4o on tokens per min."),
        failure(400, "'max_tokens' is too large: the maximum context length is only 8."),
    ],
)
def test_an_over_long_prompt_is_an_error_at_once_however_many_there_are(server, response):
    server.respond = lambda _: response
    assert all(reply.error for reply in ask(server, 40, {"max_tokens": 9}))
    assert len(server.calls) == 40


@pytest.mark.parametrize(
    "slow",
    [STALL, completion("late").after(60), Response(b" ", ending="endless", delay=0.01)],
    ids=["in the body", "before the headers", "dripping"],
)
def test_a_stall_runs_out_of_time(server, slow):
    server.respond = lambda _: slow
    assert "No reply within" in ask(server, timeout=0.1, retries=0)[0].error


def test_without_a_timeout_the_limit_follows_the_other_replies(server, monkeypatch):
    monkeypatch.setattr(deadline, "SHORTEST_SECONDS", 0.2)
    server.respond = in_turn(STALL, "Yes")
    assert [reply.text for reply in ask(server, 2)] == ["Yes", "Yes"]


def test_the_limit_grows_for_a_slow_model_and_for_a_long_reply():
    limits = deadline.Deadlines(None)
    assert limits.allowed(stalls=0) == 600
    limits.observe(0.5)
    assert [limits.allowed(stalls) for stalls in (0, 1, 9)] == [30, 60, 600]
    limits.observe(10)
    assert limits.allowed(stalls=0) == 200


def test_an_endless_body_is_cut_off(server, monkeypatch):
    monkeypatch.setattr(transport, "MOST_BYTES", 1 << 20)
    server.respond = lambda _: Response(b" " * 65536, ending="endless")
    assert ask(server)[0].error == "The response is over 1 MB."


@pytest.mark.parametrize(
    ("response", "advice"),
    [
        (QUOTA, "quota is used up"),
        (replace(QUOTA, status=200), "quota is used up"),
        (failure(402, "Payment required."), "quota is used up"),
        (BAD_KEY, "Check the key in OPENAI_API_KEY"),
        (Response([{"error": {"message": "API key not valid."}}], 400), "Check the key"),
        (failure(404, "The model does not exist."), "does not serve 'test-model'"),
        (failure(400, "Invalid model name."), "does not serve 'test-model'"),
        (rate_limit(86400), "asks to wait 86,400 s"),
        (rate_limit(formatdate(time.time() + 86400, usegmt=True)), "asks to wait"),
    ],
)
def test_a_hopeless_fault_stops_at_once(server, response, advice):
    server.respond = lambda _: response
    with pytest.raises(MeasurementError, match=advice):
        ask(server, 100, concurrency=4)
    assert len(server.calls) <= 4


def test_a_quota_that_renews_in_a_moment_is_a_rate_limit(server):
    brief = failure(429, "You exceeded your current quota. Please retry in 1s.")
    server.respond = in_turn(brief, "Yes")
    assert ask(server)[0].text == "Yes"


def test_replies_in_flight_outlive_the_quota_but_a_stalled_one_is_not_awaited(server, monkeypatch):
    monkeypatch.setattr(dispatch, "GRACE_SECONDS", 1)
    responses = {"q0": completion("paid for").after(0.2), "q1": STALL, "q2": QUOTA}
    server.respond = lambda body: responses[prompt_of(body)]
    delivered = []
    with session(server.spec(), concurrency=3) as asking:
        with pytest.raises(MeasurementError, match="quota"):
            asking.ask(requests(9), lambda _, reply: delivered.append(reply.text))
        assert delivered == ["paid for"]
        server.respond = echo
        assert [reply.text for reply in asking.replies(requests(9))][-1] == "q8"


def test_a_dead_server_stops_the_run(server):
    with session(server.spec()) as asking:
        asking.replies(requests(1))
        server.stop()
        with pytest.raises(MeasurementError, match="cannot be reached"):
            asking.replies(requests(100))


def test_a_brief_404_from_a_server_that_has_answered_is_retried(server):
    server.respond = in_turn("Yes", failure(404), "No")
    assert [reply.text for reply in ask(server, 2, concurrency=1)] == ["Yes", "No"]


@pytest.mark.parametrize(
    ("response", "advice"),
    [
        (failure(503), "fails every request"),
        (failure(400, "Unrecognized request argument: topp"), "rejects every request"),
        (rate_limit(), "keeps limiting the rate"),
    ],
)
def test_a_server_that_never_answers_is_not_asked_every_item(server, monkeypatch, response, advice):
    monkeypatch.setattr(policy, "OUTAGE_SECONDS", 0)
    server.respond = lambda _: response
    with pytest.raises(MeasurementError, match=advice):
        ask(server, 2000, retries=3)
    assert len({prompt_of(body) for body in server.bodies}) < 200


def test_prompts_that_fail_among_replies_are_retried_briefly_and_an_outage_is_not(monkeypatch):
    monkeypatch.setattr(policy, "FIRST_WAIT", 3)
    monkeypatch.setattr(policy, "LONGEST_WAIT", 3)
    rules = policy.Policy(find_endpoint(CHAT, "m", ModelOptions()), Throttle(16), None)
    fault, failing = Fault(Kind.TRANSIENT, "HTTP 500"), [policy.Tries() for _ in range(10)]
    for tries in failing:
        rules.wait_after(fault, tries)
        rules.succeeded()
    assert max(rules.wait_after(fault, tries) for tries in failing) < 0.2
    assert min([rules.wait_after(fault, policy.Tries()) for _ in range(16)][3:]) > 2


def test_an_outage_is_seen_across_small_calls(server, monkeypatch):
    monkeypatch.setattr(policy, "OUTAGE_SECONDS", 0)
    server.respond = in_turn("Yes", failure(503))
    with session(server.spec(), retries=0) as asking:
        for _ in range(4):
            asking.replies(requests(8))
        with pytest.raises(MeasurementError, match="fails every request"):
            asking.replies(requests(8))


def test_failing_requests_hold_up_no_others(server, monkeypatch):
    monkeypatch.setattr(policy, "FIRST_WAIT", 0.5)
    monkeypatch.setattr(policy, "LONGEST_WAIT", 0.5)
    server.respond = lambda body: failure(500) if prompt_of(body) == "q0" else "Yes"
    ask(server, 2, concurrency=1, retries=1)
    assert [prompt_of(body) for body in server.bodies] == ["q0", "q1", "q0"]


def test_a_failure_to_deliver_ends_the_call(server):
    delivered = []

    def deliver(request, _):
        delivered.append(request)
        raise OSError("disk full")

    with session(server.spec(), concurrency=4) as asking, pytest.raises(OSError, match="disk full"):
        asking.ask(requests(100), deliver)
    assert len(delivered) == 1
    assert len(server.calls) <= 4


def test_requests_are_taken_only_as_slots_come_free(server):
    delivered = []

    def lazily():
        for taken, request in enumerate(requests(30), 1):
            assert taken - len(delivered) <= 4
            yield request

    with session(server.spec(), concurrency=4) as asking:
        asking.ask(lazily(), lambda request, _: delivered.append(request.item_id))
    assert sorted(map(int, delivered)) == list(range(30))
