"""Where a hosted judge is asked, and with which key. `provider` stands in for OpenAI's server."""

import pytest

from llmdrift.models.backends.openai import ChatCompletions
from support.chat_server import STALL, ChatServer, failure
from support.tables import replies_file, sums_study


def respond(body):
    return "Verdict: CORRECT" if body["model"] == "j" else "1"


@pytest.fixture
def own():
    with ChatServer(respond) as server:
        yield server


@pytest.fixture(autouse=True)
def provider(monkeypatch):
    with ChatServer(respond) as server:
        monkeypatch.setattr(ChatCompletions, "default_url", server.url)
        monkeypatch.setenv("OPENAI_API_KEY", "key-of-the-provider")
        monkeypatch.setenv("OWN_KEY", "key-of-the-own-server")
        yield server


@pytest.fixture
def run(cli, tmp_path):
    study = "--study", sums_study(tmp_path, 3), "--reader", "judge"
    return lambda *arguments, command="run": cli(command, *arguments, *study, "--json")


def keys_of_the_judge(server):
    calls = (call for call in server.calls if call.body["model"] == "j")
    return {call.headers["Authorization"].removeprefix("Bearer key-of-the-") for call in calls}


@pytest.mark.parametrize("command", ["run", "watch"])
@pytest.mark.parametrize("model", ["openai:m", "responses:m", "file"])
def test_the_judge_takes_the_base_url_with_its_key_and_headers(
    run, own, provider, tmp_path, command, model
):
    model = replies_file(tmp_path / "replies.jsonl", "123") if model == "file" else model
    flags = "--base-url", own.url, "--api-key-env", "OWN_KEY", "--header", "X-Team: a"
    assert run(model, "--judge", "openai:j", *flags, command=command).status == 0
    assert (keys_of_the_judge(own), provider.calls) == ({"own-server"}, [])
    assert own.calls[-1].headers["X-Team"] == "a"


@pytest.mark.parametrize("names_the_provider", [True, False])
def test_a_judge_elsewhere_gets_no_key_or_header_of_the_models(
    run, own, provider, names_the_provider
):
    given = ("openai:m", provider.spec("j")) if names_the_provider else ("anthropic:m", "openai:j")
    flags = "--base-url", own.url, "--api-key-env", "OWN_KEY", "--header", "X-Team: a"
    done = run(given[0], "--judge", given[1], *flags)
    assert (keys_of_the_judge(own), keys_of_the_judge(provider)) == (set(), {"provider"})
    assert "X-Team" not in provider.calls[0].headers
    assert f"openai:j at {provider.url}" in done.err


def test_replies_of_another_server_never_reach_the_provider_unasked(cli, run, own, provider):
    private = cli("run", own.spec("m"), "--study", "primes-fresh", "--limit", 2, "--json")
    judged = f"run:{run('openai:m', '--judge', 'openai:j').json['run']}"
    provider.calls.clear()
    refused = [
        run(own.spec("m"), "--judge", "openai:j"),
        run(judged, own.spec("m"), command="compare"),
        run(judged, "openai:m", "--base-url", own.url, command="compare"),
        cli("show", private.json["run"], "--reader", "judge", "--judge", "openai:j"),
    ]
    assert ([done.status for done in refused], provider.calls) == ([2] * 4, [])
    assert f"--judge openai:j@{own.url}" in " ".join(refused[0].err.split())


def test_a_run_that_was_sent_to_the_provider_on_purpose_is_shown_again(cli, run, own, provider):
    done = run(own.spec("m"), "--judge", provider.spec("j"))
    assert cli("show", done.json["run"], "--json").json["studies"][0]["score"] == 1


def test_a_stored_run_keeps_its_judges_server_and_gives_its_key_to_no_other(
    cli, run, own, provider
):
    flags = "--base-url", own.url, "--api-key-env", "OWN_KEY", "--max-requests", 4
    assert run("openai:m", "--judge", "openai:j", *flags).status == 3
    assert cli("run", "--resume", "latest").status == 0
    assert (len(own.calls), keys_of_the_judge(own), provider.calls) == (6, {"own-server"}, [])
    assert cli("show", "latest", "--judge", provider.spec("j")).status == 0
    assert keys_of_the_judge(provider) == {"provider"}


@pytest.mark.parametrize("fault", [STALL, failure(500)])
def test_the_judge_takes_the_timeout_and_retries(run, own, tmp_path, fault):
    own.respond = lambda body: fault
    model = replies_file(tmp_path / "replies.jsonl", "123")
    done = run(model, "--judge", own.spec("j"), "--timeout", 0.2, "--retries", 0)
    assert done.json["studies"][0]["outcomes"]["error"] == 3
    assert len(own.calls) <= 5  # two with the schema
