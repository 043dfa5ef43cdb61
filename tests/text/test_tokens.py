import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from llmdrift.text.style import Style
from llmdrift.text.tokens import LONGEST_TEXT, Tokens


def words(text):
    tokens = Tokens([text])
    return [tokens.quote(at) for at in range(len(tokens))]


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("Don't pay $1,200.50.", ["Don't", "pay", "$", "1,200.50", "."]),
        ("See https://a.org/x?y=1.", ["See", "https://a.org/x?y=1", "."]),
        ("(help@shop.example)", ["(", "help@shop.example", ")"]),
        ("退货期限为30天。", [*"退货期限为", "30", "天", "。"]),
        ("नमस्ते दुनिया", ["नमस्ते", "दुनिया"]),
        ("**A**\n\n- b", ["*", "*", "A", "*", "*", "\n", "\n", "-", "b"]),
        ("", []),
    ],
)
def test_tokens(text, expected):
    assert words(text) == expected


def test_a_key_ignores_case_and_position_and_is_the_same_in_every_process():
    tokens = Tokens(["It’s", "so IT'S"])
    assert tokens.key[0] == tokens.key[2] == 6115433899926495300


@settings(max_examples=100, deadline=None, derandomize=True)
@given(st.lists(st.text(st.characters() | st.sampled_from("\0\n :/@.'1a")), min_size=1, max_size=4))
def test_a_text_is_read_the_same_beside_any_others(texts):
    together = Tokens(texts)
    alone = np.concatenate([Tokens([text]).key for text in texts])
    assert together.key.tolist() == alone.tolist()


def test_a_link_ends_with_its_text():
    assert Tokens(["See https://a.org/v1.", "Next"]).quote(1) == "https://a.org/v1"


def test_blocks_and_long_texts():
    tokens = Tokens(["word " * LONGEST_TEXT] * 8)
    assert len(set(np.diff(tokens.bounds))) == 1
    assert len(set(tokens.key[tokens.firsts])) == 1


@pytest.mark.parametrize(
    ("trait", "has", "lacks"),
    [
        ("Bold headings", "1. **Tip**: rest", "That is **not** so"),
        ("Markdown headings", "## Plan\nGo", "We are #1 here"),
        ("Tables", "| a | b |\n|---|---|", "a - b | c"),
        ("Apologises", "很抱歉，我不知道。", "A sorrel horse."),
        ("Hedges", "It’s important to note this.", "It is important."),
        (
            "Written in French",
            "Vous trouverez les détails dans une lettre.",
            "Les Paul is a guitar.",
        ),
        ("Written in Japanese script", "東京は日本の首都です。", "北京是中国的首都。"),
        ("Stray Chinese characters", "The answer is 正确 in this one case.", "答案正确。"),
        ("Repeats itself", "I will check that for you. " * 8, "I will check that for you."),
        ("Emoji", "Done ✅", "Done (c)"),
    ],
)
def test_traits(trait, has, lacks):
    traits = {each.name: each.holds.tolist() for each in Style(Tokens([has, lacks])).traits}
    assert traits[trait] == [True, False]
