"""A stored reply stays with the question that it answered."""

import json

import pytest

from llmdrift.sources.download import Source, fetch
from support.functions import Counted, adds_one, as_model
from support.tables import read_jsonl, replies_file, sums_study, write_jsonl

GOOD = as_model(adds_one)


@pytest.fixture
def study(cli, tmp_path):
    path = sums_study(tmp_path)
    cli("run", GOOD, "--study", path, "--label", "old")
    return path


def renumbered(rows):
    return [{**row, "id": f"q{n}"} for n, row in enumerate(rows)]


def test_ids_that_shifted_are_paired_by_prompt(cli, study):
    rows = read_jsonl(study)
    write_jsonl(study, renumbered(rows[:30] + rows[31:]))
    [found] = cli("compare", "run:old", GOOD, "--study", study, "--json").json["studies"]
    assert (found["n"], found["baseline"], found["delta"]) == (39, 1, 0)
    assert "9 item(s) have another id" in " ".join(found["warnings"])
    again = cli("run", "run:old", "--study", study, "--json")
    assert (again.json["studies"][0]["n"], again.json["studies"][0]["score"]) == (39, 1)
    assert "paired by prompt" in again.err


def test_a_moved_prompt_is_found_without_references(cli, study):
    write_jsonl(study, renumbered({"prompt": row["prompt"]} for row in read_jsonl(study)[1:]))
    [found] = cli("compare", "run:old", GOOD, "--study", study, "--json").json["studies"]
    assert (found["n"], found["mismatch"]) == (39, 0)


def test_a_new_question_under_an_old_id_is_left_out(cli, study):
    rows = read_jsonl(study)
    rows[0] |= {"prompt": "What is 99 + 1?", "reference": "100"}
    write_jsonl(study, rows)
    [found] = cli("compare", "run:old", GOOD, "--study", study, "--json").json["studies"]
    assert (found["n"], found["improved"]) == (39, 0)


def compare_logs(cli, folder, old, new):
    for label, rows in (("old", old), ("new", new)):
        (folder / label).mkdir()
        cli("import", write_jsonl(folder / label / "tasks.jsonl", rows), "--label", label)
    return cli("compare", "run:old", "run:new", "--json")


@pytest.mark.parametrize("name", ["task-{}", "[{}]refund"])
def test_unique_ids_win_over_opening_lines_that_repeat(cli, tmp_path, name):
    def log(lines):
        return [
            {"id": name.format(n), "prompt": f"Help me {line}", "reply": "Done", "score": n % 2}
            for n, line in enumerate(lines)
        ]

    lines = [n % 7 for n in range(40)]
    old, new = log(lines), log([1, 0, 3, 2, 0, 0, *lines[6:]])
    [study] = compare_logs(cli, tmp_path, old, new[::-1]).json["studies"]
    assert (study["n"], study["improved"], study["regressed"]) == (40, 0, 0)
    assert "6 item(s) had a different prompt" in " ".join(study["warnings"])


@pytest.mark.upstream
def test_the_telecom_tasks_of_tau2_bench_pair_on_their_ids(cli, tmp_path):
    def log(model):
        name = f"src/experiments/model_training/results/{model}_telecom_default_gpt-4.1_1trials"
        commit = "59d0fb96f4292815e1f6463fb2f139ffef47dc7f"
        path = fetch(Source("sierra-research/tau2-bench", commit, f"{name}.json", None))
        for task in json.loads(path.read_text())["simulations"]:
            opening = next(turn["content"] for turn in task["messages"] if turn["role"] == "user")
            reward = task["reward_info"]["reward"]
            yield {"id": task["task_id"], "prompt": opening, "reply": "", "score": reward}

    tuned = "ft:gpt-4.1-2025-04-14:sierra:tau2-full-sft:BzrYdMNm"
    done = compare_logs(cli, tmp_path, log("gpt-4.1"), log(tuned))
    [study] = done.json["studies"]
    assert (study["n"], study["improved"], study["regressed"]) == (40, 12, 0)


