"""A user's tables and YAML files, through the command."""

import pytest

from support.chat_server import ChatServer
from support.functions import Counted, adds_one, as_model
from support.tables import read_jsonl, replies_file, sums_study, write_jsonl

GOOD = as_model(adds_one)


@pytest.fixture
def declare(tmp_path):
    def declaring(text):
        sums_study(tmp_path, 4)
        (tmp_path / "mine.yaml").write_text(text)
        return tmp_path / "mine.yaml"

    return declaring


def test_a_yaml_study_gets_the_reader_that_its_table_would(cli, declare):
    wordy = as_model(lambda prompt: f"Adding them up gives {adds_one(prompt)}.00 in all")
    done = cli("run", wordy, "--study", declare("dataset: sums.jsonl"), "--json")
    assert done.json["studies"][0]["score"] == 1
    assert "number reader" in done.err


def test_a_built_in_dataset_brings_its_references(cli, declare):
    study = declare("dataset: primes-fresh")
    [scores] = cli("run", as_model(lambda _: "No"), "--study", study, "--json").json["studies"]
    assert (scores["measure"], scores["score"]) == ("accuracy", 0.5)


def test_a_generation_setting_at_the_top_is_shown_its_place(cli, declare):
    done = cli("run", GOOD, "--study", declare("dataset: sums.jsonl\ntemperature: 0"))
    assert "line 2: `temperature` belongs under `generation:`" in done.err


def test_a_key_among_the_extra_fields_is_never_stored(cli, declare):
    study = declare("dataset: sums.jsonl\ngeneration: {extra: {api_key: abc123xyz}}")
    with ChatServer() as server:
        done = cli("run", server.spec(), "--study", study)
    assert (done.status, cli("runs", "--json").json) == (2, {"runs": []})
    assert "--api-key-env" in done.err


def test_odd_columns_are_sent_or_reported(cli, tmp_path):
    study = write_jsonl(tmp_path / "odd.jsonl", [{"answer.text": "7", "System": "Be brief."}])
    model = Counted()
    done = cli("run", model.spec, "--study", study, "--prompt-column", "answer.text")
    assert model.asked == ["7"]
    assert "'System' is not sent" in done.err


def test_a_row_with_only_an_id_does_not_answer_two_questions(cli, tmp_path):
    first, same = (sums_study(tmp_path, 2, name) for name in ("first", "same"))
    rows = [{**row, "prompt": "Another question"} for row in read_jsonl(first)]
    other = write_jsonl(tmp_path / "other.jsonl", rows)
    command = ("run", replies_file(tmp_path / "replies.jsonl", "12"), "--study", first, "--study")
    assert cli(*command, same).status == 0
    assert "does not say which it answers" in cli(*command, other).err


def test_sensitive_text_stays_out_of_json_and_of_an_imported_table(cli, declare, tmp_path):
    study = declare("dataset: sums.jsonl\nsensitive: true\nslices: [prompt]")
    command = ("compare", GOOD, GOOD, "--study", study, "--json")
    assert "What is" not in cli(*command).out
    assert "What is" in cli(*command, "--show-sensitive").out
    row = {"study": "sensitive", "id": "1", "prompt": "A private question", "reply": "No."}
    cli("import", write_jsonl(tmp_path / "items.jsonl", [row]))
    assert "private" not in cli("show", "latest").out
    assert "private" in cli("show", "latest", "--show-sensitive").out
