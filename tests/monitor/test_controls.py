"""A watch without references, and a watch whose gate cannot fail."""

import random

import pytest

from support.functions import Counted, adds_one, as_model, number_in
from support.prose import answer, question
from support.tables import sums_study, write_jsonl


def sound(prompt):
    return answer(n := number_in(prompt) - 1000, random.Random(n))


@pytest.fixture
def model():
    return Counted(sound)


@pytest.fixture
def look(cli, tmp_path, model):
    study = write_jsonl(tmp_path / "orders.jsonl", [{"prompt": question(n)} for n in range(30)])
    return lambda *more: cli(
        "watch", model.spec, "--study", study, "--fail-on", "regression", *more
    )


def test_error_pages_are_a_regression_until_they_end(look, model):
    statuses = []
    for model.function in (sound, *[lambda _: "Service indisponible pour le moment"] * 2, sound):
        statuses.append(look().status)
    assert statuses == [0, 1, 1, 0]


def test_a_change_that_nothing_grades_is_not_measured_until_it_is_accepted(look, model):
    look()
    model.function = lambda prompt: f"Certainly! {sound(prompt)}"
    assert [look().status, look("--accept").status, look().status] == [3, 0, 0]


def test_a_blind_metric_cannot_pass_and_a_few_items_can(cli, tmp_path):
    command = (
        "watch",
        as_model(adds_one),
        "--study",
        sums_study(tmp_path, 5),
        "--fail-on",
        "regression",
    )
    assert cli(*command).status == 0
    assert cli(*command, "--metric", as_model(lambda reply: True)).status == 3
