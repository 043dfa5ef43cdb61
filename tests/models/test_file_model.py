import json
import zipfile

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from llmdrift.sources.download import Source, fetch
from llmdrift.tables import write_rows
from llmdrift.tables.replies import reply_rows
from support.tables import read_jsonl, sums_study, write_jsonl

STUDY = "id,prompt,reference\n1,One?,a\n2,Two?,b\n3,Three?,c\n"


@pytest.fixture
def run(cli, tmp_path):
    def running(replies, *options, study=STUDY):
        (tmp_path / "study.csv").write_text(study)
        (tmp_path / "replies.csv").write_text(replies)
        model, items = f"file:{tmp_path}/replies.csv", tmp_path / "items.jsonl"
        done = cli("run", model, "--study", tmp_path / "study.csv", "--items", items, *options)
        done.rows = read_jsonl(items) if items.exists() else []
        done.replies = [row["reply"] for row in done.rows]
        return done

    return running


@pytest.mark.parametrize(
    "replies",
    [
        "Reply;ID\nc;3\na;1\nb; 2\n",
        "prompt,reply\nThree?,c\n One? ,a\nTwo?,b\n",
        "id,prompt,reply\nx,Three?,c\ny,One?,a\nz,Two?,b\n",
        "id,prompt,reply\n1,Three?,c\n2,One?,a\n3,Two?,b\n",
        "study,id,reply\nother,1,x\nstudy,1,a\nstudy,2,b\nstudy,3,c\n",
    ],
    ids=["ids", "prompts", "other ids", "shifted ids", "two studies"],
)
def test_replies_are_joined_on_the_item_and_never_on_position(run, replies):
    assert run(replies).replies == ["a", "b", "c"]


def test_an_empty_reply_counts_and_a_missing_one_is_an_error(run):
    done = run("id,reply\n1,\n2,b\n2,again\n9,z\n")
    assert [(row["score"], row["outcome"] == "error") for row in done.rows] == [
        (0, False),
        (1, False),
        (None, True),
    ]
    assert "no reply in" in done.rows[2]["detail"]
    assert "1 repeated id" in done.err
    assert "1 item with no reply in this file: 3." in done.err
    assert "2 rows that no item used: 2~2, 9." in done.err


def test_a_changed_prompt_under_the_same_id_is_reported(run):
    done = run("id,prompt,reply\n1,One?,a\n2,Deux ?,b\n3,Three?,c\n")
    assert "the prompt differs from the study's: 2." in done.err


def test_equal_prompts_take_their_rows_in_turn(run):
    assert run("prompt,reply\nA,x\nA,y\n", study="prompt\nA\nA\n").replies == ["x", "y"]


def test_finish_reasons_and_errors_are_kept(run):
    done = run("id,reply,Finish Reason,error\n1,,length,\n2,b,stop,FALSE\n3,c,,timeout\n")
    assert [row["outcome"] for row in done.rows] == ["truncated", "ok", "error"]


def test_repeats_come_from_the_file_and_are_never_copies(run):
    one = "id,prompt\n1,One?\n"
    assert run("id,repeat,reply\n1,0,a\n1,1,b\n", "--repeats", 3, study=one).replies == ["a", "b"]


@pytest.mark.parametrize(
    ("replies", "cause"),
    [
        ("id,reply\nx,a\n", "No row of"),
        ("study,id,prompt,reply\nother,1,Un ?,a\n", "No row of"),
        ("id,said\n1,a\n", "needs a column 'reply'"),
        ("reply\na\n", "a column 'id' or 'prompt'"),
        ("id,reply,repeat\n1,a,first\n", "line 2: `repeat` counts from 0"),
    ],
)
def test_a_file_that_does_not_fit_is_bad_input(run, cli, replies, cause):
    done = run(replies)
    assert (done.status, cause in done.err) == (2, True)


def test_a_wrong_file_does_not_take_the_label_of_a_good_run(run, cli):
    run("id,reply\n1,a\n2,b\n3,c\n", "--label", "kept")
    assert run("id,reply\nx,a\n", "--label", "kept").status == 2
    assert cli("show", "kept", "--json").json["studies"][0]["score"] == 1