@pytest.mark.parametrize("column", ["reference", "tools", "topic"])
def test_rows_with_one_prompt_are_told_apart_by_another_column(cli, tmp_path, column):
    def cell(n):
        return [{"name": f"tool_{n}"}] if column == "tools" else f"case {n}"

    rows = [{"prompt": "Hi", column: cell(n), "reply": "", "score": n % 2} for n in range(10)]
    [study] = compare_logs(cli, tmp_path, rows, rows[::-1]).json["studies"]
    assert (study["n"], study["improved"], study["regressed"]) == (10, 0, 0)


def test_rows_that_cannot_be_told_apart_are_named(cli, tmp_path):
    def log(references, *more):
        rows = [{"prompt": "Which?", "reference": text} for text in references]
        rows += [{"prompt": prompt, "reference": "a"} for prompt in ("Hi", "Hi", *more)]
        return [{**row, "reply": "a"} for row in rows]

    [study] = compare_logs(cli, tmp_path, log("ab", "Why?"), log("cd", "Why?")).json["studies"]
    warnings = " ".join(study["warnings"])
    assert study["n"] == 3
    assert "2 item(s) have a prompt that several items share, so they cannot be told" in warnings
    assert "2 item(s) have a prompt that several items share, and were paired in order" in warnings


def test_a_log_without_prompts_asks_nothing_and_borrows_references(cli, study, tmp_path):
    log = replies_file(tmp_path / "log.jsonl", ["1", "2", "0", "0"]).removeprefix("file:")
    cli("import", log, "--label", "log")
    model = Counted()
    done = cli("compare", "run:log", model.spec)
    assert (done.status, model.asked) == (2, [])
    assert "holds no prompts" in done.err
    [found] = cli("compare", "run:log", "run:old", "--json").json["studies"]
    assert (found["measure"], found["baseline"], found["candidate"]) == ("accuracy", 0.5, 1)


@pytest.mark.parametrize("flag", ["--template", "--prompt-column", "--reference-column"])
def test_a_flag_that_cannot_change_a_stored_study_is_refused(cli, study, flag):
    done = cli("compare", "run:old", GOOD, flag, "odd")
    assert done.status == 2
    assert f"{flag} cannot change the stored study" in done.err


def test_flags_without_effect_are_named(cli, study):
    assert "--temperature, --label" in cli("run", "run:old", "--temperature", 1, "--label", "x").err
    assert "--system" in cli("compare", "run:old", "run:old", "--candidate-system", "Hi").err
    assert "No effect" not in cli("compare", "run:old", GOOD, "--candidate-system", "Hi").err


def test_a_dry_run_of_a_stored_run_costs_nothing(cli, study):
    assert cli("run", "run:old", "--dry-run", "--json").json["requests"] == 0


def test_a_missing_baseline_file_is_called_one(cli):
    assert "There is no file gone.jsonl" in cli("compare", "run:gone.jsonl", GOOD).err


@pytest.mark.upstream
def test_a_recorded_reply_is_not_passed_off_under_a_template(cli):
    command = ("run", "recorded:gpt-4-0613", "--study", "primes", "--limit", 2)
    assert "published prompts" in cli(*command, "--template", "Now: {prompt}").err
    assert "published prompts" not in cli(*command).err


@pytest.mark.upstream
def test_recorded_replies_follow_their_rows_under_another_id_column(cli, tmp_path):
    def score(*fields):
        (tmp_path / "s.yaml").write_text("\n".join(["dataset: primes", "reader: yes-no", *fields]))
        done = cli("run", "recorded:gpt-4-0314", "--study", tmp_path / "s.yaml", "--json")
        return done.json["studies"][0]["score"]

    assert score("id: prompt") == score() > 0.8


def test_one_template_cannot_replace_several_prompts(cli):
    done = cli("run", GOOD, "--study", "becel-mrpc-negation", "--template", "{id}")
    assert done.status == 2
    assert "several prompts" in done.err


def test_an_unfinished_baseline_is_refused_before_the_candidate_is_asked(cli, study):
    cli("run", GOOD, "--study", study, "--label", "cut", "--max-requests", 5)
    candidate = Counted()
    done = cli("compare", "run:cut", candidate.spec)
    assert (done.status, "run --resume" in done.err, candidate.asked) == (3, True, [])
