import pytest

from llmdrift.answers import final_text, make_reader, thinking_unclosed
from llmdrift.answers.registry import READERS
from llmdrift.errors import UsageError
from llmdrift.records import Item, Reading


def test_the_readers_of_the_command_line_exist():
    assert {"exact", "yes-no", "choice", "number", "json", "refusal"} <= set(READERS.names())


@pytest.mark.parametrize(
    ("name", "options", "message"),
    [
        ("yesno", {}, "Did you mean 'yes-no'"),
        ("choice", {"declinning": []}, "Did you mean 'declining'"),
        ("choice", {"declining": {"a": 1}}, "'declining' of 'choice'"),
        ("grid", {"digits": 2}, "There are none"),
        ("grid:2", {}, "takes nothing after a colon"),
        ("label", {}, "needs the option 'labels'"),
        ("label:spam", {}, "two labels or more"),
        ("label:spam,", {}, "is empty"),
        ("label", {"labels": {"a": ["x"], "b": ["X"]}}, "stands for both"),
        ("regex:(", {}, "not a regular expression"),
        ("regex:", {}, "needs a pattern"),
        ("regex:a", {"match": "middle"}, "'first' or 'last'"),
        ("py:no_such_module:read", {}, "Cannot load"),
    ],
)
def test_a_mistake_is_named(name, options, message):
    with pytest.raises(UsageError, match=message):
        make_reader(name, options)


def test_strict_accepts_only_what_was_asked_for():
    reader, fenced = make_reader("json", strict=True), "```json\n[1]\n```"
    assert reader.read("[1]").answer == "[1]"
    assert reader.read(fenced).answer is None
    assert reader.read_item(fenced, Item("1", None, {})).answer is None
    assert reader.canonical(fenced) == "[1]"
    assert make_reader("exact", strict=True).takes_any_text


@pytest.mark.parametrize(
    ("name", "options", "answer"),
    [
        (r"regex:Code: (\w+)", {}, "Y2"),
        (r"regex:Code: (\w+)", {"match": "first"}, "X1"),
        (r"regex:(code): (?P<answer>\w+)", {"ignore_case": True}, "y2"),
        (r"regex:[A-Z]\d", {}, "Y2"),
        (r"regex:Name: (\w+)", {}, None),
    ],
)
def test_regex(name, options, answer):
    assert make_reader(name, options).read("Code: X1, no, Code: Y2").answer == answer


def test_a_regex_reference_is_bare_or_whole():
    reader = make_reader(r"regex:Code: (\w+)")
    assert reader.canonical("X1") == reader.canonical("Code: X1") == "X1"


def test_a_function_of_the_user(tmp_path):
    (tmp_path / "own_readers.py").write_text(
        "def tagged(reply, row):\n    return row['tag'] + reply.split('=')[1]\n"
        "def length(reply):\n    return len(reply) or None\n"
    )
    tagged = make_reader("py:own_readers:tagged", folder=tmp_path)
    assert tagged.read_item("x=1", Item("1", None, {"tag": "#"})) == Reading("#1")
    assert tagged.canonical("#1") == "#1"
    with pytest.raises(UsageError, match="IndexError"):
        tagged.read_item("x", Item("1", None, {"tag": "#"}))
    length = make_reader("py:own_readers:length", folder=tmp_path)
    assert [length.read(reply).answer for reply in ("abc", "")] == ["3", None]


@pytest.mark.parametrize(
    ("reply", "text", "unclosed"),
    [
        ("a < b", "a < b", False),
        ("<think>x</think>\n\nYes", "Yes", False),
        ("x</think>Yes", "Yes", False),
        ("A <Thinking>x</Thinking>B <think>y</think>C", "A B C", False),
        ("[THINK]x[/THINK]Yes", "Yes", False),
        ("<|channel|>analysis<|message|>x<|end|><|channel|>final<|message|>Yes", "Yes", False),
        ("<think>x", "", True),
        ("Use the `<think>` tag.", "Use the `<think>` tag.", False),
    ],
)
def test_reasoning_blocks(reply, text, unclosed):
    assert (final_text(reply), thinking_unclosed(reply)) == (text, unclosed)