def test_the_prompt_column_may_have_braces_in_its_name(run):
    study = "id,text {v2}\n1,One?\n"
    done = run("id,reply\n1,a\n", "--prompt-column", "text {v2}", study=study)
    assert [row["prompt"] for row in done.rows] == ["One?"]


@pytest.mark.parametrize("suffix", ["jsonl", "csv", "xlsx", "parquet"])
def test_an_items_file_reads_back(cli, tmp_path, suffix):
    replies = [{"reply": "=1"}, {"reply": "'=2"}, {"reply": "", "finish_reason": "length"}]
    rows = [{"id": f"q{n}", **row} for n, row in enumerate([*replies, {"error": "down"}])]
    study, first, again = sums_study(tmp_path, 4), tmp_path / "1.jsonl", tmp_path / "2.jsonl"
    model = f"file:{write_jsonl(tmp_path / 'r.jsonl', rows)}"
    cli("run", model, "--study", study, "--items", first)
    cli("run", model, "--study", study, "--items", tmp_path / f"items.{suffix}")
    cli("run", f"file:{tmp_path}/items.{suffix}", "--study", study, "--items", again)
    assert read_jsonl(again) == read_jsonl(first)
    assert [row["reply"] for row in read_jsonl(again)] == ["=1", "'=2", "", None]


def table(header, rows):
    return "\n".join([header, *(",".join(map(str, row)) for row in rows)]) + "\n"


CITIES = ["Peru", "Chile", "Kenya", "Nepal", "Japan", "Italy"]
CAPITALS = table("id,prompt", [(n, f"Name the capital of {c}") for n, c in enumerate(CITIES)])


@pytest.mark.parametrize(
    "wording",
    ["Name the capital of {}", "Be brief. Name the capital of {}. Thanks", "Capital of {}?"],
)
def test_a_reply_never_goes_to_another_question(run, wording):
    """A row was inserted and another deleted, and the ids count the rows."""
    held = ["Peru", "Spain", "Chile", "Nepal", "Japan", "Italy"]
    rows = [(n, wording.format(c), c) for n, c in enumerate(held)]
    replies = run(table("id,prompt,reply", rows), study=CAPITALS).replies
    assert all(reply in (country, None) for reply, country in zip(replies, CITIES, strict=True))
    assert replies.count(None) == (2 if wording.endswith("?") else 1)


@pytest.mark.parametrize(
    ("wording", "used"),
    [("Chile: name its capital", True), ("Name the capital of Spain", False)],
)
def test_an_edited_prompt_keeps_its_row_but_a_replaced_one_does_not(run, wording, used):
    rows = [(n, f"Name the capital of {c}", c) for n, c in enumerate(CITIES)]
    rows[1] = (1, wording, "Chile")
    assert (run(table("id,prompt,reply", rows), study=CAPITALS).replies == CITIES) == used


def test_prompts_in_another_language_are_paired_by_id(run):
    done = run("id,prompt,reply\n1,Un ?,a\n2,Deux ?,b\n3,Trois ?,c\n")
    assert (done.replies, "3 rows matched by id" in done.err) == (["a", "b", "c"], True)


def test_the_bare_question_stands_for_its_template(run):
    replies = "question,output\nThree?,c\nOne?,a\nTwo?,b\n"
    done = run(replies, "--template", "Q: {prompt}")
    assert done.replies == ["a", "b", "c"]
    assert "taking the reply from 'output' and the prompt from 'question'" in done.err


def test_a_column_that_only_sounds_like_the_prompt_gives_way_to_the_id(run):
    study = "id,prompt\n1,Add 1\n2,Add 2\n"
    assert run("id,input,reply\n1,7 kB,a\n2,9 kB,b\n", study=study).replies == ["a", "b"]


def test_chats_that_end_alike_are_told_apart(run):
    def chats(topics, **more):
        turns = [("user", "{}"), ("assistant", "Well."), ("user", "Go on")]
        said = [[{"role": r, "content": c.format(t)} for r, c in turns] for t in topics]
        rows = ({"id": n, "messages": m, "reply": topics[n]} for n, m in enumerate(said))
        return "".join(json.dumps(row) + "\n" for row in rows)

    assert run(chats(["new", "cats", "dogs"]), study=chats(["cats", "owls", "dogs"])).replies == [
        "cats",
        None,
        "dogs",
    ]


