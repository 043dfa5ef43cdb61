"""The header is told from a title above it, and no row of data is taken for either."""

import csv

import pytest
from hypothesis import given
from hypothesis import strategies as st
from openpyxl import Workbook

from llmdrift.errors import UsageError
from llmdrift.options import StudyOptions
from llmdrift.studies import load_studies

QUIZ = [["What is 1 + 1?", "2"], ["What do you type to a model?", "prompt"], ["Why?", "so"]]
WORDS = ["prompt", "reference", "id", "messages", "answer", "text", "***", "___", "```", "a, b; c"]


@pytest.fixture(params=[",", ";", "\t", "xlsx"])
def load(request, tmp_path):
    """Saves the rows in each format, and returns the study's prompts and references."""

    def loading(rows, **options):
        if request.param == "xlsx":
            book = Workbook()
            for row in rows:
                book.active.append(row)
            book.save(path := tmp_path / "t.xlsx")
        else:
            with (path := tmp_path / "t.csv").open("w", newline="") as file:
                csv.writer(file, delimiter=request.param).writerows(rows)
        [study] = load_studies([str(path)], StudyOptions(**options))
        return [[study.questions[0].text(item.row), item.reference] for item in study.items]

    return loading


@pytest.mark.parametrize(
    "top",
    [
        [["question", "answer"]],
        [["Our quiz"], ["question", "answer"]],
        [["Prompt"], ["question", "answer"]],
        [["Made by", "Ann"], ["question", "answer"]],
        [["Instructions", "Be brief"], [], ["question", "answer"]],
        [],
    ],
    ids=str,
)
def test_an_answer_that_is_a_columns_name_is_no_header(load, top):
    assert load(top + QUIZ) == QUIZ


@given(st.lists(st.lists(st.sampled_from(WORDS), min_size=2, max_size=2), min_size=1, max_size=4))
def test_every_row_under_a_header_is_read(load, rows):
    assert load([["question", "answer"], *rows]) == rows


def test_a_table_with_no_header_may_start_with_a_columns_name(load):
    assert load(QUIZ[1:]) == QUIZ[1:]


def test_an_index_column_with_no_name_does_not_make_the_header_a_title(load):
    rows = [[str(at), *row] for at, row in enumerate(QUIZ)]
    assert load([["", "question", "Antwort"], *rows], reference_column="Antwort") == QUIZ


def test_a_list_of_prompts_keeps_lines_that_look_like_names_and_rules(load):
    prompts = ["***", "Explain the word, question", "---", "prompt", "input", "```"]
    assert load([["question"], *([text] for text in prompts)]) == [[text, None] for text in prompts]


@pytest.mark.parametrize("header", ["prompt", "question"])
def test_an_empty_row_sets_a_title_apart_from_the_header_of_one_column(load, header):
    assert load([["Questions"], [], [header], ["Why?"]]) == [["Why?", None]]


def test_an_empty_row_among_prompts_makes_no_header(load):
    assert len(load([["question"], ["Why?"], [], ["prompt"], ["How?"]])) == 3
    assert load([["question", "answer"], ["Hund", "dog"], [], ["prompt"]]) == [["Hund", "dog"]]


@pytest.mark.parametrize(
    ("rows", "options", "count"),
    [
        ([["Questions"], ["prompt"], ["Why?"]], {"prompt_column": "Questions"}, 2),
        (
            [["Wort", "Englisch"], ["Hund", "dog"], ["sofort", "prompt"], ["Katze", "cat"]],
            {"prompt_column": "Wort", "reference_column": "Englisch"},
            3,
        ),
        ([["Why?"], ["prompt"], ["How?"]], {"prompt_column": "column1"}, 3),
        (
            [["question", "Antwort"], ["Hund", "dog"], ["prompt", "reference"], ["a", "b"]],
            {"prompt_column": "question", "reference_column": "Antwort"},
            3,
        ),
    ],
)
def test_a_row_that_could_be_header_or_data_is_settled_by_a_flag(load, rows, options, count):
    with pytest.raises(UsageError, match=r"is the header or a row of data.*--prompt-column"):
        load(rows)
    assert len(load(rows, **options)) == count


def test_each_row_that_is_left_out_is_reported(load, capsys):
    header = ["question", "answer"]
    assert load([["Our quiz"], header, ["---", "---"], QUIZ[0], header, *QUIZ[1:]]) == QUIZ
    said = capsys.readouterr().err.replace("line ", "row ")
    assert "1 row left out above the header: row 1." in said
    assert "1 row left out as a rule: row 3." in said
    assert "1 row left out for repeating the header: row 5." in said
