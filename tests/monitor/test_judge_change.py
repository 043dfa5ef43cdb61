"""A hosted judge may change under its name. The model is not blamed for that."""

import random
import re
from itertools import count

import pytest

from support.chat_server import ChatServer, prompt_of
from support.functions import as_model, number_in
from support.tables import sums_study

ITEMS = 60


class World:
    """The model words each reply anew, so each is judged anew."""

    def __init__(self):
        self.model_is_right = lambda item: item % 5 > 0
        self.judge_accepts = lambda item, right: right
        self._calls = count()

    def model(self, prompt):
        return f"{self.model_is_right(number_in(prompt))}, take {next(self._calls)}"

    def judge(self, body):
        item = int(re.search(r"What is (\d+)", prompt_of(body))[1])
        return "CORRECT" if self.judge_accepts(item, "True," in prompt_of(body)) else "INCORRECT"


@pytest.fixture
def world(cli, tmp_path):
    world, study = World(), sums_study(tmp_path, ITEMS)
    with ChatServer(world.judge) as world.server:
        judged = "--reader", "judge", "--judge", world.server.spec("j"), "--json"
        command = "watch", as_model(world.model), "--study", study, *judged
        world.look = lambda *flags: cli(*command, *flags).json
        world.look()
        world.server.calls.clear()
        yield world


def test_a_steady_look_judges_ten_old_replies_again(world):
    assert world.look("--dry-run")["judge_requests"] == ITEMS + 10
    look = world.look()
    assert (look["status"], look["events"], len(world.server.calls)) == ("steady", [], ITEMS + 10)


@pytest.mark.parametrize(
    "changed",
    [
        lambda item, right: False,
        lambda item, right: right and item % 5 != 1,
        lambda item, right: True,
    ],
)
def test_a_changed_judge_is_an_event_and_no_alarm(world, changed):
    world.look()
    world.judge_accepts = changed
    look, later = world.look(), world.look()
    assert (look["status"], "judge" in look["events"]) == ("steady", True)
    assert (later["status"], "judge" in later["events"]) == ("steady", False)


def test_a_model_that_breaks_is_blamed(world):
    world.model_is_right = lambda item: False
    look = world.look()
    assert (look["status"], look["events"]) == ("alarm", [])
    assert len(world.server.calls) < ITEMS + 20


def test_a_model_that_breaks_as_the_judge_grows_lenient_is_still_blamed(cli, world):
    world.model_is_right = lambda item: False
    world.judge_accepts = lambda item, right: right or item % 5 == 0
    look = world.look()
    [alarm] = look["alarms"]
    assert ("judge" in look["events"], alarm["before"], alarm["after"]) == (True, 1, 0.2)
    compared = cli(*alarm["compare"].split()[1:], "--json").json["studies"][0]
    assert (compared["baseline"], compared["candidate"]) == (1, 0.2)


def test_a_cap_in_the_middle_of_judging_again_leaves_no_false_alarm(world):
    world.look()
    world.judge_accepts = lambda item, right: right and item % 2
    assert world.look("--max-requests", 5 * ITEMS + 10)["status"] == "invalid"
    assert world.look()["status"] == "steady"


def test_a_judge_that_is_only_noisy_has_not_changed(cli, tmp_path):
    world, chance, study = World(), random.Random(0), sums_study(tmp_path, ITEMS)

    def judge(question):
        return "CORRECT" if ("True," in question) != (chance.random() < 0.1) else "INCORRECT"

    judged = "--reader", "judge", "--judge", as_model(judge), "--json"
    command = "watch", as_model(world.model), "--study", study, *judged
    assert [cli(*command).json["events"] for _ in range(5)] == [[]] * 5