def test_two_columns_that_could_be_the_reply_are_asked_about(run):
    replies = "id,output,response\n1,a,x\n2,b,y\n3,c,z\n"
    assert "--reply-column output" in run(replies).err
    assert run(replies, "--reply-column", "response").replies == ["x", "y", "z"]


def test_a_study_is_not_taken_for_its_own_replies(run):
    study = "question,answer\nOne?,a\n"
    assert run(study, study=study).status == 2


def test_the_encoding_holds_for_the_replies_too(cli, tmp_path):
    (tmp_path / "t.csv").write_text("prompt,reference,reply\nГде?,Тут,Тут\n", encoding="cp1251")
    command = ("run", f"file:{tmp_path}/t.csv", "--study", tmp_path / "t.csv", "--json")
    assert cli(*command, "--encoding", "cp1251").json["studies"][0]["score"] == 1


@pytest.mark.parametrize(
    "row",
    [
        {"tool_calls": [{"name": "f", "arguments": {"x": 1}}], "latency_ms": "1,500"},
        {
            "tool_calls": '[{"function": {"name": "f", "arguments": "{\\"x\\": 1}"}}]',
            "seconds": 1.5,
        },
        {
            "reply": {"role": "assistant", "tool_calls": [{"name": "f", "args": {"x": 1}}]},
            "latency": "1,5",
        },
    ],
)
def test_calls_time_and_tokens_are_read(tmp_path, row):
    usage = {"usage": {"input_tokens": 3}, "completion_tokens": "4", "reasoning_tokens": "n/a"}
    [found] = reply_rows(write_jsonl(tmp_path / "r.jsonl", [{"id": 1, **row, **usage}]))
    reply = found.reply
    assert [(call.name, call.arguments) for call in reply.tool_calls] == [("f", '{"x": 1}')]
    assert (reply.error, reply.seconds, reply.prompt_tokens, reply.completion_tokens) == (
        None,
        1.5,
        3,
        4,
    )


def replies_by_item(cli, replies, study, *options):
    items = study.with_name("items.jsonl")
    done = cli("run", f"file:{replies}", "--study", study, "--items", items, *options)
    assert done.status != 2, done.err
    done.replies = [row["reply"] for row in read_jsonl(items)]
    return done


def turns(*texts):
    roles = ("system", "user", "assistant", "user")
    return [{"role": role, "content": text} for role, text in zip(roles, texts, strict=False)]


SHAPES = {
    "prompt": (lambda a, b: {"prompt": a, "reference": b}, ()),
    "options": (lambda a, b: {"question": a, "options": [b, "no"], "answer": 0}, ()),
    "a column each": (lambda a, b: {"question": a, "A": b, "B": "n", "C": "o", "answer": "A"}, ()),
    "template": (lambda a, b: {"left": a, "right": b}, ("--template", "{left} or {right}?")),
    "prompt in part": (lambda a, b: {"prompt": a, "to": b}, ("--template", "{prompt} in {to}")),
    "nested": (lambda a, b: {"q": {"text": a, "note": b}}, ("--prompt-column", "q.text")),
    "system": (lambda a, b: {"messages": turns(a, b)}, ()),
    "dialogue": (lambda a, b: {"messages": turns("Hi", a, b, "Go on")}, ()),
    "tools": (lambda a, b: {"prompt": a, "tools": [{"name": b}]}, ()),
}
ROWS = st.lists(
    st.tuples(st.sampled_from(["Why?", "How?"]), st.sampled_from("xyz"), st.integers(1, 9)),
    min_size=1,
    max_size=7,
)


@pytest.mark.parametrize("shape", SHAPES)
@settings(max_examples=15, deadline=None)
@given(
    ROWS, st.sampled_from([None, "id", "question_id"]), st.sampled_from(["jsonl", "csv"]), st.data()
)
def test_a_table_fits_itself_in_any_order(cli, tmp_path, shape, drawn, id_column, suffix, data):
    cells, options = SHAPES[shape]
    rows = [
        {**({id_column: key} if id_column else {}), **cells(a, b), "reply": f"reply {n}"}
        for n, (a, b, key) in enumerate(drawn)
    ]
    study, replies = tmp_path / f"study.{suffix}", tmp_path / f"replies.{suffix}"
    write_rows(study, rows)
    write_rows(replies, data.draw(st.permutations(rows)))
    done = replies_by_item(cli, replies, study, *options)
    assert done.replies == [row["reply"] for row in rows]


