"""Labels and sets of labels as references. The replies are model-written and model-labelled."""

from pathlib import Path

import pytest

from llmdrift.answers import make_reader
from llmdrift.options import ScoringOptions
from llmdrift.studies.from_table import study_from_rows
from support.reading import scored
from support.tables import read_jsonl

CASES = read_jsonl(Path(__file__).with_name("label_cases.jsonl"))
INTENTS = ["request refund", "exchange_rate", "card_arrival", "billing"]
FEELINGS = ["joy, trust", "anger", "fear; sadness", "joy"]


def rows_of(references, prompt="Note {}"):
    return [{"prompt": prompt.format(n), "reference": r} for n, r in enumerate(references)]


def first(references, right, reply, prompt="Note {}"):
    """The score of one reply in a table of these references, and whether it is unsure."""
    rows = rows_of([right, *references * 3], prompt)
    score = scored(rows, [reply] * len(rows))[0].score
    return score.value, score.unsure


@pytest.mark.parametrize("case", CASES, ids=[case["kind"] for case in CASES])
def test_reported_cases(case):
    assert [reply.value for reply in scored(case["rows"], case["replies"])] == case["right"]


@pytest.mark.parametrize(
    ("right", "reply", "score"),
    [
        ("exchange_rate", "Exchange rate", 1),
        ("exchange_rate", "**EXCHANGE-RATE**.", 1),
        ("exchange_rate", "exchange\\_rate", 1),
        ("exchange_rate", "The customer asks about the exchange rate.", 1),
        ("request refund", "Intent: request_refund", 1),
        ("billing", "This is a billing question.", 1),
        ("billing", "<think>card_arrival?</think>billing", 1),
        ("billing", '```json\n{"why": "No card arrival here.", "intent": "billing"}\n```', 1),
        ("request refund", "request chargeback", 0),
        ("exchange_rate", "card_payment_wrong_exchange_rate", 0),
        ("card_arrival", "card_arrival_delay", 0),
        ("billing", "billing, card_arrival", 0),
        ("billing", "- billing\n- card_arrival", 0),
        ("billing", "Intent: billing, card_arrival", 0),
        ("billing", "Intent: billing, since the card arrival is fine.", 1),
        ("billing", "This is not billing.", 0),
        ("billing", "card arrival delay", 0),
    ],
)
def test_a_label_is_matched_whole(right, reply, score):
    assert first(INTENTS, right, reply) == (score, False)


def test_a_longer_phrase_is_unsure_unless_the_prompt_offers_it():
    for reply in ("Card arrival delay", "Label: card arrival delay", "card_arrival, complaint"):
        assert first(INTENTS, "card_arrival", reply) == (1, True)
    prompt = "Say card_arrival or card_arrival_delay: {}"
    assert first(INTENTS, "card_arrival", "Card arrival delay", prompt) == (0, False)


def test_a_label_that_the_reply_turns_away_from_is_unsure():
    assert first(INTENTS, "billing", "It touches on billing, but it is a chargeback.")[1]


def test_declared_labels_that_differ_only_in_a_hyphen_stay_apart():
    reader = make_reader("label:re-sign,re sign")
    assert [reader.read(label).answer for label in reader.classes] == ["re-sign", "re sign"]


def test_a_label_in_a_script_without_spaces():
    assert first(["相关", "不相关"], "不相关", "这段话是不相关的。") == (1, False)
    assert first(["相关", "不相关"], "相关", "这段话是不相关的。") == (0, False)


@pytest.mark.parametrize(
    ("reply", "score"),
    [
        ("Trust and joy.", 1),
        ('["trust", "joy"]', 1),
        ("- joy\n- trust", 1),
        ('{"labels": ["joy", "trust"], "why": "There is no anger."}', 1),
        ("Labels: joy, trust\nThe writer has left all anger behind.", 1),
        ("The writer mostly shows joy and trust in this short note.", 1),
        ("joy, trust, anger", 0),
        ("joy, trust, hope", 0),
        ("joy", 0),
        ("[]", 0),
        ("The writer shows joy here, but not trust.", 0),
    ],
)
def test_a_set_is_right_only_as_a_whole(reply, score):
    assert first(FEELINGS, "joy, trust", reply) == (score, False)


