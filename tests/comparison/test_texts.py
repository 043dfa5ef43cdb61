"""The text test as `compare` uses it."""

import random

import pytest

from llmdrift.sources import get_dataset
from support.functions import as_model, number_in
from support.prose import answer, question
from support.tables import read_jsonl, write_jsonl


def bot(change=lambda n, reply: reply):
    def reply(prompt):
        n = number_in(prompt) - 1000
        return change(n, answer(n, random.Random(n)))

    return as_model(reply)


OLD, KEEN = bot(), bot(lambda n, reply: f"Certainly! {reply}")


@pytest.fixture
def study(tmp_path):
    return write_jsonl(tmp_path / "orders.jsonl", [{"prompt": question(n)} for n in range(300)])


def compared(cli, *args):
    [found] = cli("compare", *args, "--repeats", 1, "--json").json["studies"]
    return found


def test_a_new_habit_is_a_change_and_is_listed(cli, study, tmp_path):
    found = compared(cli, OLD, KEEN, "--study", study, "--items", tmp_path / "items.jsonl")
    assert (found["verdict"], found["text"]["decides"]) == ("changed", True)
    assert (found["behaviour"][0]["name"], found["behaviour"][0]["verdict"]) == ("text", "changed")
    first = found["differences"][0]
    assert first["summary"] == 'Opens with "Certainly!": 0% → 100%'
    assert (first["baseline"], first["candidate"], first["count"]) == (0, 1, 300)
    rows = read_jsonl(tmp_path / "items.jsonl")
    assert first["examples"] == [row["id"] for row in rows[:5]]
    assert all(0 <= row["distance"] < 0.2 for row in rows)


def test_only_an_unbroken_candidate_is_equivalent(cli, study):
    assert compared(cli, OLD, bot(), "--study", study)["verdict"] == "equivalent"
    slips = bot(lambda n, reply: reply.replace(str(1000 + n), str(1001 + n)) if n < 7 else reply)
    assert compared(cli, OLD, slips, "--study", study)["verdict"] == "inconclusive"


def test_reasoning_is_no_part_of_the_text(cli, study):
    thinks = bot(lambda n, reply: f"<think>Let me look.</think>{reply}")
    assert compared(cli, OLD, thinks, "--study", study)["text"]["identical"] == 300


def test_beside_references_it_decides_nothing(cli, tmp_path):
    rows = [{"prompt": f"What is {n} + 1?", "reference": n + 1} for n in range(200)]
    terse = as_model(lambda prompt: f"It is {number_in(prompt) + 1}.")
    keen = as_model(lambda prompt: f"Certainly! It is {number_in(prompt) + 1}.")
    found = compared(cli, terse, keen, "--study", write_jsonl(tmp_path / "sums.jsonl", rows))
    assert (found["verdict"], found["p_value"]) == ("equivalent", 1)
    assert "Certainly" in found["differences"][0]["summary"]


def test_a_sensitive_study_quotes_no_reply(cli, study, tmp_path):
    (declared := tmp_path / "private.yaml").write_text(f"dataset: {study.name}\nsensitive: true\n")
    for flags in ([], ["--json"]):
        out = cli("compare", OLD, KEEN, "--study", declared, *flags).out
        assert "Opens with a hidden phrase" in out
        assert "Certainly" not in out
    assert "Certainly" in cli("compare", OLD, KEEN, "--study", declared, "--show-sensitive").out


def test_early_stop(cli, study):
    changed = compared(cli, OLD, KEEN, "--study", study, "--early-stop")
    assert (changed["verdict"], changed["stopped_early_of"]) == ("changed", 300)
    assert changed["n"] <= 24
    same = compared(cli, OLD, bot(), "--study", study, "--early-stop", "--margin", 0.1)
    assert (same["verdict"], same["stopped_early_of"]) == ("equivalent", 300)


def test_an_early_stop_does_not_hide_a_falling_answer_rate_from_the_gate(cli, study):
    silent = bot(lambda n, reply: "" if n % 8 == 0 else f"Certainly! {reply}")
    flags = "--study", study, "--early-stop", "--fail-on", "regression"
    assert compared(cli, OLD, silent, *flags)["verdict"] == "regressed"


@pytest.mark.upstream
def test_alpaca_eval_on_one_screen(cli):
    models = "recorded:gpt-4o-2024-05-13", "recorded:gpt-4o-mini-2024-07-18"
    out = cli("compare", *models, "--study", "alpaca-eval").out
    assert "alpaca-eval: changed" in out
    assert "Ends with an exclamation: 13% → 22%" in out
    assert len(out.splitlines()) <= 36


@pytest.mark.upstream
def test_the_dataset():
    dataset = get_dataset("alpaca-eval")
    ids = {row["id"] for row in dataset.rows()}
    assert (len(ids), dataset.card.licence) == (805, "cc-by-nc-4.0")
    replies = dataset.recorded.load()
    assert [replies[model].keys() for model in dataset.recorded.models] == [ids] * 10
