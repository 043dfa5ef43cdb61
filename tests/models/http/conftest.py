import pytest

from llmdrift import redaction
from llmdrift.models.http import policy
from support.chat_client import echo
from support.chat_server import ChatServer


@pytest.fixture
def server():
    with ChatServer(echo) as running:
        yield running


@pytest.fixture(autouse=True)
def _short_waits(monkeypatch):
    monkeypatch.setattr(policy, "FIRST_WAIT", 0.001)
    monkeypatch.setattr(policy, "LONGEST_WAIT", 0.005)
    monkeypatch.setattr(policy, "LONGEST_PAUSE", 0.02)


@pytest.fixture(autouse=True)
def _no_known_keys(monkeypatch):
    monkeypatch.setattr(redaction, "_keys", [])
    monkeypatch.setattr(redaction, "_names", {})
    monkeypatch.setattr(redaction, "_variables_seen", 0)
    monkeypatch.setattr(redaction, "_words", set())
