import json
from urllib.parse import quote

import pytest
from hypothesis import given
from hypothesis import strategies as st

from llmdrift.redaction import MASK, redact, remember
from support.chat_client import ask
from support.chat_server import Response, completion, failure

KEY = "sk-test/0123456789+abcdef"


@pytest.mark.parametrize(
    ("text", "shown"),
    [
        ("at http://me:pass@h/v1 now", f"at http://{MASK}@h/v1 now"),
        ("https://token@h/v1", f"https://{MASK}@h/v1"),
        ("http://me:p@s/s@h", f"http://{MASK}@h"),
        ("'https://h/v1?key=abc&api-version=1'", f"'https://h/v1?key={MASK}&api-version=1'"),
        ("openai:m@http://h:80/v1", "openai:m@http://h:80/v1"),
        ("https://h/OWNER/REPO@main", "https://h/OWNER/REPO@main"),
        ("http://h:80/OWNER/REPO@main", "http://h:80/OWNER/REPO@main"),
    ],
)
def test_credentials_in_any_url_are_masked(text, shown):
    assert redact(text) == shown


def test_the_default_key_is_masked_before_any_model_is_opened(monkeypatch):
    monkeypatch.setenv("OPENAI_API_KEY", KEY)
    assert redact(f"bad {KEY}!") == f"bad {MASK}!"


@given(st.text(), st.text())
def test_a_key_is_masked_in_any_setting_and_spelling(before, after):
    remember(KEY)
    for spelling in (KEY, quote(KEY, safe=""), json.dumps(KEY).replace("/", "\\/")):
        assert "0123456789" not in redact(before + spelling + after)


@pytest.mark.parametrize(
    "response",
    [
        completion(f"I got {KEY}", model=KEY, fingerprint=KEY, reasoning=KEY),
        completion(None, refusal=KEY),
        failure(500, f"No use for {KEY}"),
        failure(400, f"Filtered {KEY}", code="content_filter"),
        Response(f"<html>{'x' * 152}{KEY}{'x' * 5000}".encode()),
    ],
)
def test_an_echoed_key_reaches_no_reply(server, monkeypatch, response):
    monkeypatch.setenv("OTHER_KEY", KEY)
    server.respond = lambda _: response
    kept = repr(ask(server, api_key_env="OTHER_KEY", retries=0))
    assert "sk-test" not in kept
    assert "[redacted" in kept


@pytest.mark.parametrize("placeholder", ["ollama", "no", "1234"])
def test_a_placeholder_key_does_not_alter_answers(server, monkeypatch, placeholder):
    monkeypatch.setenv("OPENAI_API_KEY", placeholder)
    server.respond = lambda _: f"The answer: {placeholder}"
    assert ask(server)[0].text == f"The answer: {placeholder}"