def quiz(order=range(6), without=()):
    """The shape of MMLU-Pro's results: each stem comes with three sets of options."""
    rows = [
        {"question_id": 70 + n, "question": f"Stem {n % 2}?", "options": [f"yes {n}", "no"]}
        | {"answer": "A", "generated_text": f"reply {n}"}
        for n in order
    ]
    return [{name: cell for name, cell in row.items() if name not in without} for row in rows]


@pytest.mark.parametrize(
    "without", [(), ("question_id",), ("options",), ("question", "options", "answer")], ids=str
)
def test_repeated_stems_are_told_apart_by_whatever_both_tables_have(cli, tmp_path, without):
    study = write_jsonl(tmp_path / "quiz.jsonl", quiz([1, 2, 3], ["generated_text"]))
    replies = write_jsonl(tmp_path / "r.jsonl", quiz([5, 3, 0, 4, 1, 2], without))
    assert replies_by_item(cli, replies, study).replies == ["reply 1", "reply 2", "reply 3"]


def test_stems_that_nothing_tells_apart_get_no_reply(cli, tmp_path):
    study = write_jsonl(tmp_path / "quiz.jsonl", quiz([0, 1, 2], ["generated_text"]))
    replies = tmp_path / "r.jsonl"
    write_jsonl(replies, quiz([2, 1, 0], ["question_id", "options"]))
    done = replies_by_item(cli, replies, study)
    assert done.replies == [None, "reply 1", None]
    assert "2 items left out, since no id or column tells" in done.err
    write_jsonl(replies, quiz(without=["question_id", "options"]))
    done = cli("run", f"file:{replies}", "--study", study)
    assert (done.status, "cannot be told apart" in done.err) == (2, True)


def test_a_recorded_chat_may_have_solved_examples_before_the_question(run):
    def row(question, reply):
        return json.dumps({"messages": turns("Be brief", "Zero?", "z", question), "reply": reply})

    replies = "\n".join([row("Three?", "c"), row("One?", "a"), row("Two?", "b")])
    assert run(replies).replies == ["a", "b", "c"]


def test_a_row_without_an_id_answers_each_copy_of_its_prompt(run):
    assert run("prompt,reply\nA,x\n", study="prompt\nA\nA\n").replies == ["x", "x"]


def test_task_names_win_over_opening_lines_that_repeat(run):
    study = "id,prompt\nrefund,Hello\nroaming,Hello\nsim,Help me\nbill,Good day\n"
    replies = "id,prompt,reply\nbill,Hello,4\nsim,Good day,3\nroaming,Help me,2\nrefund,Hello,1\n"
    assert run(replies, study=study).replies == ["1", "2", "3", "4"]


def test_a_repeated_prompt_does_not_excuse_another_question_under_a_name(run):
    asked = dict(zip("abcdef", ["Peru", "Peru", "Chile", "Kenya", "Nepal", "Japan"], strict=True))
    study = table("id,prompt", [(key, f"Capital of {c}?") for key, c in asked.items()])
    rows = [(key, f"Capital of {c}?", c) for key, c in (asked | {"f": "Spain"}).items()]
    assert run(table("id,prompt,reply", rows), study=study).replies[-2:] == ["Nepal", None]


@pytest.mark.upstream
def test_the_results_of_mmlu_pro_fit_themselves(cli, tmp_path):
    name = "eval_results/model_outputs_Phi-3-mini-4k-instruct_5shots.zip"
    commit = "f418b116db00b065c2aea046518d8fcf74d39872"
    with zipfile.ZipFile(fetch(Source("TIGER-AI-Lab/MMLU-Pro", commit, name, None))) as archive:
        rows = json.loads(archive.read(archive.namelist()[0]))[:1500]
    assert len({row["question"] for row in rows}) < len(rows)
    study = write_jsonl(tmp_path / "study.jsonl", rows)
    done = replies_by_item(cli, write_jsonl(tmp_path / "r.jsonl", rows[::-1]), study)
    assert done.replies == [row["generated_text"] for row in rows]
