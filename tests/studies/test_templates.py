import pytest

from llmdrift import UsageError
from llmdrift.studies.template import Conversation, Template

ROW = {"text": "a {b}", "b": "B", "Two words": 2}


@pytest.mark.parametrize(
    ("source", "expected"),
    [
        ("Say {text}", "Say a {b}"),
        ("{{ b }} and {two_words}", "B and 2"),
        ('Reply as {"key": "{b}"} or {}', 'Reply as {"key": "B"} or {}'),
        (r"\boxed\{x} \boxed{10}", r"\boxed{x} \boxed{10}"),
    ],
)
def test_only_columns_are_filled_in(source, expected):
    assert Template(source, ROW).render(ROW) == expected


@pytest.mark.parametrize(
    ("source", "says"), [("{txet}", "'text'"), ("{b.__class__}", "no such column")]
)
def test_an_unknown_column_is_refused(source, says):
    with pytest.raises(UsageError, match=says):
        Template(source, ROW)


def test_a_column_of_chat_messages_is_sent_as_it_is():
    chat = [{"role": "system", "content": "{b}"}, {"role": "user", "content": "Hi"}]
    assert list(Conversation("{prompt}", ["prompt"]).render({"prompt": chat})) == chat
