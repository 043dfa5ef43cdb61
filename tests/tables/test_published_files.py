"""Tables in the shapes in which datasets are published."""

import gzip
import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from llmdrift.errors import UsageError
from llmdrift.options import ScoringOptions, StudyOptions
from llmdrift.studies import load_studies
from llmdrift.studies.from_table import study_from_rows
from llmdrift.tables import limits, read_table, write_rows

METALS = ["wood", "iron", "glass"]
LETTERED = "Which?\nA. wood\nB. iron\nC. glass\nAnswer with the letter of the right option."
CALL = {"id": "c", "type": "function", "function": {"name": "f", "arguments": '{"x": 1}'}}
TOOLS = [{"type": "function", "function": {"name": "f", "parameters": {"type": "object"}}}]


@pytest.fixture
def load(tmp_path):
    def loading(content, name="t.csv", scoring=None, **options):
        if isinstance(content, list):
            content, name = "".join(json.dumps(row) + "\n" for row in content), "t.jsonl"
        (tmp_path / name).write_bytes(content.encode() if isinstance(content, str) else content)
        return load_studies([str(tmp_path / name)], StudyOptions(**options), scoring)[0]

    return loading


def asked(study):
    return [(study.questions[0].text(item.row), item.reference) for item in study.items]


@pytest.mark.parametrize("prompt", ["question", "Input", "instruction"])
@pytest.mark.parametrize("reference", ["answer", "expected", "Target", "__expected", "label"])
def test_the_usual_columns_are_taken_and_named(load, capsys, prompt, reference):
    assert asked(load(f"Our quiz\n{prompt},{reference}\nWhy?,so\n")) == [("Why?", "so")]
    assert f"from '{prompt}' and the references from '{reference}'" in capsys.readouterr().err


@pytest.mark.parametrize(
    ("table", "way_out"),
    [
        ("instruction,input\na,b\n", "--template '{instruction} {input}'"),
        ("question,answer,target\na,b,c\n", "--reference-column answer"),
    ],
)
def test_it_asks_where_two_columns_fit(load, table, way_out):
    with pytest.raises(UsageError, match=way_out):
        load(table)


@pytest.mark.parametrize(
    ("table", "options"),
    [
        ("prompt,answer,target\na,b,c\n", {}),
        ("prompt,label\na,b\n", {}),
        ("prompt,target\na,French\n", {"slice": ("target",)}),
        ("prompt,target\na,French\n", {"template": "{prompt} in {target}"}),
        (f"prompt,answer\na,{'One of many good replies. ' * 5}\n", {}),
        ("prompt,answer\na,b\nc,\nd,\n", {}),
    ],
)
def test_a_table_of_prompts_stays_open_ended_where_a_column_is_no_answer_key(load, table, options):
    assert load(table, **options).open_ended


def test_a_recognised_column_changes_no_prompt_or_id(load):
    def sent(study):
        return [(item.id, study.questions[0].messages(item.row)) for item in study.items]

    with_answers = load("prompt,answer,question,kind\na,1,x,y\nb,,input,answer\nc,3,z,y\n")
    assert sent(with_answers) == sent(load("prompt\na\nb\nc\n"))
    assert [item.reference for item in with_answers.items] == ["1", None, "3"]


def test_a_context_that_is_not_sent_is_reported(load, capsys):
    row = {"context": "Ann is here.", "question": "Who?", "answers": {"text": ["Ann"], "at": [0]}}
    assert asked(load([row])) == [("Who?", '["Ann"]')]
    assert "'context' is not sent" in capsys.readouterr().err


def test_paths_reach_into_nested_json(load):
    row = {"q": {"Text": "Why?"}, "a": [{"v": "so"}, {"v": "thus"}], "meta": '{"k": "x"}'}
    study = load([row], prompt_column="q.text", reference_column="a.v", slice=("meta.k",))
    assert (asked(study), study.items[0].row["meta.k"]) == ([("Why?", '["so", "thus"]')], "x")
    with pytest.raises(UsageError, match=r"No row of .* has 'a\[2\].v'"):
        load([row], prompt_column="q.text", reference_column="a[2].v")


