"""Keys in headers, extra fields and the environment reach the server, and nothing else."""

import json
import os

import pytest

from llmdrift.errors import UsageError
from llmdrift.options import ModelOptions
from llmdrift.options.credentials import revealed
from llmdrift.records import Reply, ToolCall
from support.chat_client import ask
from support.chat_server import failure
from support.functions import as_model
from support.parity import answer, write_study

KEY = "zq7-Secret-0123456789"


@pytest.fixture
def run(cli, home, tmp_path):
    """Runs a command, and checks that the key is neither shown nor stored."""

    def checked(command, *arguments):
        study = write_study(tmp_path, 4) if "--resume" not in arguments else ()
        done = cli(command, *arguments, *study)
        stored = b"".join(path.read_bytes() for path in home.rglob("*") if path.is_file())
        assert KEY not in done.out + done.err + stored.decode(errors="replace")
        return done

    return checked


def test_headers_are_sent_and_replace_or_remove_ours(server, monkeypatch):
    monkeypatch.setenv("ANTHROPIC_API_KEY", KEY)
    header = "Anthropic-Version: 2030-01-01", "X-Api-Key:", "X-Note: a: b"
    ask(server, scheme="anthropic", header=header)
    headers = server.calls[0].headers
    assert (headers.getall("anthropic-version"), headers["x-note"]) == (["2030-01-01"], "a: b")
    assert "x-api-key" not in headers


@pytest.mark.parametrize("line", [KEY, f"A: {KEY}\nB: c", f": {KEY}", f"A b: {KEY}", f"A: é{KEY}"])
def test_a_malformed_header_is_refused_without_being_repeated(run, server, line):
    done = run("run", server.spec(), "--header", line)
    assert (done.status, "Name: value" in done.err) == (2, True)


@pytest.mark.parametrize("name", ["Authorization", "Helicone-Auth", "X-Gateway"])
def test_a_secret_header_must_be_given_again_to_resume(run, server, name):
    server.respond = lambda _: failure(500, f"No use for {KEY}") if len(server.calls) < 3 else KEY
    given = "--header", f"{name}: Bearer {KEY}", "--header", "anthropic-beta: new-thing-2030-01-01"
    run("run", server.spec(), *given, "--retries", 0)
    forgotten = run("run", "--resume", "latest")
    assert (forgotten.status, name in forgotten.err, len(server.calls)) == (2, True, 4)
    assert run("run", "--resume", "latest", *given).status == 0
    assert [call.headers[name] for call in server.calls] == [f"Bearer {KEY}"] * 6


@pytest.mark.parametrize("value", ["${GATEWAY}", "$GATEWAY", KEY])
def test_a_header_from_a_variable_is_found_again(run, server, monkeypatch, value):
    monkeypatch.setenv("GATEWAY", KEY)
    given = "--header", f"X-Key: {value}", "--header", "X-Team: search"
    run("run", server.spec(), *given, "--max-requests", 2)
    assert run("run", "--resume", "latest").status == 0
    seen = [(call.headers["X-Key"], call.headers["X-Team"]) for call in server.calls]
    assert seen == [(KEY, "search")] * 4


@pytest.mark.parametrize(
    "extra",
    [
        {"extra_headers": {"Authorization": f"Bearer {KEY}"}},
        {"headers": {"X-Gateway": KEY}},
        {"sources": [{"authentication": {"type": "api_key", "key": KEY}}]},
        {"api_base": f"https://me:{KEY}@example.com"},
    ],
)
def test_a_credential_in_an_extra_field_is_sent_and_not_kept(run, server, extra):
    seen, server.respond = [], answer
    function = as_model(lambda prompt, extra: seen.append(extra) or str(extra))
    given = "--extra", json.dumps(extra)
    assert run("run", function, *given).status == 0
    assert run("run", "--resume", "latest", *given).status == 0
    assert run("compare", server.spec(), server.spec(), "--baseline-extra", given[1]).status == 0
    assert seen == [extra] * 4
    assert sum(extra.items() <= body.items() for body in server.bodies) == 4


def test_settings_that_only_sound_like_keys_are_left_alone():
    extra = {"prompt_cache_key": "team-2030-01-01", "eos_token": "<|end|>", "stop": ["$END"]}
    assert json.loads(json.dumps(ModelOptions(extra=extra).extra)) == extra


def test_a_variable_that_is_not_set_is_named():
    with pytest.raises(UsageError, match="NO_SUCH_KEY is not set"):
        revealed(ModelOptions(header={"X-Key": "${NO_SUCH_KEY}"}).header)


def test_a_credential_in_a_study_is_refused(cli, server, tmp_path):
    (tmp_path / "rows.csv").write_text("prompt\nHi\n")
    generation = {"extra": {"extra_headers": {"X-Api-Key": KEY}}}
    (path := tmp_path / "s.yaml").write_text(
        json.dumps({"data": "rows.csv", "generation": generation})
    )
    done = cli("run", server.spec(), "--study", path)
    assert (done.status, "credential" in done.err, KEY in done.err) == (2, True, False)


def raises(key):
    raise PermissionError(f"The key {key} was refused")


@pytest.mark.parametrize(
    "variable",
    ["MISTRAL_API_KEY", "AWS_SECRET_ACCESS_KEY", "GITHUB_TOKEN", "DB_PASSWORD", "MY_KEY"],
)
@pytest.mark.parametrize(
    "leak",
    [
        raises,
        lambda key: f"Yes, with {key}",
        lambda key: Reply("Yes", sent={"auth": key}, extra={"a": [OSError(key)]}, model=key),
        lambda key: Reply(error=key, tool_calls=(ToolCall("c", "f", json.dumps({"k": key})),)),
    ],
)
def test_a_function_leaks_no_key_that_it_loads_into_the_environment(
    run, monkeypatch, variable, leak
):
    def model(prompt):
        monkeypatch.setenv(variable, KEY)
        return leak(os.environ[variable])

    assert run("run", as_model(model), "--json").json["studies"]


def test_a_key_of_a_usual_shape_is_masked_in_an_exception_wherever_it_came_from(run):
    assert run("run", as_model(lambda _: raises(f"sk-proj-{KEY}"))).status == 3


def test_a_key_given_in_place_of_its_variables_name_is_not_stored(run):
    assert run("run", as_model(lambda _: "Yes"), "--api-key-env", KEY).status == 0


def test_ordinary_variables_do_not_alter_replies(server, monkeypatch):
    values = {"SORT_KEY": "created_at", "EOS_TOKEN": "<|endoftext|>", "TOKEN_LIMIT": "limit-2048"}
    for name, value in values.items():
        monkeypatch.setenv(name, value)
    text = " ".join(values.values())
    server.respond = lambda _: failure(500) if len(server.calls) < 2 else text
    assert ask(server)[0].text == text
