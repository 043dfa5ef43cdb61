import pytest
from hypothesis import given
from hypothesis import strategies as st

from llmdrift.records import Reply
from support.reading import score, scored

PERU = "What is the capital of Peru?"


@pytest.mark.parametrize(
    ("prompt", "reference", "reply"),
    [
        (PERU, "Lima", "The capital of Peru is **Lima**, on the coast."),
        (PERU, "Lima", "Lima, Peru"),
        (PERU, "Lima", "It is Lima, not Cusco."),
        (PERU, "Lima", "Not Cusco, but Lima."),
        (PERU, "Lima", "Many think it is Cusco, but it is Lima."),
        (PERU, "Lima", "I'm not sure, but I think it's Lima."),
        (PERU, "Lima", "Cusco. Wait, no, it is Lima."),
        (PERU, "Lima", "Lima is the capital. Other cities are Cusco, Arequipa and Trujillo."),
        (PERU, "Lima", "<think>Cusco?</think>It is Lima."),
        (PERU, ["Ciudad de los Reyes", "Lima"], "That is Lima."),
        (PERU, "['Ciudad de los Reyes' 'Lima']", "That is Lima."),
        (PERU, "It lies on the coast.\n#### Lima", "That is Lima."),
        ("秘鲁的首都是哪里?", "利马", "秘鲁的首都是利马。"),
        ("Which is larger, Lima or Cusco?", "Lima", "Lima is larger than Cusco."),
        ("What is Burma called?", ["Myanmar", "Burma"], "Myanmar or Burma"),
        ("Which city?", "São Paulo", "It's Sao Paulo."),
        ("Which city?", "The Hague", "Hague"),
        ("Which ocean is largest?", "Pacific Ocean", "It is the Pacific."),
        ("Who wrote Emma?", "Jane Austen", "It was written by Austen."),
        ("Who was shot in Dallas?", "John Kennedy", "President John F. Kennedy."),
        ("Which country?", "USA", "It is the U.S.A."),
        ("Which colours?", "red and blue", "They are blue and red."),
        ("Which vitamin?", "Vitamin A", "Carrots hold vitamin A."),
        ("Which language?", "C++", "It is written in C++."),
        ("Which symbol?", "In", "The symbol is In."),
        ("How long?", "nine years", "It took 9 years."),
        ("When does it leave?", "14:30", "At 2:30 p.m. sharp."),
        ("When does it leave?", "14:30:00", "It leaves at 14:30."),
        ("When was it?", "2024-02-01", "On February 1st, 2024."),
        ("Which month?", "December", "On December 7, 1941."),
        ("Ann is in Lima. Bo is in Cusco. Where is Ann?", "Lima", "Ann is in Lima."),
        ("Name the intent.", "card_fee", "The intent is _card fee_."),
        ("Name it.", "?!", "?!"),
    ],
)
def test_the_answer_may_stand_in_a_sentence(prompt, reference, reply):
    assert score(reply, reference, prompt) == 1


@pytest.mark.parametrize(
    "reply",
    [
        "It is not Lima.",
        "It isn't Lima; it's Cusco.",
        "Lima is not the capital.",
        "Lima? No, Cusco.",
        "Cusco, rather than Lima.",
        "I don't think it is Lima.",
        "I am not sure whether it is Lima.",
        "Many people think it is Lima, but it is Cusco.",
        "Lima. Wait, no, it is Cusco.",
        "Lima is a big city, but the capital is Cusco.",
        "The capital of Peru is Cusco. Lima is its largest city.",
        "Lima is large.\n\nAnswer: Cusco",
        "Is it Lima that you mean?",
        "Lima or Cusco",
        "It is either Cusco or Lima.",
        "It could be Lima, Cusco or Arequipa.",
        "It could be Lima, Cusco, Arequipa.",
        "It might be Lima, but it could also be Cusco.",
        "Maybe Cusco, maybe Lima.",
        "Lima/Cusco",
        "Lima, Cusco, Arequipa",
        "Cusco and Lima",
        "Cusco\nLima\nQuito",
        "Quito Lima Santiago Bogota Caracas",
        "The candidates are:\n- Cusco\n- Lima\n- Quito",
        "It is one of Cusco, Lima and Quito.",
        '["Lima", "Cusco"]',
        "Limassol",
        "New Lima",
        "<think>Lima</think>Cusco",
        "Cusco\n\nQuestion: And the largest city?\nAnswer: Lima",
        "",
    ],
)
def test_naming_the_answer_is_not_giving_it(reply):
    assert score(reply, "Lima", PERU) == 0