def test_labels_that_are_scattered_through_prose_are_unsure():
    reply = "The writer shows joy at first. Some would read anger into it. There is trust too."
    assert first(FEELINGS, "joy, trust", reply) == (0, True)
    assert first(FEELINGS, "joy", "The writer clearly shows joy and disgust.") == (1, True)


LISTS = [["joy"], ["joy", "trust"], ["fear", "trust"]] * 3
WORDS = ["fig, pear", "fig, lime, pear", "lime, pear"] * 3


@pytest.mark.parametrize(
    ("references", "prompt", "reader"),
    [
        (["yes", "no", "maybe"] * 3, "Note {}", "label"),
        (["red", "green", "blue"], "Is {} red, green or blue?", "label"),
        (["Paris, France", "Lyon, France"] * 3, "Note {}", "label"),
        (["red", "green", "blue"], "Note {}", "short-answer"),
        ([["NYC", "New York"], ["LA", "Los Angeles"]] * 4, "Note {}", "short-answer"),
        (LISTS, "Note {}", "label-set"),
        (LISTS[:2] * 2 + [["fear"]] * 2, "Give exactly one label for {}", "label"),
        (WORDS, "Sort the fruit of basket {}", "label"),
        (["yes", "no"] * 3, "Note {}", "yes-no"),
        (["1", "2"] * 3, "Note {}", "number"),
    ],
)
def test_which_references_are_labels(references, prompt, reader):
    assert study_from_rows(rows_of(references, prompt)).spec.reader.name == reader


def test_a_list_of_the_prompts_own_words_keeps_its_order():
    rows = [{"prompt": f"Trie {n}: {w[::1]}", "reference": w} for n, w in enumerate(WORDS[:2] * 3)]
    rows += [{"prompt": f"Trie {n}: kiwi, date", "reference": "date, kiwi"} for n in range(3)]
    assert study_from_rows(rows).spec.reader.name != "label-set"


@pytest.mark.parametrize(("reader", "labels"), [("label", "0;1 2"), ("label-set", "0 1 2")])
def test_a_reader_that_is_named_takes_its_labels_from_the_references(reader, labels):
    study = study_from_rows(rows_of(["0;1", "2"]), scoring=ScoringOptions(reader=reader))
    assert study.spec.reader.options["labels"] == labels.split()


@pytest.mark.parametrize(
    ("references", "reply", "expected"),
    [
        (INTENTS, "RequestRefund", (1, False)),
        (["not spam", "spam"], "This email doesn't look like spam.", (1, False)),
        (["spam", "not spam"], "It isn't spam.", (0, False)),
        (INTENTS, "Request refund: 5%\nBilling: 95%", (1, True)),
        (FEELINGS, "1. **Joy**: the writer is glad.\n2. **Trust**: they rely on us.", (1, False)),
        (FEELINGS, "Joy: it is there to be seen\nTrust: that is absent from it", (1, True)),
    ],
)
def test_labels_in_other_shapes(references, reply, expected):
    assert first(references, references[0], reply) == expected


@pytest.mark.parametrize(
    "legend", ["0 = World, 1 = Sports.", "0: World\n1: Sports\n", "0 (World) or 1 (Sports)."]
)
def test_numbers_that_the_prompt_names_are_labels(legend):
    prompt = f"Classify. {legend} Note {{}}"
    for reply in (
        "0",
        "World",
        "Class 0",
        "LABEL_0",
        "0 - World",
        "It is 0 (World), not 1 (Sports).",
    ):
        assert first([0, 1], 0, reply, prompt) == (1, False), reply
    assert first([0, 1], 0, "Sports", prompt) == (0, False)


def test_quantities_that_repeat_are_no_labels():
    doses = ["40 mg", "5 ml", "2 puffs daily"]
    assert first(doses, "40 mg", "The dose is 40mg, as the leaflet says.") == (1, False)
