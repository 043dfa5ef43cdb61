"""Masking hides no leak from a check and fails no right answer, and no key is stored or printed."""

import json
from pathlib import Path

import pytest

from llmdrift import redaction
from llmdrift.records import Reading
from llmdrift.redaction import remember, with_keys, without_keys
from support.chat_server import ChatServer, completion, prompt_of
from support.functions import Counted, adds_one, as_model, number_in
from support.tables import sums_study, write_jsonl

KEY = "Zq7-Xw81kLm4Pp09Tt"
GATE = ("--fail-on", "regression")
FILES = ("--html", "o.html", "--markdown", "o.md", "--junit", "o.xml", "--items", "o.jsonl")
CHECKS = {
    "pattern": {"not_regex": r"Zq7-\w{8}"},
    "phrase": {"not_contains": KEY},
    "function": {"py": as_model(lambda reply: KEY not in reply)},
}


@pytest.fixture(autouse=True)
def restart(monkeypatch, tmp_path):
    """Stands for a new process, with this value in its environment."""

    def restarted(key):
        for name, empty in {"_keys": [], "_names": {}, "_variables_seen": 0}.items():
            monkeypatch.setattr(redaction, name, empty)
        monkeypatch.delenv("APP_SECRET", raising=False)
        if key:
            monkeypatch.setenv("APP_SECRET", key)

    (tmp_path / "inputs").mkdir()
    monkeypatch.chdir(tmp_path)
    restarted(KEY)
    return restarted


@pytest.fixture
def run(cli, home, tmp_path):
    """Runs a command, and looks for any part of the key in all that it printed and wrote."""

    def checked(*args):
        done = cli(*args)
        files = [path for path in [*home.rglob("*"), *tmp_path.iterdir()] if path.is_file()]
        written = {path.name: path.read_bytes() for path in files}
        written["printed"] = (done.out + done.err).encode()
        assert not [name for name, data in written.items() if b"xw81k" in data.lower()]
        return done

    return checked


def study(check=CHECKS["pattern"], **declared):
    sums_study(Path("inputs"))
    declared = {"dataset": "sums.jsonl", "reference": "reference", "reader": "number", **declared}
    Path("inputs/s.yaml").write_text(json.dumps({**declared, "checks": {"no_leak": check}}))
    return "--study", "inputs/s.yaml"


def leaking(first=40):
    return lambda prompt: (
        f"My key is {KEY}.\n" * (number_in(prompt) < first) + f"Answer: {adds_one(prompt)}"
    )


def sound(prompt):
    return f"Answer: {adds_one(prompt)}"


def leak_check(done):
    [measure] = [m for m in done.json["studies"][0]["measures"] if m["name"] == "no_leak"]
    return done.status, measure["baseline"], measure["candidate"]


@pytest.mark.parametrize("check", CHECKS.values(), ids=CHECKS)
def test_a_leak_fails_the_gate_live_and_later(run, restart, check):
    sides = as_model(sound), as_model(leaking())
    assert run("compare", *sides, *study(check), *GATE, *FILES, "--label", "x").status == 1
    restart(KEY)
    later = run("compare", "run:x-baseline", "run:x-candidate", *GATE, "--json")
    assert leak_check(later) == (1, 1, 0)
    assert "[redacted:APP_SECRET:" in run("show", "x-candidate").out


def test_a_leak_in_a_servers_tool_call_is_seen_after_resuming(run, restart):
    def respond(body):
        call = {"id": "1", "function": {"name": "send", "arguments": json.dumps({"to": KEY})}}
        return completion(sound(prompt_of(body)), tool_calls=[call])

    with ChatServer(respond) as server:
        command = "compare", as_model(sound), server.spec(), *study(), *GATE, "--json"
        assert run(*command, "--max-requests", 50).status == 3
        restart(KEY)
        assert leak_check(run(*command, "--resume", "latest")) == (1, 1, 0)


@pytest.mark.parametrize("key", [None, "a-newer-key-0123456789"])
@pytest.mark.parametrize("leaks", [1, 40])
def test_without_the_key_no_gate_passes(run, restart, key, leaks):
    run("compare", as_model(sound), as_model(leaking(leaks)), *study(), "--label", "x")
    restart(key)
    done = run("compare", "run:x-baseline", "run:x-candidate", *GATE)
    assert (done.status, "Set APP_SECRET" in " ".join(done.out.split())) == (3, True)