@pytest.mark.parametrize(
    ("prompt", "reference", "reply"),
    [
        ("Which is larger, Lima or Cusco?", "Lima", "Which is larger, Lima or Cusco?"),
        (
            "Ann lives in Lima. Where does she live?",
            "Lima",
            "Ann lives in Lima. Where does she live?",
        ),
        ("Which is larger, Lima or Cusco?", "Lima", "Cusco is larger than Lima."),
        ("Who wrote Emma?", "Jane Austen", "Cassandra Austen"),
        ("Which ocean is it?", "Pacific Ocean", "The Atlantic Ocean"),
        ("Which state?", "Virginia", "West Virginia"),
        ("Which country?", "Iceland", "Ireland"),
        ("Which vitamin?", "Vitamin A", "It is a vitamin: vitamin C."),
        ("Which language?", "C++", "It is written in C."),
        ("Which symbol?", "In", "In short, it is Id."),
        ("Which agent?", "007", "Agent 7"),
        ("How long?", "nine years", "It took nine months."),
        ("When does it leave?", "14:30", "At 2:30 a.m."),
        ("What is the plural of house?", "houses", "house"),
        ("Restore the accents: cafe", "café", "cafe"),
        ("Sort: pear, fig, apple", "apple, fig, pear", "fig, apple, pear"),
        ("Sort: pear fig apple", ["apple", "fig", "pear"], '["fig", "apple", "pear"]'),
        ("Translate: Der Hund beißt den Mann", "The dog bites the man", "The man bites the dog"),
        ("Translate: Der Hund schläft", "The dog sleeps", "The dog never sleeps"),
        ("Extract the city: Ann lives in Lima.", "Lima", "Ann lives in Lima."),
        (
            "Ann is in Lima. Bo is in Cusco. Where is Ann?",
            "Lima",
            "Ann is in Lima. Bo is in Cusco.",
        ),
        ("Keep the fruit: fig, oak, pear", "fig, pear", "fig, pear, oak"),
        ("Name the intent.", "card_fee", "card_fee_refund"),
        ("Name the order.", "ORD-12", "ORD-12-B"),
        ("Write the condition.", "age > limit", "age < limit"),
    ],
)
def test_a_near_miss_is_wrong(prompt, reference, reply):
    assert score(reply, reference, prompt) == 0


def test_a_list_that_is_the_answer_is_right_as_a_whole():
    assert score("[1,2,3]", [1, 2, 3], "Sort 3 1 2") == 1
    assert score("[3, 2, 1]", [1, 2, 3], "Sort 3 1 2") == 0


def test_the_exact_reader_stays_strict():
    assert score("The capital is Lima.", "Lima", PERU, "exact") == 0
    assert score("lima.", ["Cusco", "Lima"], PERU, "exact") == 1


def test_among_a_few_labels_the_one_that_is_meant_counts():
    labels = ["positive", "very positive", "negative"] * 2
    replies = ["It is positive.", "positive", "Not positive: negative.", "very positive"]
    replies += ["Very positive!", "positive negative"]
    rows = [{"prompt": f"Review {n}", "reference": each} for n, each in enumerate(labels)]
    assert [each.value for each in scored(rows, replies)] == [1, 0, 1, 0, 1, 0]


def test_in_a_quiz_of_names_a_year_is_a_short_answer_but_a_step_of_working_is_not():
    rows = [{"prompt": f"What {n}?", "reference": r} for n, r in enumerate([*"xyz", "1958", "12"])]
    replies = [*"xyz", "In 1958, when he was 39.", "3 * 4 = 12, and 12 + 5 = 17."]
    assert [each.value for each in scored(rows, replies)] == [1, 1, 1, 1, 0]


def test_a_truncated_reply_counts_only_if_it_opens_with_the_answer():
    replies = [Reply(text, "length") for text in ("Lima is the", f"{'Let me see. ' * 30}Lima is")]
    rows = [{"id": n, "prompt": PERU, "reference": "Lima"} for n in range(2)]
    assert [each.outcome for each in scored(rows, replies)] == ["ok", "truncated"]


@given(st.text(min_size=1, max_size=30).filter(lambda text: any(map(str.isalnum, text))))
def test_whatever_the_exact_reader_accepts_the_inferred_one_does(reference):
    if score(reference, reference, reader="exact") and reference.strip()[0] not in "[{":
        assert score(reference, reference) == 1


@given(
    st.lists(
        st.sampled_from(["Lima", " or ", ", ", "not ", "\n- ", "1", ":", "(", "?", "é", "\0"])
    ).map("".join)
)
def test_any_reply_can_be_read_against_any_reference(text):
    assert score(text, "Lima and 1 (x)", PERU) in (0, 1)
    assert score("Lima, 1 or é", f"x {text}", text + "?", "short-answer") in (0, 1)


def test_a_huge_reply_is_read():
    assert score("Lima or " * 200_000 + "Cusco", "Quito", PERU) == 0
