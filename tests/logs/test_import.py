"""The logs in samples/ were written by the real tools: see regenerate.py."""

import json
import shutil
from pathlib import Path

import pytest

from llmdrift.records import ToolCall
from llmdrift.store import open_store
from support.functions import as_model
from support.tables import sums_study, write_jsonl

SAMPLES = Path(__file__).parent / "samples"
LM_EVAL, INSPECT = SAMPLES / "lm-eval", SAMPLES / "inspect"
PROMPTFOO = SAMPLES / "promptfoo"


def counts(study):
    return [study[key] for key in ("n", "baseline", "candidate", "regressed", "improved")]


EXPECTED = [12, 11 / 12, 4 / 12, 8, 1]


@pytest.mark.parametrize(
    ("old", "new"),
    [(LM_EVAL / "old", LM_EVAL / "new"), (INSPECT / "old.eval", INSPECT / "new.eval")],
)
def test_two_logs_get_a_paired_comparison(compared, old, new):
    study = compared(old, new)
    assert counts(study) == EXPECTED
    assert (study["verdict"], study["causes"][0]["kind"]) == ("regressed", "content")


def test_logs_of_two_tools_compare_with_a_warning(compared):
    study = compared(LM_EVAL / "old", INSPECT / "new.eval")
    assert counts(study) == EXPECTED
    assert any("its own 'match' stands in" in each for each in study["warnings"])


@pytest.mark.parametrize(("model", "score"), [("old", "verbatim"), ("dummy", "acc_norm")])
def test_every_score_is_the_one_that_lm_eval_reported(cli, model, score):
    [results] = (LM_EVAL / model).glob("results_*.json")
    [reported] = json.loads(results.read_text())["results"].values()
    cli("import", LM_EVAL / model, "--score", score)
    [study] = cli("show", model, "--json").json["studies"]
    assert score in study["measure"]
    for name, value in {study["measure"]: study["score"], **study["also"]}.items():
        assert value == pytest.approx(reported.get(name, reported.get(f"{name},none")))


def test_a_right_answer_that_the_tool_missed_is_a_matter_of_form(cli):
    cli("import", LM_EVAL / "old", "--score", "verbatim")
    [logged] = cli("show", "old", "--json").json["studies"]
    [afresh] = cli("show", "old", "--json", "--reader", "number").json["studies"]
    assert (logged["score"], logged["outcomes"]["unreadable"]) == (0, 11)
    assert (afresh["score"], afresh["measure"]) == (11 / 12, "accuracy")


def test_the_likeliest_option_stands_for_the_reply(items):
    rows = items(LM_EVAL / "dummy")
    assert [row["reply"] == row["reference"] for row in rows] == [row["score"] for row in rows]
    assert (rows[0]["id"], rows[0]["reference"]) == ("q1", "11")


def test_a_log_compares_with_a_model_that_is_asked_now(cli):
    cli("import", INSPECT / "old.eval")
    model = as_model(lambda prompt: str(int(prompt.split()[2]) + 10))
    [study] = cli("compare", "run:old", model, "--json").json["studies"]
    assert counts(study) == [12, 11 / 12, 1, 0, 1]


def test_inspects_failures_epochs_and_cut_replies_are_kept(items):
    rows = items(INSPECT / "flaky.eval")
    assert [(row["id"], row["repeat"], row["score"], row["outcome"]) for row in rows] == [
        (name, epoch, score, outcome)
        for name, score, outcome in [("q1", 1, "ok"), ("q2", None, "error"), ("q3", 0, "truncated")]
        for epoch in (0, 1)
    ]


def test_inspects_json_log_reads_like_its_archive(items):
    assert items(INSPECT / "old.json") == items(INSPECT / "old.eval")[:2]


def test_a_folder_gives_a_run_for_each_model_with_all_its_tasks(cli, tmp_path):
    shutil.copytree(LM_EVAL / "old", tmp_path / "old")
    shutil.copytree(LM_EVAL / "new", tmp_path / "new")
    shutil.copy(next(LM_EVAL.glob("dummy/samples*")), tmp_path / "old")
    runs = cli("import", tmp_path, "--json").json["runs"]
    held = {run["label"]: [study["study"] for study in run["studies"]] for run in runs}
    assert held == {"new": ["sums"], "old": ["sums", "sums_choice"]}