def test_a_placeholder_is_filled_or_refused(load):
    row = {"q": "Which?", "choices": METALS, "price": 1, "first name": "Ann"}
    assert (
        asked(load([row], template="{q} {choices[0]}, {choices[-1]}"))[0][0] == "Which? wood, glass"
    )
    for source in ("{choices[3]}", "{options[0]}", "{price:.2f}", "{{ q | upper }}", "{frst name}"):
        with pytest.raises(UsageError, match="The prompt uses"):
            load([row], template=f"{{q}} {source}")
    assert asked(load([row], template="{q} {1, 2} {your answer}"))[0][0].endswith("{your answer}")


@pytest.mark.parametrize(
    "row",
    [
        {"choices": METALS, "answer": 1},
        {"choices": METALS, "answer": "B"},
        {"options": METALS, "answer": "iron"},
        {"options": ["A) wood", "B) iron", "C) glass"], "answer": "(b)"},
        {"choices": str(METALS), "answer": "1"},
        {"choices": "['wood' 'iron'\n 'glass']", "answer": "1"},
        {"choices": {"text": METALS, "label": ["1", "2", "3"]}, "answerKey": "2"},
        {**dict(zip("ABC", METALS, strict=True)), "answer": "B"},
    ],
)
def test_choices_follow_the_question_and_the_reference_is_a_letter(load, row):
    study = load([{"question": "Which?", **row}])
    assert (asked(study), study.spec.reader.name) == ([(LETTERED, "B")], "choice")
    assert len(study.items[0].row[study.spec.choices]) == 3


@pytest.mark.parametrize(
    ("answers", "letters"), [([1, 2], "BC"), (["1", "2"], "AB"), ([1, 3], "AC")], ids=str
)
def test_a_number_among_numeric_options_is_read_by_its_whole_column(load, answers, letters):
    choices = ["1", "2", "3"] if 3 not in answers else METALS
    rows = [{"question": f"{each}?", "choices": choices, "answer": each} for each in answers]
    assert "".join(item.reference for item in load(rows).items) == letters


def test_a_prompt_that_lists_its_options_is_sent_as_it_is(load):
    row = {"prompt": "Which?\n(A) wood\n(B) iron\n(C) glass", "choices": METALS, "reference": 1}
    assert asked(load([row])) == [(row["prompt"], "B")]


@pytest.mark.parametrize(
    ("content", "name", "expected"),
    [
        ("Why, then?\nHow, then?\n", "t.txt", [("Why, then?", None), ("How, then?", None)]),
        ("Why?\tso\nHow?\tthus\n", "t.tsv", [("Why?", "so"), ("How?", "thus")]),
        ('1,"Why; or how; then?",so\n', "t.csv", [("Why; or how; then?", "so")]),
        ("Which?,wood,iron,glass,B\n", "t.csv", [(LETTERED, "B")]),
    ],
)
def test_a_table_with_no_header_loses_no_row(load, content, name, expected):
    assert asked(load(content, name)) == expected


def test_columns_without_a_header_are_named_by_position(load):
    study = load("Katze,cat\nHund,dog\n", prompt_column="column2", reference_column="column1")
    assert asked(study) == [("cat", "Katze"), ("dog", "Hund")]


@given(
    st.lists(st.text(';,|\t\n"abc? ', min_size=1).map(lambda t: f"x{t}x"), min_size=1, max_size=4)
)
def test_what_a_quoted_cell_holds_is_never_the_separator(tmp_path, cells):
    quoted = ['"{}"'.format(cell.replace('"', '""')) for cell in cells]
    (tmp_path / "t.csv").write_text("n,text\n" + "".join(f"1,{cell}\n" for cell in quoted))
    assert read_table(tmp_path / "t.csv").cells("text") == cells


@pytest.mark.parametrize("text", ["prompt\nПривет\n", '{"prompt": "Привет"}'])
def test_a_gzipped_file_in_a_named_encoding(load, text):
    study = load(gzip.compress(text.encode("cp1251")), "quiz.csv.gz", encoding="cp1251")
    assert (study.name, asked(study)) == ("quiz", [("Привет", None)])
    assert asked(load(text, encoding="cp1251")) == [("Привет", None)]


