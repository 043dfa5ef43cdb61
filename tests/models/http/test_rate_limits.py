import random
import time

import pytest

from llmdrift.models.http.throttle import Throttle
from support.chat_client import ask, requests, session
from support.chat_server import completion, rate_limit

SLOW = completion("Yes").after(0.03)


def test_concurrency_is_reached_and_never_exceeded(server):
    server.respond = lambda _: SLOW.after(0.2)
    ask(server, 20, concurrency=8)
    assert max(call.in_flight for call in server.calls) == 8


@pytest.mark.parametrize("retry_after", [None, 0.02])
def test_concurrency_falls_to_what_the_server_takes_and_recovers(server, retry_after):
    server.respond = lambda _: rate_limit(retry_after) if server.in_flight > 4 else SLOW
    with session(server.spec(), concurrency=32) as asking:
        assert {reply.text for reply in asking.replies(requests(150))} == {"Yes"}
        assert len(server.calls) < 2 * 150
        server.calls.clear()
        server.respond = lambda _: SLOW.after(0.1)
        asking.replies(requests(250))
    assert max(call.in_flight for call in server.calls) == 32


def test_every_request_waits_out_a_closed_window(server):
    opens = []

    def respond(_):
        opens[:] = opens or [time.monotonic() + 0.5]
        left = opens[0] - time.monotonic()
        return rate_limit(left) if left > 0 else "Yes"

    server.respond = respond
    assert {reply.text for reply in ask(server, 100, concurrency=8, retries=1)} == {"Yes"}
    assert len(server.calls) - 100 <= 8 + 3


def test_scattered_429s_do_not_bring_concurrency_down():
    throttle, chance = Throttle(16), random.Random(0)
    limits = []
    for _ in range(2000):
        throttle._taken = throttle.limit
        throttle.refused() if chance.random() < 0.2 else throttle.accepted()
        limits.append(throttle.limit)
    assert 12 <= min(limits) < 16
