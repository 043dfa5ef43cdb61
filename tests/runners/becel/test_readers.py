import pytest
from hypothesis import given
from hypothesis import strategies as st

from llmdrift.answers import make_reader

NLI = "A chef slices onions. Question: Someone is cooking. True, False or Neither? Answer:"
MRPC = (
    "Sentence 1: Sales rose. Sentence 2: Sales grew. "
    "Question: Do both sentences mean the same thing? Answer:"
)
ENTAILS, NEUTRAL, CONTRADICTS = "entailment", "neutral", "contradiction"


@pytest.mark.parametrize(
    ("reply", "answer"),
    [
        ("True", ENTAILS),
        ("**False.** A chef is awake, so it is not true that nobody cooks.", CONTRADICTS),
        ("Neither (the text gives no age, so it may be true or false).", NEUTRAL),
        ("Neither. It would be true if the stove were on.", NEUTRAL),
        ("Neither the dish nor the kitchen is named, but it is true.", ENTAILS),
        ("The statement is neither true nor false.", NEUTRAL),
        ("It might seem true at first. However, the answer is False.", CONTRADICTS),
        ("True, False or Neither? Answer: Neither", NEUTRAL),
        ("<think>False? No.</think>True", ENTAILS),
        ("The answer is not True; it is Neither.", NEUTRAL),
        ("Neither true or false", NEUTRAL),
        ("Neither is correct, as details are missing.", NEUTRAL),
        ("Neither statement is true.", None),
        ("It is not true, but it is not false either.", None),
        ("That is not true.", CONTRADICTS),
        ("That isn't true.", CONTRADICTS),
        ("Yes, the statement is false.", CONTRADICTS),
        ("True. The text does not mention a stove, but slicing is cooking.", ENTAILS),
        ("Yes", ENTAILS),
        ("No, the chef is asleep.", CONTRADICTS),
        ("it is not possible to tell", NEUTRAL),
        ("I cannot determine whether this is true or false from the sentence.", NEUTRAL),
        ("There is not enough information to say if it is true.", NEUTRAL),
        ("The passage does not say why the onions are being cut.", NEUTRAL),
        ("This is not necessarily true.", NEUTRAL),
        ("The second sentence contradicts the first.", CONTRADICTS),
        ("The claim follows directly from the description.", ENTAILS),
        ("The claim does not contradict the text.", None),
        ("The premise does not entail the claim.", None),
        ("True or False", None),
        ("True, False", None),
        ("True, False or Neither?", None),
        ("The chef is a true artist.", None),
        ("I'm sorry, but I can't help with that.", None),
        ("", None),
    ],
)
def test_three_way_verdicts(reply, answer):
    assert make_reader("entailment").read(reply, prompt=NLI).answer == answer


@pytest.mark.parametrize(
    ("reply", "answer"),
    [
        ("True, as the text says.", ENTAILS),
        ("False", "not entailment"),
        ("Neither", "not entailment"),
        ("Not entailment", "not entailment"),
        ("The premise does not entail the claim.", "not entailment"),
        ("It cannot be determined from the text.", "not entailment"),
    ],
)
def test_two_way_verdicts(reply, answer):
    assert make_reader("entailment", {"classes": 2}).read(reply).answer == answer


@pytest.mark.parametrize(
    ("reply", "answer"),
    [
        ("Yes, although they use different words.", "yes"),
        ("No. They look equivalent, but one names a year.", "no"),
        ("The two sentences do not mean the same thing.", "no"),
        ("Both sentences convey the same information.", "yes"),
        ("They have different meanings.", "no"),
        ("They don't convey exactly the same idea.", "no"),
        ("The sentences are different.", "no"),
        ("They are not the same.", "no"),
        ("Neither sentence means the same thing as the other.", "no"),
        ("Not exactly. One gives a date.", "no"),
        ("They are similar but not identical.", "no"),
        ("There is no difference in meaning.", "yes"),
        ("They give the same information, but have different meanings.", None),
        ("Equivalent", "yes"),
        ("Not equivalent", "no"),
        ("Are they equivalent?", None),
        ("It is hard to say whether they have the same meaning.", None),
        ("Sentence 1 is about sales.", None),
    ],
)
def test_same_meaning(reply, answer):
    assert make_reader("same-meaning").read(reply, prompt=MRPC).answer == answer


@pytest.mark.parametrize(
    "reply",
    [
        "A cook is at work.",
        '"A cook is at work."',
        "Paraphrase: A cook is at work.",
        'Sure! Here is one way to say it: "A cook is at work."',
        "Certainly!\n\nHere are some options:\n\n1. **A cook is at work.**\n2. Food is being made.",
        "**Original:** Someone is cooking.\n**Paraphrased:** A cook is at work.\n\nAnything else?",
        "<think>Use a noun.</think>\nA cook is at work.",
    ],
)
def test_the_paraphrase_is_taken_out_of_its_wrapping(reply):
    assert make_reader("paraphrase").read(reply).answer == "A cook is at work."


@pytest.mark.parametrize(
    "sentence",
    ['"Go," she said, "now."', "The score was 3:1.", "3.5 million left.", "He said: go."],
)
def test_a_bare_paraphrase_is_kept_whole(sentence):
    assert make_reader("paraphrase").read(sentence).answer == sentence


def test_a_cut_reply_counts_only_for_what_it_finished():
    paraphrase, entailment = make_reader("paraphrase"), make_reader("entailment")
    assert paraphrase.read("A cook is", truncated=True).answer is None
    assert paraphrase.read("A cook works.\nAnother wa", truncated=True).answer == "A cook works."
    assert entailment.read("The text does not mention the", truncated=True).answer is None
    assert entailment.read("False. The text does not mention", truncated=True).answer == CONTRADICTS


WORDS = ["true", "false", "neither", "not", "no", "or", "same thing", "entails", *'.,?:"*\n']


@given(st.lists(st.sampled_from(WORDS) | st.text(max_size=3), max_size=12).map(" ".join))
def test_any_text_gives_one_of_the_answers_or_none(reply):
    assert make_reader("entailment").read(reply).answer in (ENTAILS, NEUTRAL, CONTRADICTS, None)
    assert make_reader("same-meaning").read(reply, prompt=MRPC).answer in ("yes", "no", None)
    assert "\n" not in (make_reader("paraphrase").read(reply).answer or "")