def test_bad_archives_and_encodings_are_named(load, monkeypatch):
    with pytest.raises(UsageError, match="damaged or cut short"):
        load(gzip.compress(b"prompt\na\n")[:-6], "t.csv.gz")
    with pytest.raises(UsageError, match="Unknown encoding 'hex'"):
        load("prompt\na\n", encoding="hex")
    monkeypatch.setattr(limits, "WHOLE_BYTES", 1000)
    with pytest.raises(UsageError, match="unpacked bytes"):
        load(gzip.compress(b"[\n" + b" " * 5000 + b"]"), "t.json.gz")


def test_a_closing_assistant_turn_is_pointed_out_and_can_be_the_reference(load, capsys):
    chat = [{"role": "user", "content": "2+2?"}, {"role": "assistant", "content": "4"}]
    study = load([{"messages": chat}])
    assert list(study.questions[0].messages(study.items[0].row)) == chat
    assert "--reference-column 'messages[-1]'" in capsys.readouterr().err
    study = load([{"messages": chat}], reference_column="messages[-1]")
    assert list(study.questions[0].messages(study.items[0].row)) == chat[:1]
    assert (study.items[0].reference, study.spec.reader.name) == ("4", "number")


def test_a_chat_keeps_its_calls_results_and_images(load):
    chat = [
        {"role": "user", "content": [{"type": "image_url", "image_url": {"url": "data:,"}}]},
        {"role": "assistant", "content": "", "tool_calls": [CALL]},
        {"role": "tool", "content": "7", "tool_call_id": "c"},
    ]
    study = load([{"messages": [chat[0], {**chat[1], "content": None}, chat[2]]}])
    assert list(study.questions[0].messages(study.items[0].row)) == chat
    study = load([{"messages": chat[:2], "tools": TOOLS}], reference_column="messages[-1]")
    assert json.loads(study.items[0].reference) == [{"name": "f", "arguments": {"x": 1}}]
    assert study.spec.reader.name == "tool-calls"


@pytest.mark.parametrize("reference", [{}, {"reference": []}])
def test_tools_in_a_csv_cell_are_parsed_and_pick_their_reader(tmp_path, reference):
    write_rows(tmp_path / "t.csv", [{"prompt": "Hi", "tools": TOOLS, **reference}])
    [study] = load_studies([str(tmp_path / "t.csv")])
    assert (study.items[0].row["tools"], study.spec.reader.name) == (TOOLS, "tool-calls")


def test_rows_in_memory_make_the_study_that_their_file_would(load):
    import datasets
    import pandas as pd

    rows = [{"question": "Which?", "choices": METALS, "answer": n, "n": n or None} for n in (0, 1)]
    frame = pd.DataFrame(rows)
    dataset = datasets.Dataset.from_list(rows)
    expected = [(item.id, item.reference) for item in load(rows).items]
    for given_rows in (rows, iter(rows), frame, dataset, dataset.to_pandas(), dataset.to_dict()):
        study = study_from_rows(given_rows)
        assert [(item.id, item.reference) for item in study.items] == expected
        assert json.loads(json.dumps([item.row for item in study.items]))[0]["n"] is None
    assert rows[0]["answer"] == 0
    labelled = dataset.cast_column("answer", datasets.ClassLabel(names=["bad", "good"]))
    assert asked(study_from_rows(labelled.remove_columns("choices")))[1] == ("Which?", "good")


@pytest.mark.parametrize("rows", [[], 7, [1], {"prompt": "Hi"}])
def test_what_is_no_rows_is_refused(rows):
    with pytest.raises(UsageError):
        study_from_rows(rows)


def test_with_a_metric_no_reader_is_inferred_and_no_reference_is_needed():
    rows = [{"prompt": "a", "reference": "1"}, {"prompt": "b"}]
    study = study_from_rows(rows, scoring=ScoringOptions(metric="py:builtins:len"))
    assert (study.spec.reader.name, asked(study)) == ("exact", [("a", "1"), ("b", None)])


def test_a_table_with_unit_tests_is_scored_by_running_them(load):
    row = {"task_id": "T/0", "prompt": "def f():", "entry_point": "f", "solution": "pass"}
    rows = [{**row, "test": "def check(candidate):\n    assert candidate() is None"}]
    study = load(rows)
    assert (study.spec.reader.name, study.spec.metric.name) == ("code", "executability")
    assert (study.items[0].id, study.items[0].reference) == ("T/0", None)
    assert load(rows, scoring=ScoringOptions(reader="exact")).open_ended
