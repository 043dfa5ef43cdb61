from base64 import b64encode

import pytest

from llmdrift.errors import MeasurementError, UsageError
from llmdrift.models import open_model
from llmdrift.models.backends.openai import CHAT
from llmdrift.models.http.endpoint import find_endpoint
from llmdrift.options import ModelOptions
from support.chat_client import ask, requests, session
from support.chat_server import ChatServer, Response

KEY = "sk-test-0123456789abcdef"
URL = "http://127.0.0.1:8000/v1"


@pytest.mark.parametrize(
    ("given", "stored"),
    [
        ("gpt-4o", "gpt-4o"),
        (f"llama3.2:1b@{URL}/", f"llama3.2:1b@{URL}"),
        (f"org/name@main@{URL}", f"org/name@main@{URL}"),
        (f"@cf/meta/llama@{URL}", f"@cf/meta/llama@{URL}"),
        ("claude@20240620", "claude@20240620"),
        (f"m@{URL}/chat/completions", f"m@{URL}"),
        (f"m@http://me:{KEY}@127.0.0.1:8000/v1", f"m@{URL}"),
        (f"m@{URL}?key={KEY}&api-version=2024-10-21", f"m@{URL}?api-version=2024-10-21"),
    ],
)
def test_the_spec_is_free_of_credentials_and_opens_the_same_model(given, stored):
    assert open_model(f"openai:{given}").spec == f"openai:{stored}"
    assert open_model(f"openai:{stored}").spec == f"openai:{stored}"


def test_the_models_own_url_beats_the_option_which_beats_the_environment(monkeypatch):
    monkeypatch.setenv("OPENAI_BASE_URL", f"{URL}/env")
    option = ModelOptions(base_url=f"{URL}/option")
    assert open_model("openai:m").spec.endswith("/env")
    assert open_model("openai:m", option).spec.endswith("/option")
    assert open_model(f"openai:m@{URL}/own", option).spec.endswith("/own")


@pytest.mark.parametrize(
    "target",
    [
        "m@localhost:11434/v1",
        f"m@me:{KEY}@127.0.0.1:8000/v1",
        "m@ftp://127.0.0.1/v1",
        "m@http://",
        "m@http://[::1/v1",
        f"m@http://me:a/{KEY}@127.0.0.1/v1",
        f"m@http://me:12/{KEY}@127.0.0.1/v1",
        f"m@http://me:12#{KEY}@127.0.0.1/v1",
        f"@{URL}",
        f"http://me:{KEY}@127.0.0.1/v1",
    ],
)
def test_a_bad_address_is_refused_without_being_repeated(target):
    with pytest.raises(UsageError) as refused:
        open_model(f"openai:{target}")
    assert KEY not in str(refused.value)


def test_a_custom_server_needs_no_key(server):
    ask(server)
    assert "Authorization" not in server.calls[0].headers


def test_openai_itself_needs_a_key():
    with pytest.raises(UsageError, match="set OPENAI_API_KEY"):
        find_endpoint(CHAT, "gpt-4o", ModelOptions()).headers()


def test_a_named_variable_beats_the_default_one(server, monkeypatch):
    monkeypatch.setenv("OPENAI_API_KEY", f"{KEY}\n")
    monkeypatch.setenv("OTHER_KEY", "other-key-123")
    ask(server)
    ask(server, api_key_env="OTHER_KEY")
    sent = [call.headers["Authorization"] for call in server.calls]
    assert sent == [f"Bearer {KEY}", "Bearer other-key-123"]


def test_a_named_variable_must_be_set_and_a_key_in_its_place_is_not_shown():
    with pytest.raises(UsageError, match="NO_SUCH_KEY is not set"):
        open_model(f"openai:m@{URL}", ModelOptions(api_key_env="NO_SUCH_KEY"))
    with pytest.raises(UsageError) as refused:
        open_model(f"openai:m@{URL}", ModelOptions(api_key_env=KEY))
    assert KEY not in str(refused.value)


def test_a_key_that_cannot_be_a_header_is_refused(monkeypatch):
    monkeypatch.setenv("OPENAI_API_KEY", "sk-one\nsk-two")
    with pytest.raises(UsageError, match="Copy the key again"):
        open_model(f"openai:m@{URL}")


def test_azure_gets_its_header_and_its_query(server, monkeypatch):
    monkeypatch.setenv("OPENAI_API_KEY", KEY)
    with session(f"{server.spec()}/deployments/d?api-version=2024-10-21") as asking:
        asking.replies(requests(1))
    assert server.calls[0].path == "/v1/deployments/d/chat/completions?api-version=2024-10-21"
    assert server.calls[0].headers["api-key"] == KEY


def test_credentials_in_the_url_reach_the_server(server):
    with session(server.spec().replace("://", "://me:p%40ss@") + f"?key={KEY}") as asking:
        asking.replies(requests(1))
    assert server.calls[0].headers["Authorization"] == f"Basic {b64encode(b'me:p@ss').decode()}"
    assert server.calls[0].path.endswith(f"/chat/completions?key={KEY}")


def test_a_redirect_is_named_and_not_followed(server, monkeypatch):
    monkeypatch.setenv("OPENAI_API_KEY", KEY)
    with ChatServer() as elsewhere:
        moved = {"Location": f"{elsewhere.url}/chat/completions"}
        server.respond = lambda _: Response(status=307, headers=moved)
        with pytest.raises(MeasurementError, match=f"moved to {elsewhere.url}"):
            ask(server)
    assert not elsewhere.calls


def test_the_proxy_of_the_environment_is_used_unless_the_host_is_exempt(server, monkeypatch):
    with ChatServer(lambda _: "by proxy") as proxy:
        monkeypatch.setenv("http_proxy", proxy.url.removesuffix("/v1"))
        monkeypatch.setenv("no_proxy", "")
        assert ask(server)[0].text == "by proxy"
        monkeypatch.setenv("no_proxy", "127.0.0.1")
        assert ask(server)[0].text == "q0"