def batch_line(name, body, status=200):
    response = {"status_code": status, "body": {"model": "m", **body}}
    return {"id": "batch_req_1", "custom_id": name, "response": response, "error": None}


def chat(content, finish="stop", **more):
    return {"choices": [{"message": {"content": content, **more}, "finish_reason": finish}]}


def test_batch_output_is_joined_with_its_requests(items, tmp_path):
    said = {"type": "message", "content": [{"type": "output_text", "text": "five"}]}
    lines = [
        batch_line("q1", chat(None, refusal="No.")),
        batch_line("q0", chat("zero")),
        batch_line("q2", chat(None, "length")),
        batch_line("q3", {"error": {"message": "Overloaded"}}, 500),
        {"custom_id": "q4", "response": None, "error": {"message": "The batch expired"}},
        batch_line("q5", {"object": "response", "error": None, "output": [said]}),
        batch_line("q6", {"object": "text_completion", "choices": [{"text": "six"}]}),
    ]
    asked = [
        {"custom_id": f"q{n}", "body": {"messages": [{"role": "user", "content": f"{n}?"}]}}
        for n in range(8)
    ]
    requests = write_jsonl(tmp_path / "in.jsonl", asked)
    rows = items(write_jsonl(tmp_path / "out.jsonl", lines), "--requests", requests)
    assert sorted((row["prompt"], row["reply"], row["outcome"]) for row in rows) == [
        ("0?", "zero", "ok"),
        ("1?", "No.", "refused"),
        ("2?", "", "truncated"),
        ("3?", None, "error"),
        ("4?", None, "error"),
        ("5?", "five", "ok"),
        ("6?", "six", "ok"),
        ("7?", None, "error"),
    ]


def test_batch_outputs_without_prompts_are_scored_on_a_study(compared, tmp_path):
    for name, wrong in (("old", 0), ("new", 8)):
        lines = [batch_line(f"q{n}", chat(str(n + (n >= wrong)))) for n in reversed(range(10))]
        write_jsonl(tmp_path / f"{name}.jsonl", lines)
    options = ["--study", sums_study(tmp_path, 10)]
    study = compared(tmp_path / "old.jsonl", tmp_path / "new.jsonl", *options)
    assert counts(study) == [10, 1, 0.2, 8, 0]


def test_tables_of_replies_pair_on_the_prompt_and_report_what_one_side_lacks(compared, tmp_path):
    (tmp_path / "a.csv").write_text("Prompt;Reply;Reference\nA?;Yes;yes\nB?;No;no\nC?;No;no\n")
    (tmp_path / "b.csv").write_text("prompt,reply,reference\nB?,Yes,no\nA?,Yes.,yes\nD?,No,no\n")
    study = compared(tmp_path / "a.csv", tmp_path / "b.csv")
    assert counts(study) == [2, 1, 0.5, 1, 0]
    assert sum("left out" in each for each in study["warnings"]) == 2


def test_the_drift_layout_gives_a_run_for_each_model(cli, tmp_path):
    (tmp_path / "d.csv").write_text(
        ",model,max_tokens,trail,dataset,id,query,ref_answer,answer,answer_token\n"
        "0,chat/m1,9,0,prime,0,Is 7 prime?,yes,[Yes],2\n"
        "1,chat/m2,9,0,prime,0,Is 7 prime?,yes,First we,9\n"
    )
    assert cli("import", tmp_path / "d.csv").status == 0
    [study] = cli("compare", "run:m1", "run:m2", "--json").json["studies"]
    assert (counts(study), study["causes"][0]["kind"]) == ([1, 1, 0, 1, 0], "truncation")
    picked = cli("import", tmp_path / "d.csv", "--model", "m2", "--label", "x", "--json").json
    assert [(run["label"], run["model"]) for run in picked["runs"]] == [("x", "chat/m2")]


