"""How servers that people run themselves go wrong: queues, short contexts, private certificates."""

import ssl
import subprocess
import time

import pytest

from llmdrift.errors import MeasurementError
from llmdrift.models.decoding import decoding_warning
from llmdrift.models.http.throttle import Throttle
from llmdrift.records import Request, Settings
from support.chat_client import ask, requests, session
from support.chat_server import ChatServer, Response, completion


@pytest.mark.parametrize("loading", [0, 0.6])
def test_a_server_that_works_on_one_request_at_a_time_gets_fewer(server, loading):
    free_at = [time.monotonic() + loading]

    def in_a_queue(_):  # it also works on requests that were given up
        free_at[0] = max(free_at[0], time.monotonic()) + 0.04
        return completion("Yes").after(free_at[0] - time.monotonic())

    server.respond = in_a_queue
    assert {reply.text for reply in ask(server, 40, timeout=0.4)} == {"Yes"}
    assert len(server.calls) < 40 + 60


def test_a_request_that_others_overtook_costs_no_concurrency_and_a_cut_is_won_back():
    throttle = Throttle(16)
    throttle._taken = 16
    overtaken = throttle.place()
    for _ in range(40):
        throttle.accepted()
    throttle.stalled(overtaken)
    assert throttle.limit == 16
    queued = throttle.place()
    throttle.accepted()
    throttle.stalled(queued)
    assert throttle.limit == 1
    for _ in range(150):
        throttle.had_time_to_spare()
        throttle.accepted()
    assert throttle.limit == 16


def test_a_server_that_is_silent_however_little_it_is_sent_gets_everything_again():
    throttle, limits = Throttle(16), []
    for _ in range(14):
        throttle._taken = throttle.limit
        throttle.stalled(throttle.place())
        limits.append(throttle.limit)
    assert limits == [8, 4, 2, *[1] * 8, 16, 16, 16]


def counting(tokens):
    usage = {"prompt_tokens": tokens, "completion_tokens": 1}
    return lambda _: Response(completion("Yes").body | {"usage": usage})


def test_a_prompt_that_the_server_truncates_is_warned_of(cli, server, tmp_path):
    server.respond = counting(4096)
    (table := tmp_path / "long.csv").write_text("prompt\nHi\n" + "One more line of it. " * 2000)
    done = cli("run", server.spec(), "--study", table, "--json")
    (warning,) = [each for each in done.json["studies"][0]["warnings"] if "prompt tokens" in each]
    assert "1 of 2" in warning
    assert "prompt tokens" in " ".join(cli("compare", "run:latest", "run:latest").out.split())


@pytest.mark.parametrize(
    ("prompt", "tokens"),
    [("=" * 8000, 60), (("x = 1\n" + " " * 40) * 200, 600), ("The cat sat on it. " * 500, 2500)],
    ids=["a rule", "indented code", "prose"],
)
def test_text_that_makes_few_tokens_is_not_taken_for_truncated(server, prompt, tokens):
    server.respond = counting(tokens)
    with session(server.spec()) as asking:
        (reply,) = asking.replies([Request(({"role": "user", "content": prompt},), Settings())])
    assert reply.extra is None


@pytest.fixture(scope="module")
def certificate(tmp_path_factory):
    pem = tmp_path_factory.mktemp("tls") / "both.pem"
    options = "-x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -days 2 -subj /CN=test"
    names = "-addext", "subjectAltName=IP:127.0.0.1"
    command = ["openssl", "req", *options.split(), *names, "-keyout", pem, "-out", pem]
    subprocess.run(command, check=True, capture_output=True)
    return pem


@pytest.fixture
def secure(certificate, monkeypatch):
    for name in ("SSL_CERT_FILE", "SSL_CERT_DIR"):
        monkeypatch.delenv(name, raising=False)
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    context.load_cert_chain(certificate)
    with ChatServer(tls=context) as server:
        yield server


@pytest.mark.parametrize("batch", [False, True])
def test_an_untrusted_certificate_is_named_as_one(secure, batch):
    problem = r"certificate could not be verified: self.signed.*SSL_CERT_FILE"
    with (
        session(secure.spec(), batch=batch) as asking,
        pytest.raises(MeasurementError, match=problem),
    ):
        asking.replies(requests(3))
    assert not secure.calls


def test_a_private_certificate_is_trusted_once_it_is_named(secure, certificate, monkeypatch):
    monkeypatch.setenv("SSL_CERT_FILE", str(certificate))
    assert ask(secure)[0].text == "Yes"


def test_a_webhook_trusts_the_same_certificates(secure, certificate, monkeypatch):
    from llmdrift.monitor.webhook import Webhook

    webhook = Webhook(f"{secure.spec().partition('@')[2]}/nowhere")
    assert "certificate could not be verified" in webhook.send("Hello", {})
    monkeypatch.setenv("SSL_CERT_FILE", str(certificate))
    assert "certificate" not in (webhook.send("Hello", {}) or "")


def test_greedy_against_sampling_is_warned_of_until_a_temperature_is_set():
    unset, local, hosted = {"temperature": None}, "hf:org/model", "anthropic:m"
    assert "baseline is greedy" in decoding_warning((local, unset), (hosted, unset))
    assert "candidate is greedy" in decoding_warning((hosted, unset), (local, unset))
    assert not decoding_warning((local, {"temperature": 0}), (hosted, {"temperature": 0}))
    for other in ("openai:m", "py:app:ask", "imported-model"):
        assert not decoding_warning((hosted, unset), (other, unset))
