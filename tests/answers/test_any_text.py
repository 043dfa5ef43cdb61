"""Properties that hold for every reader, on any text."""

import json
from decimal import Decimal
from fractions import Fraction

import pytest
from hypothesis import given
from hypothesis import strategies as st

from llmdrift.answers import is_refusal, make_reader, registry

PROMPT = "Is 7 a prime number?\nA. yes\nB. no\n"
ARGUMENTS = {"label": ":true,false", "label-set": ":a,b", "regex": r":(\d)", "py": ":builtins:len"}
READERS = [make_reader(name + ARGUMENTS.get(name, "")) for name in registry.READERS.names()]
PIECES = [
    *" \n\0\ud800İ²٣½*`\"'$\\{}[](),.:?/-=%|",
    *("yes", "no ", "A", "(B) ", "true", "1", "0", "1e99", "one ", "answer is ", "wait, ", "if "),
    *("\\boxed{", "\\frac{1}{0}", "<think>", "</think>", "```", "I cannot ", "it is prime"),
]
texts = st.lists(st.sampled_from(PIECES) | st.text(max_size=3), max_size=25).map("".join)
values = st.recursive(
    st.none() | st.booleans() | st.integers() | st.text(),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(st.text(), inner, max_size=3),
    max_leaves=6,
)


@given(texts, texts, st.booleans())
def test_any_text_can_be_read(reply, prompt, truncated):
    for reader in READERS:
        for asked in (prompt, PROMPT):
            assert isinstance(
                reader.read(reply, prompt=asked, truncated=truncated).answer, str | None
            )
            assert isinstance(reader.canonical(reply, prompt=asked), str | None)
    assert is_refusal(reply, prompt) in (True, False)


@pytest.mark.parametrize(
    "unit", [" ", "[", "1,", "no, ", "\\boxed{", "<think>", "`", '{"', "\ud800"]
)
def test_a_huge_reply_can_be_read(unit):
    """At this size a reader that is not linear would never finish."""
    reply = f"x {unit * (500_000 // len(unit))} x"
    for reader in READERS:
        assert isinstance(reader.read(reply, prompt=PROMPT).answer, str | None)
    assert not is_refusal(reply)


def test_a_verdict_is_found_at_either_end_of_ten_megabytes():
    reader, padding = make_reader("yes-no"), "and on " * 1_500_000
    assert reader.read(f"[No]\n{padding}").answer == "no"
    assert reader.read(f"[No]\n{padding}\n[Yes]").answer == "yes"


@given(texts.filter(lambda text: "think>" not in text))
def test_reasoning_never_changes_the_answer(thought):
    for name, reply in [("yes-no", "No"), ("choice", "B"), ("number", "4"), ("json", "[1]")]:
        reader = make_reader(name)
        assert reader.read(f"<think>\n{thought}\n</think>{reply}") == reader.read(reply)


@given(st.integers(-(10**15), 10**15))
def test_an_amount_keeps_its_value(cents):
    amount = Decimal(cents).scaleb(-2)
    for reply in (f"{amount:f}", f"It comes to ${amount:,f}.", rf"\boxed{{{amount:,f}}}"):
        assert Fraction(make_reader("number").read(reply).answer) == Fraction(cents, 100)


@given(st.dictionaries(st.text(), values, max_size=4))
def test_json_keeps_its_value_in_any_order_of_keys(value):
    reader = make_reader("json")
    answer = reader.read(json.dumps(value, indent=1)).answer
    assert json.loads(answer) == value
    assert reader.read(json.dumps(dict(reversed(value.items())))).answer == answer