@pytest.mark.upstream
def test_the_published_file_imports_to_the_same_result_as_the_recorded_models(cli, home):
    from llmdrift.content import import_content

    def result(*arguments):
        [study] = cli("compare", *arguments, "--json").json["studies"]
        return counts(study)

    layout = import_content("datasets_scripts", "_drift_study")
    files = vars(import_content("datasets_scripts", "primes")).values()
    [file] = [f for f in files if isinstance(f, layout.StudyFile) and "FULL" in f.name]
    source = layout.Source(layout.REPO, file.commit, f"generation/{file.name}", file.checksum)
    assert len(cli("import", layout.fetch(source), "--json").json["runs"]) == 4
    paper = ["--study", "primes", "--scoring", "paper"]
    assert result("run:gpt-4-0314", "run:gpt-4-0613", *paper) == [1000, 0.84, 0.511, 476, 147]


@pytest.mark.parametrize(
    ("content", "options", "cause"),
    [
        ('{"doc_id": 0, "resps": []}', [], "the field 'arguments' is missing"),
        ('{"results": {}, "n-shot": {}}', [], "holds only totals"),
        ('{"custom_id": "a", "body": {}}', [], "is a Batch input"),
        ('{"version": 3, "status": "success", "eval": {}}', [], "Upgrade llmdrift"),
        ('{"id": 1, "text": "a"}', [], "needs a column 'reply'"),
        ('{"id": 1, "reply": "a", "score": 1}', ["--score", "scor"], "Did you mean 'score'"),
    ],
)
def test_a_file_that_cannot_be_imported_names_the_cause_and_stores_nothing(
    cli, tmp_path, content, options, cause
):
    good = write_jsonl(tmp_path / "good.jsonl", [{"id": 1, "reply": "a", "score": 1}])
    (tmp_path / "bad.jsonl").write_text(content)
    done = cli("import", good, tmp_path / "bad.jsonl", *options)
    assert (done.status, cause in done.err) == (2, True), done.err
    assert cli("show", "latest").status == 2


def stored(run):
    with open_store() as store:
        [part] = store.parts(store.find_run(run).id)
        replies = [reply for _, reply in store.replies(part)]
        return store.study(part), part.settings, replies


@pytest.mark.parametrize("version", ["0.4.2", "0.4.6"])
def test_old_lm_eval_logs_keep_each_filters_score(compared, cli, tmp_path, version):
    folder = SAMPLES / f"lm-eval-{version}"
    study = compared(folder, LM_EVAL / "new")
    assert (counts(study), study["measure"]) == (EXPECTED, "exact_match,first-number")
    assert cli("runs", "--json").json["runs"][1]["model"] == "old"
    assert cli("show", "a", "--json").json["studies"][0]["also"] == {"exact_match,verbatim": 0}
    alone = shutil.copy(next(folder.glob("*.jsonl")), tmp_path)
    assert counts(compared(LM_EVAL / "old", alone)) == [12, 11 / 12, 11 / 12, 0, 0]


def test_an_empty_log_does_not_stop_its_folder(cli, tmp_path):
    for name in ("empty.eval", "old.eval"):
        shutil.copy(INSPECT / name, tmp_path)
    (tmp_path / "unwritten.eval").touch()
    done = cli("import", tmp_path, "--json")
    assert [run["label"] for run in done.json["runs"]] == ["old"]
    assert done.err.count("holds no replies") == 2
    assert cli("import", tmp_path / "empty.eval").status == 2


@pytest.mark.parametrize("name", ["two-models.json", "two-models.jsonl"])
def test_each_of_promptfoos_providers_is_a_run(cli, name):
    assert cli("import", PROMPTFOO / name).status == 0
    [study] = cli("compare", "run:old", "run:new", "--slice", "size", "--json").json["studies"]
    assert (counts(study), study["measure"], study["verdict"]) == (EXPECTED, "pass", "regressed")
    assert {each["name"] for each in study["slices"]} == {"small", "large"}
    _, settings, replies = stored("old")
    assert all(reply.seconds and reply.completion_tokens == 4 for reply in replies)
    assert settings is None if name.endswith("l") else settings["temperature"] == 0
    assert "127.0.0.1" not in cli("export", "old").out


def test_promptfoos_prompts_pair_on_the_test_with_its_repeats_and_errors(cli, items):
    rows = items(PROMPTFOO / "two-prompts.json")
    assert [(row["repeat"], row["score"], row["outcome"]) for row in rows] == [
        (repeat, score, outcome)
        for score, outcome in [(1, "ok"), (None, "error"), (0, "truncated")]
        for repeat in (0, 1)
    ]
    done = cli("compare", "run:flaky-prompt1", "run:flaky-prompt2", "--json")
    assert counts(done.json["studies"][0]) == [2, 0.5, 0.5, 0, 0]


