import json
import random
from collections import Counter

import pytest

from llmdrift.models.http import deadline, policy
from support.chat_server import (
    PASSING_FAULTS,
    QUOTA,
    STALL,
    TOO_LONG,
    ChatServer,
    completion,
    failure,
)
from support.parity import answer, number_of, resume_hint, stored_replies, write_study


@pytest.mark.parametrize(
    ("scheme", "size"), [("openai", 2000), ("anthropic", 400), ("responses", 400), ("gemini", 400)]
)
def test_thirty_percent_of_transient_faults_change_no_score(
    cli, server, tmp_path, monkeypatch, scheme, size
):
    monkeypatch.setattr(policy, "LONGEST_WAIT", 0.2)
    monkeypatch.setattr(deadline, "SHORTEST_SECONDS", 0.5)
    monkeypatch.setattr(deadline, "LONGEST_SECONDS", 1)
    study, items = write_study(tmp_path, size), tmp_path / "items.jsonl"
    faults, tries = [*PASSING_FAULTS.values(), STALL], Counter()

    def unreliable(body):
        number = number_of(body)
        tries[number] += 1
        chance = random.Random(f"{number} {tries[number]}")
        return chance.choice(faults) if chance.random() < 0.3 else answer(body)

    def measure():
        done = cli("run", server.spec(scheme=scheme), *study, "--json", "--items", items)
        assert done.status == 0, done.err
        rows = map(json.loads, items.read_text().splitlines())
        (scores,) = done.json["studies"]
        scores["measures"] = [each for each in scores["measures"] if each["name"] != "seconds"]
        return [scores], [(row["id"], row["reply"], row["score"]) for row in rows]

    clean = measure()
    server.respond = unreliable
    assert measure() == clean
    assert (clean[0][0]["n"], clean[0][0]["score"]) == (size, 0.8)
    assert 0.25 < 1 - size / tries.total() < 0.35


def test_each_lasting_fault_gets_its_outcome_and_errors_are_no_scores(cli, server, tmp_path):
    odd_ones = [
        completion(None, "content_filter"),
        failure(400, "The response was filtered.", code="content_filter"),
        completion(None, refusal="Not this one."),
        completion("<think>Yes, it could be", "length"),
        completion(None, "length"),
        completion("<think>Yes, it could be"),
        TOO_LONG,
        completion(None),
        failure(500),
    ]
    server.respond = lambda body: dict(enumerate(odd_ones)).get(number_of(body)) or answer(body)
    done = cli("run", server.spec(), *write_study(tmp_path, 100), "--retries", 1, "--json")
    (study,) = done.json["studies"]
    outcomes = study["outcomes"]
    assert (outcomes["ok"], outcomes["refused"], outcomes["error"]) == (91, 3, 3)
    assert outcomes["truncated"] >= 2
    assert (study["n"], study["score"]) == (97, 73 / 97)

    server.respond = answer
    server.calls.clear()
    assert cli("run", "--resume", done.json["run"]).status == 0
    assert sorted(map(number_of, server.bodies)) == [6, 7, 8]


def test_prompts_that_always_fail_leave_a_score_on_the_rest(cli, server, tmp_path, monkeypatch):
    monkeypatch.setattr(policy, "OUTAGE_SECONDS", 0)
    monkeypatch.setattr(policy, "LONGEST_WAIT", 0.05)
    server.respond = lambda body: failure(500) if number_of(body) >= 460 else answer(body)
    for arguments in ((server.spec(), *write_study(tmp_path, 500)), ("--resume", "latest")):
        done = cli("run", *arguments, "--json")
        assert done.status == 0, done.err
        (study,) = done.json["studies"]
        assert (study["n"], study["score"], study["outcomes"]["error"]) == (460, 0.8, 40)


def test_an_outage_on_one_side_is_invalid_and_no_regression(cli, server, tmp_path):
    with ChatServer(lambda body: answer(body) if number_of(body) % 2 else failure(503)) as flaky:
        sides = server.spec(), flaky.spec()
        options = "--retries", 0, "--fail-on", "regression", "--json"
        done = cli("compare", *sides, *write_study(tmp_path, 60), *options)
    (study,) = done.json["studies"]
    assert (done.status, study["verdict"], study["regressed"]) == (3, "invalid", 0)


def test_an_exhausted_quota_stops_with_the_command_that_resumes(cli, server, tmp_path):
    server.respond = lambda body: QUOTA if len(server.calls) > 50 else answer(body)
    arguments = "run", server.spec(), *write_study(tmp_path, 200), "--concurrency", 8
    stopped = cli(*arguments)
    assert (stopped.status, stopped.out) == (3, "")
    assert "quota" in stopped.err
    assert len(stored_replies()) == 50
    assert len(server.calls) <= 50 + 8

    server.respond = answer
    server.calls.clear()
    resumed = cli(*arguments, *resume_hint(stopped.err), "--json")
    assert (resumed.json["studies"][0]["score"], len(server.calls)) == (0.8, 150)


def test_a_comparison_warns_when_only_one_side_had_to_adapt(cli, server, tmp_path):
    rejection = failure(400, "Unsupported value: 'temperature' does not support 0.")
    with ChatServer(lambda body: rejection if "temperature" in body else answer(body)) as strict:
        study = *write_study(tmp_path, 10), "--temperature", 0
        unlike = cli("compare", server.spec(), strict.spec(), *study)
        alike = cli("compare", strict.spec(), strict.spec(), *study)
    assert "temperature left out" in " ".join(unlike.out.split())
    assert "temperature left out" not in " ".join(alike.out.split())


def test_each_side_has_its_own_server_key_and_system_prompt(cli, server, tmp_path, monkeypatch):
    monkeypatch.setenv("OLD_KEY", "old-key-123")
    monkeypatch.setenv("NEW_KEY", "new-key-456")
    with ChatServer(answer) as other:
        sides = {"baseline": (server, "OLD_KEY"), "candidate": (other, "NEW_KEY")}
        flags = [
            f"--{side}-{name}={value}"
            for side, (host, key) in sides.items()
            for name, value in {"base-url": host.url, "api-key-env": key, "system": side}.items()
        ]
        done = cli("compare", "openai:a", "openai:b", *write_study(tmp_path, 5), *flags)
    assert done.status == 0, done.err

    def seen(host):
        return {
            (call.body["model"], call.headers["Authorization"], call.body["messages"][0]["content"])
            for call in host.calls
        }

    assert seen(server) == {("a", "Bearer old-key-123", "baseline")}
    assert seen(other) == {("b", "Bearer new-key-456", "candidate")}