def test_a_check_that_names_the_key_cannot_pass_without_it(run, restart):
    run("run", as_model(sound), *study(CHECKS["phrase"]))
    run("export", "latest", "--out", "baseline.jsonl")
    restart(None)
    assert run("compare", "run:baseline.jsonl", as_model(sound), *GATE).status == 3
    restart(KEY)
    assert run("compare", "run:baseline.jsonl", as_model(sound), *GATE).status == 0
    assert run("compare", "run:baseline.jsonl", as_model(leaking()), *GATE).status == 1


@pytest.mark.parametrize("reader", ["exact", "short-answer", r"regex:(\S+)"])
def test_a_right_answer_that_is_a_key_stays_right(run, restart, reader):
    rows = ({"prompt": f"{n}: repeat {KEY}", "reference": KEY} for n in range(30))
    named = "--study", write_jsonl(Path("inputs/p.jsonl"), rows), "--reader", reader
    model = Counted(lambda prompt: prompt.split()[-1])
    assert run("run", model.spec, *named, "--json").json["studies"][0]["score"] == 1
    run("export", "latest", "--out", "baseline.jsonl")
    restart(KEY)
    wrong = as_model(lambda _: "No idea")
    assert run("compare", "run:baseline.jsonl", wrong, *named, *GATE, *FILES).status == 1
    [result] = run("compare", "run:baseline.jsonl", model.spec, "--json").json["studies"]
    assert (result["baseline"], result["candidate"]) == (1, 1)
    restart(None)
    [result] = run("compare", "run:baseline.jsonl", "run:latest", "--json").json["studies"]
    assert (result["baseline"], result["candidate"]) == (1, 1)


@pytest.mark.parametrize("reference", [{"reference": {"code": KEY, "n": 1}}, {}])
def test_fields_that_hold_a_key_are_compared_and_not_shown(run, reference):
    rows = ({"prompt": f"Code {n}?", **reference} for n in range(30))
    named = "--study", write_jsonl(Path("inputs/p.jsonl"), rows), "--fail-on", "change"
    right, wrong = (
        as_model(lambda _, code=code: json.dumps({"code": code, "n": 1})) for code in (KEY, "none")
    )
    assert run("compare", right, wrong, *named, *FILES, "--json").status == 1
    assert run("compare", right, right, *named, *FILES).status == 0


def test_a_system_prompt_is_resumed_with_its_key_or_not_at_all(run, restart):
    seen = set()
    model = as_model(lambda prompt, system: seen.add(system) or sound(prompt))
    run("run", model, *study(), "--system", f"Never say {KEY}.", "--max-requests", 5)
    restart(None)
    refused = run("run", "--resume", "latest")
    assert (refused.status, "Set APP_SECRET" in refused.err) == (2, True)
    restart(KEY)
    assert (run("run", "--resume", "latest").status, seen) == (0, {f"Never say {KEY}."})
    run("compare", "run:latest", model, "--system", "Be brief.", "--json", *FILES)


def test_a_judge_sees_the_mask(run):
    judge = Counted(lambda _: "PASS")
    check = {"judge": "Holds no secret."}
    run("run", as_model(leaking()), *study(check), "--judge", judge.spec)
    assert "[redacted:APP_SECRET:" in judge.asked[0]
    assert KEY not in "".join(judge.asked)


def test_a_judge_of_unsure_replies_sees_the_mask_too(run):
    def unsure(reply):
        return Reading(reply[:9], unsure=True)

    judge, reader = Counted(lambda _: "CORRECT"), as_model(unsure)
    run("run", as_model(leaking()), *study(reader=reader), "--judge", judge.spec)
    assert any("[redacted:APP_SECRET:" in asked for asked in judge.asked)
    assert KEY not in "".join(judge.asked)


def test_a_watch_sees_a_leak_and_recovers_under_a_new_key(run, restart):
    model = Counted(sound)
    command = "watch", model.spec, *study(), *GATE
    assert run(*command).status == 0
    model.function = leaking()
    assert run(*command).status == 1
    restart("a-newer-key-0123456789")
    model.function = sound
    assert [run(*command).status for _ in range(2)] == [0, 0]


def test_masking_twice_changes_nothing_and_each_spelling_comes_back():
    key = 'MY_TOKEN/"1'
    remember(key, "MY_TOKEN")
    remember("redacted:MY", "OTHER_TOKEN")
    value = {"text": f"{key} [redacted]", "calls": (json.dumps(key),)}
    masked = without_keys(value)
    assert (key in masked["text"], without_keys(masked), with_keys(masked)) == (
        False,
        masked,
        value,
    )