def promptfoo_with(tmp_path, edit):
    document = json.loads((PROMPTFOO / "two-models.json").read_text())
    for result in document["results"]["results"]:
        edit(result)
    return write_jsonl(tmp_path / "results.json", [document])


def test_a_promptfoo_test_without_assertions_is_no_pass(cli, tmp_path):
    def unasserted(result):
        result.update(success=True, score=1, namedScores={}, gradingResult={"pass": True})
        result["response"]["cached"] = result["testCase"].pop("assert") is not None

    assert "--no-cache" in cli("import", promptfoo_with(tmp_path, unasserted)).err
    study, _, replies = stored("new")
    assert (study.spec.metric, replies[0].seconds) == (None, None)


def test_a_broken_promptfoo_grader_is_an_error_and_no_score(items, tmp_path):
    def ungraded(result):
        result["gradingResult"]["componentResults"][0]["metadata"] = {
            "graderError": result["testIdx"] == 0
        }

    rows = items(promptfoo_with(tmp_path, ungraded))
    assert [row["outcome"] for row in rows[:2]] == ["error", "ok"]


@pytest.mark.parametrize("log", ["promptfoo/tools.json", "inspect/tools.eval"])
def test_tool_calls_and_the_tools_on_offer_are_kept(cli, tmp_path, log):
    cli("import", SAMPLES / log, "--label", "calls")
    cli("export", "calls", tmp_path / "run.jsonl")
    cli("import", tmp_path / "run.jsonl", "--label", "again")
    for study, _, replies in map(stored, ("calls", "again")):
        assert {reply.tool_calls for reply in replies} == {
            (ToolCall(f"call_{n}", "add", f'{{"a": {n}}}'),) for n in (1, 2)
        }
        assert study.items[0].row["tools"][0]["function"]["name"] == "add"


def test_batches_that_call_another_tool_have_changed(cli, tmp_path):
    def call(name):
        return {"id": "c", "type": "function", "function": {"name": name, "arguments": "{}"}}

    tools = [{"type": "function", "function": {"name": name}} for name in ("look_up", "refund")]
    history = [
        {"role": "assistant", "content": None, "tool_calls": [call("look_up")]},
        {"role": "tool", "content": "Not found", "tool_call_id": "c"},
    ]
    asked = [
        {"messages": [{"role": "user", "content": f"Order {n}?"}, *history], "tools": tools}
        for n in range(30)
    ]
    lines = [{"custom_id": f"q{n}", "body": body} for n, body in enumerate(asked)]
    requests = write_jsonl(tmp_path / "in.jsonl", lines)
    for name in ("look_up", "refund"):
        body = chat(None, "tool_calls", tool_calls=[call(name)])
        output = write_jsonl(tmp_path / "out.jsonl", [batch_line(f"q{n}", body) for n in range(30)])
        cli("import", output, "--requests", requests, "--label", name)
    [study] = cli("compare", "run:look_up", "run:refund", "--json").json["studies"]
    assert (study["mismatch"], study["verdict"] in ("changed", "regressed")) == (1, True)
    held, settings, _ = stored("refund")
    assert held.items[0].row["prompt"][1:] == [{**history[0], "content": ""}, history[1]]
    assert (held.items[0].row["tools"], settings["extra"]) == (tools, {})


def test_a_score_on_another_scale_does_not_stand_in(compared, tmp_path):
    ratings = [{"id": f"q{n}", "reply": "Fine.", "score": 1 + n % 5} for n in range(1, 13)]
    study = compared(write_jsonl(tmp_path / "t.jsonl", ratings), INSPECT / "old.eval")
    assert study["verdict"] == "invalid"


def test_a_batch_input_with_one_id_twice_is_refused(cli, tmp_path):
    asked = [{"custom_id": "a", "body": {"prompt": text}} for text in ("One?", "Two?")]
    output = write_jsonl(tmp_path / "out.jsonl", [{"custom_id": "a", "error": "failed"}])
    done = cli("import", output, "--requests", write_jsonl(tmp_path / "in.jsonl", asked))
    assert (done.status, "line 2: the custom_id a stands twice" in done.err) == (2, True)
