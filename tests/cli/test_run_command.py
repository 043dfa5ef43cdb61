import asyncio
import re

import pytest

import llmdrift
from llmdrift.store import open_store
from support.functions import Counted, adds_one, as_model, number_in
from support.tables import read_jsonl, sums_study, write_jsonl


@pytest.fixture
def study(tmp_path):
    return sums_study(tmp_path, 10)


def test_the_json_contract_and_the_items_file(cli, study, tmp_path):
    items = tmp_path / "items.jsonl"
    result = cli("run", Counted().spec, "--study", study, "--json", "--items", items).json
    [scores] = result["studies"]
    assert (scores["study"], scores["n"], scores["score"]) == ("sums", 10, 1)
    assert scores["outcomes"] == {
        "ok": 10,
        "unreadable": 0,
        "refused": 0,
        "truncated": 0,
        "error": 0,
    }
    expected = {
        "study": "sums",
        "id": "q3",
        "prompt": "What is 3 + 1?",
        "reply": "4",
        "answer": "4",
    }
    assert read_jsonl(items)[3].items() >= (expected | {"score": 1, "outcome": "ok"}).items()
    assert cli("runs", "--json").json["runs"][0]["run"] == result["run"]


def test_the_same_model_again_is_a_new_measurement(study):
    model = Counted()
    first, second = llmdrift.run(model.spec, study), llmdrift.run(model.spec, study)
    assert first.id != second.id
    assert len(model.asked) == 20
    assert llmdrift.run(f"run:{first.id}").id == first.id
    assert len(model.asked) == 20


def test_resume_asks_only_what_failed_even_without_the_file(cli, study):
    model = Counted(lambda prompt: adds_one(prompt) if number_in(prompt) > 2 else 1 / 0)
    failed = cli("run", model.spec, "--study", study, "--json")
    assert (failed.status, failed.json["studies"][0]["score"]) == (3, 1)
    study.unlink()
    model.function, model.asked = adds_one, []
    done = cli("run", "--resume", failed.json["run"], "--json")
    assert (done.status, done.json["run"], done.json["studies"][0]["n"]) == (
        0,
        failed.json["run"],
        10,
    )
    assert len(model.asked) == 3


@pytest.mark.parametrize("change", [["--temperature", 1], ["--repeats", 2], [as_model(str)]])
def test_resume_refuses_to_mix_settings_or_models(cli, study, change):
    cli("run", Counted().spec, "--study", study, "--label", "mine")
    done = cli("run", "--resume", "mine", *change)
    assert done.status == 2
    assert "cannot mix" in done.err


def test_resume_refuses_edited_prompts(cli, study):
    cli("run", Counted().spec, "--study", study, "--label", "mine")
    write_jsonl(study, [row | {"prompt": "Other 1"} for row in read_jsonl(study)])
    assert "is not as it was" in cli("run", "--resume", "mine", "--study", study).err


def test_each_reply_is_stored_before_the_next_is_asked(study):
    def stored_so_far(_):
        with open_store() as store:
            return str(store.count_replies(store.parts(store.runs()[0].id)[0]).replies)

    result = llmdrift.run(as_model(stored_so_far), study)
    assert [row["reply"] for row in result.item_rows()] == [str(n) for n in range(10)]


def test_show_lists_the_worst_first_and_rescores_for_free(cli, study):
    model = Counted(
        lambda prompt: "It is 0." if number_in(prompt) == 7 else f"It is {adds_one(prompt)}."
    )
    cli("run", model.spec, "--study", study)
    shown = cli("show", "latest", "--limit", 1).out
    assert re.findall(r"sums / (\w+)", shown) == ["q7"]
    assert cli("show", "latest", "--reader", "exact", "--json").json["studies"][0]["score"] == 0
    assert cli("show", "latest", "--id", "q99").status == 2
    assert len(model.asked) == 10


def test_each_repeat_has_its_own_seed(study):
    result = llmdrift.run(as_model(lambda _, seed: str(seed)), study, repeats=3, seed=7, limit=1)
    assert [row["reply"] for row in result.item_rows()] == ["7", "8", "9"]


def test_an_async_function_gets_the_messages_inside_a_running_loop(study):
    async def model(messages):
        await asyncio.sleep(0)
        return f"{len(messages)}"

    async def notebook():
        return llmdrift.run(as_model(model), study, system="Be brief.", concurrency=4)

    assert {row["reply"] for row in asyncio.run(notebook()).item_rows()} == {"2"}


def test_a_function_that_returns_no_text_fails_and_scores_nothing(study):
    [scores] = llmdrift.run(as_model(lambda _: None), study).studies
    assert (scores.score, scores.outcomes["error"]) == (None, 10)


def test_list_names_every_kind_of_content(cli):
    listed = cli("list", "--json").json
    assert {"primes", "becel", "leetcode-easy"} <= {study["name"] for study in listed["studies"]}
    assert "recorded:gpt-4-0314" in listed["models"]
    assert "primes-fresh" in cli("list").out
