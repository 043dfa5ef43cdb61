import random
import signal
import sys
import time

import pytest

from llmdrift.store import open_store
from support.chat_server import STALL, completion, failure
from support.parity import answer, number_of, resume_hint, stored_replies, write_study

pytestmark = pytest.mark.skipif(sys.platform == "win32", reason="needs POSIX signals and limits")

CONCURRENCY = 8
# Past the limit every write fails, as on a full disk.
WITH_LITTLE_SPACE = """
import resource, sys
from llmdrift.cli import main
resource.setrlimit(resource.RLIMIT_FSIZE, (int(sys.argv[1]),) * 2)
main(sys.argv[2:])
"""


def wait_for_calls(server, count, process):
    give_up = time.monotonic() + 120
    while len(server.calls) < count:
        assert process.poll() is None, process.communicate()
        assert time.monotonic() < give_up
        time.sleep(0.002)


@pytest.mark.parametrize(
    ("scheme", "kills"), [("openai", 20), ("anthropic", 4), ("responses", 4), ("gemini", 4)]
)
def test_kills_lose_and_double_nothing(cli, server, start, tmp_path, scheme, kills):
    chance, size, spec = random.Random(0), 100 * kills, server.spec(scheme=scheme)
    study = *write_study(tmp_path, size), "--concurrency", CONCURRENCY
    # No two replies are alike, so one that was fetched again would show.
    server.respond = lambda body: f"{answer(body)} #{len(server.calls)}"
    server.delay = lambda: random.uniform(0, 0.03)
    kept = {}
    for kill in range(kills):
        before = len(server.calls)
        process = start("run", *(("--resume", "latest") if kept else (spec, *study)))
        if kill % 4 == 3:  # anywhere in start-up
            time.sleep(chance.uniform(0, 0.5))
        else:
            wait_for_calls(server, before + chance.randint(CONCURRENCY + 1, 60), process)
            time.sleep(chance.uniform(0, 0.01))
        process.kill()
        assert process.wait() == -signal.SIGKILL
        time.sleep(0.05)

        asked, now = set(map(number_of, server.bodies[before:])), stored_replies()
        assert {number: now[number] for number in kept} == kept
        assert asked.isdisjoint(kept)
        assert len(asked - now.keys()) <= CONCURRENCY
        kept = now

    before, server.respond = len(server.calls), answer
    (result,) = cli("run", "--resume", "latest", "--json").json["studies"]
    assert sorted([*kept, *map(number_of, server.bodies[before:])]) == list(range(size))
    assert kept.items() <= stored_replies().items()
    assert (result["n"], result["score"]) == (size, 0.8)


@pytest.mark.parametrize("state", ["busy", "stalled"])
def test_ctrl_c_ends_quietly_and_says_how_to_go_on(cli, server, start, tmp_path, state):
    later = STALL if state == "stalled" else completion("Yes.").after(0.02)
    server.respond = lambda body: answer(body) if number_of(body) < 20 else later
    arguments = "run", server.spec(), *write_study(tmp_path, 600), "--concurrency", CONCURRENCY
    process = start(*arguments)
    wait_for_calls(server, 20 + CONCURRENCY, process)
    process.send_signal(signal.SIGINT)
    out, err = process.communicate(timeout=60)
    assert (process.returncode, out) == (130, "")
    assert [line.split()[0] for line in err.splitlines()] == ["Run", "Interrupted."]
    assert 20 <= len(stored_replies()) < 600

    server.respond = answer
    resumed = cli(*arguments, *resume_hint(err), "--json")
    assert resumed.json["studies"][0]["outcomes"]["ok"] == 600
    assert len(server.calls) <= 600 + CONCURRENCY


def test_what_was_adapted_survives_a_kill(cli, server, start, tmp_path):
    def strict(body):
        if "temperature" in body:
            return failure(400, "'temperature' is not supported.")
        return answer(body) if number_of(body) < 5 else STALL

    server.respond = strict
    options = "--temperature", 0, "--concurrency", 1
    process = start("run", server.spec(), *write_study(tmp_path, 10), *options)
    wait_for_calls(server, 7, process)
    process.kill()
    process.wait()
    with open_store() as store:
        assert store.find_run("latest").facts == {"adaptations": ["temperature left out"]}


def test_a_full_disk_stops_the_spending_and_keeps_what_was_stored(cli, server, start, tmp_path):
    arguments = "run", server.spec(), *write_study(tmp_path, 300), "--concurrency", CONCURRENCY
    process = start(600_000, *arguments, command=[sys.executable, "-c", WITH_LITTLE_SPACE])
    out, err = process.communicate(timeout=120)
    assert (process.returncode, out) == (3, "")
    assert "disk may be full" in err
    assert "Traceback" not in err
    assert 0 < len(stored_replies()) >= len(server.calls) - CONCURRENCY

    resumed = cli(*arguments, *resume_hint(err), "--json")
    assert resumed.json["studies"][0]["score"] == 0.8
    assert len(server.calls) <= 300 + CONCURRENCY


def test_two_commands_fill_one_new_store_at_once(server, start, tmp_path):
    server.respond = lambda body: completion(body["model"]).after(0.05)
    study = write_study(tmp_path, 300)
    processes = [start("run", server.spec(name), *study, "--label", name) for name in "ab"]
    for process in processes:
        _, err = process.communicate(timeout=120)
        assert process.returncode == 0, err
    for name in "ab":
        assert [reply.text for reply in stored_replies(name).values()] == [name] * 300


def test_a_run_that_is_being_filled_can_be_read_but_not_resumed(cli, server, start, tmp_path):
    server.respond = lambda body: answer(body) if number_of(body) < 5 else STALL
    process = start("run", server.spec(), *write_study(tmp_path, 10), "--concurrency", 1)
    wait_for_calls(server, 6, process)
    second = cli("run", "--resume", "latest", "--timeout", 1, "--retries", 0)
    assert (second.status, len(server.calls)) == (3, 6)
    assert "Another command" in second.err
    assert cli("show", "latest", "--json").json["studies"][0]["outcomes"]["ok"] == 5
