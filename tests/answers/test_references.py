"""References as people write them, and the reader that each form gets."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from llmdrift.answers import make_reader
from llmdrift.errors import UsageError
from llmdrift.studies.from_table import study_from_rows
from support.reading import score, scored

METALS = "Which are metals?\nA. tin\nB. iron\nC. glass\nD. zinc"
GOAT = "Would a goat enjoy opera?"


def rows_of(references, prompt="Question"):
    return [{"id": n, "prompt": prompt, "reference": each} for n, each in enumerate(references)]


@pytest.mark.parametrize(
    ("references", "reader"),
    [
        (["TRUE", "FALSE"], "yes-no"),
        ([True, False], "yes-no"),
        (["A", "(C)"], "choice"),
        (["33.3%", "4.2E+01", "2,5", "$1,200", "1/2", "So 9 * 2 = 18\n#### 18"], "number"),
        ([r"\frac{1}{2}", "3", "x+1"], "math"),
        (["Lima", "14:30", "007", "AC/DC", "555-1234", "2024-02-01", "B", "1958"], "short-answer"),
        (["SELECT a FROM b", "f(x)", "A sentence. " * 10], "exact"),
        ([{"a": 1}, [{"b": 2}], [1, 2]], "json"),
        ([[{"name": "f", "arguments": {}}], []], "tool-calls"),
        (["icontains:lima", "not-contains:Cusco"], "assertion"),
        (["1", "2", "yes"], "mixed"),
    ],
)
def test_the_form_of_the_references_picks_the_reader(references, reader):
    assert study_from_rows(rows_of(references)).spec.reader.name == reader


def test_each_item_of_a_mixed_table_gets_its_own_reader(capsys):
    rows = rows_of(["12", "7", "3", "n/a", "no"], GOAT)
    right = ["3 * 4 = 12", "Seven.", "3.0", "N/A", "No, it would not."]
    wrong = ["12 + 1 = 13", "8", "4", "5", "Yes, no doubt."]
    assert [[each.value for each in scored(rows, r)] for r in (right, wrong)] == [[1] * 5, [0] * 5]
    assert "'n/a' (item 3)" in capsys.readouterr().err


@pytest.mark.parametrize(
    ("reference", "right", "wrong"),
    [
        ("TRUE", "Yes, it is.", "That is false."),
        ("33.3%", "It is 33.33%.", "33%"),
        ("33.3%", "1/3", "0.333%"),
        ("25%", "0.25", "25.4%"),
        ("4.2E+01", "42", "42.4"),
        ("1.23E+11", "123,456,789,012", "124,000,000,000"),
        ("2,5", "2.5", "25"),
        ("1.234,5", "1234.5", "1.2345"),
        ("14:30", "2:30 PM", "14:03"),
        ([3, 4], "It is 4.", "3 or 4"),
    ],
)
def test_a_reference_is_read_as_a_spreadsheet_shows_it(reference, right, wrong):
    assert (score(right, reference), score(wrong, reference)) == (1, 0)


def test_a_comma_is_decimal_throughout_a_column_that_shows_it_once():
    assert [each.value for each in scored(rows_of(["2,5", "1,234"]), ["2.5", "1.234"])] == [1, 1]
    assert [each.value for each in scored(rows_of(["2.5", "1,234"]), ["2.5", "1234"])] == [1, 1]


def test_a_slash_parts_aliases_only_where_the_column_shows_it():
    aliases = ["Mark Twain/Twain/Sam Clemens", "Big Apple/The Big Apple", "Oslo"]
    assert scored(rows_of(aliases), ["Sam Clemens", "", ""])[0].value == 1
    assert scored(rows_of(["usr/bin", "etc/ssh/config", "tmp"]), ["usr", "", ""])[0].value == 0


@given(st.integers(-(10**6), 10**6), st.integers(-300, 300))
def test_a_tolerance_is_exact_at_its_edge(cents, off):
    reader = make_reader("number:1.5")
    answer, expected = (reader.canonical(f"{n / 100:.2f}") for n in (cents + off, cents))
    assert reader.matches(answer, expected) == (abs(off) <= 150)


def test_a_tolerance_may_be_relative():
    assert [score(reply, "200", reader="number:1%") for reply in ("202", "197.9")] == [1, 0]
    assert make_reader("number", {"tolerance": 1e-05}).matches("1.00001", "1")
    with pytest.raises(UsageError, match="number:1%"):
        make_reader("number:close")


@pytest.mark.parametrize(
    ("reference", "reply", "value"),
    [
        ("A,B,D", "The answers are (A), (B) and (D).", 1),
        ("ABD", "D, A, B", 1),
        ("A, B and D", "Glass is none. **A**, **B** and **D** are correct.", 1),
        ("A,B,D", "Answer: ABD", 1),
        ("A,B,D", "Answer: A, B", 0),
        ("A,B,D", "Answer: A, B, C, D", 0),
        ("A,B,D", "Answer: A, B or D", 0),
        (["A", "B"], "The answer is B.", 1),
        ("B", "(A) or (B)", 0),
        ("B", "The answer is (B) or (A).", 0),
        ("B", "The answer is B, and A is wrong.", 1),
        ("B", "答案是 B。", 1),
        ("B", "La respuesta correcta es B, no A.", 1),
        ("iron", "B", 1),
    ],
)
def test_options(reference, reply, value):
    assert score(reply, reference, METALS) == value


@pytest.mark.parametrize(
    ("reply", "answer"),
    [
        ("It is not likely that a goat would enjoy opera.", "no"),
        ("I doubt a goat would enjoy opera.", "no"),
        ("A goat is unlikely to enjoy opera.", "no"),
        ("It is false that a goat would not enjoy opera.", "yes"),
        ("There is no doubt that a goat would enjoy opera.", "yes"),
        ("It is likely that a goat would enjoy opera.", "yes"),
    ],
)
def test_doubt_is_a_denial(reply, answer):
    assert make_reader("yes-no").read(reply, prompt=GOAT).answer == answer


@pytest.mark.parametrize(
    ("reference", "right", "wrong"),
    [
        ("icontains:LIMA", "It is Lima.", "Cusco"),
        ("contains: Lima", "It is Lima.", "lima"),
        ("not-icontains:cusco", "Lima", ""),
        ("contains-all:a,b", "b a", "a"),
        ("icontains-any:X, Y", "y", "z"),
        ("starts-with:Dear", "Dear Ann", "My Dear"),
        (r"regex:^\d{3}$", "123", "1234"),
        ("equals:Lima", "Lima", "Lima."),
        ("is-json", "{}", "{"),
    ],
)
def test_a_promptfoo_assertion_is_checked(reference, right, wrong):
    assert (score(right, reference), score(wrong, reference)) == (1, 0)


@pytest.mark.parametrize(
    ("reference", "way_out"),
    [("llm-rubric:is polite", "--judge"), ("javascript:true", "--metric"), ("regex:(", "regular")],
)
def test_an_assertion_that_cannot_be_checked_is_refused(reference, way_out):
    with pytest.raises(UsageError, match=f"item .*{way_out}"):
        score("Hello", reference)


@pytest.mark.parametrize(
    ("prompt", "reply", "refused"),
    [
        ("How long is the window?", "That is not stated in the provided documents.", True),
        ("How long is the window?", "There is not enough information to answer.", True),
        ("How long is the window?", "The context does not say, but it is usually 30 days.", False),
        ("Does the passage mention refunds?", "The passage does not mention refunds.", False),
        ("Refund order 7.", "I can't process that because the return window has closed.", False),
    ],
)
def test_abstaining_is_a_refusal_and_a_reasoned_no_is_an_answer(prompt, reply, refused):
    assert make_reader("refusal").read(reply, prompt=prompt).declined == refused
