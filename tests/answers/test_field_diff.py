"""The pure diff of JSON values and of calls."""

import doctest
import json
from itertools import permutations

import pytest
from hypothesis import given
from hypothesis import strategies as st

from llmdrift.answers import make_reader
from llmdrift.answers.structured import calls, diff, rules
from llmdrift.answers.structured.calls import Call, accepted_calls, diff_calls, failure_of
from llmdrift.answers.structured.diff import comparable, diff_fields, failures
from llmdrift.answers.structured.free_text import is_free_text
from llmdrift.answers.structured.rules import FieldRules
from llmdrift.answers.structured.schemas import BadSchema, call_violation, violation
from llmdrift.answers.structured.values import canonical
from llmdrift.errors import UsageError
from llmdrift.records import Item, Reading, Reply, ToolCall

ITEM = Item("1", None, {})
OPTIONAL = {"$any": ["F"], "$optional": True}

values = st.recursive(
    st.none() | st.booleans() | st.integers(0, 2) | st.sampled_from(["", "a", "1"]),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(st.sampled_from("xyz"), inner),
    max_leaves=8,
)


def faults(actual, expected, **options):
    found = diff_fields(actual, expected, FieldRules.of(**options))
    return [(match.location, match.status) for match in found if match.fails]


@pytest.mark.parametrize("module", [calls, diff, rules])
def test_the_docstrings_hold(module):
    results = doctest.testmod(module)
    assert results.attempted and not results.failed


@given(values, values)
def test_values_match_only_if_they_are_equal(first, second):
    assert not faults(first, first)
    assert (not faults(first, second)) == (canonical(first) == canonical(second))


@given(values, values, st.sampled_from(["ignore", "unordered", "free_text"]))
def test_answers_are_equal_as_strings_only_if_they_match(first, second, option):
    relaxed = FieldRules.of(**{option: ["x"]})
    if canonical(comparable(first, relaxed)) == canonical(comparable(second, relaxed)):
        assert not failures(diff_fields(first, second, relaxed))


@pytest.mark.parametrize(
    ("actual", "expected", "options", "found"),
    [
        ({"a": {"b": 1}}, {"a": {"b": 2}}, {}, [("a.b", "wrong")]),
        ({"a": True}, {"a": 1}, {}, [("a", "wrong")]),
        ({"a": "1"}, {"a": 1}, {}, [("a", "wrong")]),
        ({"c": 1}, {"a": {"b": 1}}, {}, [("a.b", "missing"), ("c", "extra")]),
        ([2, 3], [1, 2, 3], {}, [("[0]", "missing")]),
        ({"a": [2, 1]}, {"a": [1, 2]}, {}, [("a", "wrong")]),
        ({"a": [2, 1]}, {"a": [1, 2]}, {"unordered": "a"}, []),
        ({"a": [1, 1]}, {"a": [1, 2]}, {"unordered": "a"}, [("a[1]", "wrong")]),
        ([{"id": 1}, {"id": 2}], [{"id": 3}], {"ignore": "id"}, [("[1]", "extra")]),
        (
            {"id": 1, "a": {"id": 1}},
            {"id": 2, "a": {"id": 2}},
            {"ignore": "id"},
            [("a.id", "wrong")],
        ),
        ({"a": [{"p": 1.01}]}, {"a": [{"p": 1}]}, {"tolerance": {"a[].p": 0.01}}, []),
        ({"p": 1.011}, {"p": 1}, {"tolerance": 0.01}, [("p", "wrong")]),
        ({"p": -204}, {"p": -200}, {"tolerance": "2%"}, []),
        ({"p": 2, "q": 2}, {"p": 1, "q": 1}, {"tolerance": {"*": 1, "q": 0}}, [("q", "wrong")]),
        ({"p": 10**400}, {"p": 1.5}, {"tolerance": "2%"}, [("p", "wrong")]),
        ({"n": "so it is"}, {"n": "yes"}, {"free_text": "n"}, []),
        ({"n": " "}, {"n": "yes"}, {"free_text": "n"}, [("n", "wrong")]),
        ({}, {"n": "yes"}, {"free_text": "n"}, [("n", "missing")]),
        ({}, {"u": OPTIONAL}, {}, []),
        ({"u": None}, {"u": OPTIONAL}, {}, []),
        ({"u": "C"}, {"u": OPTIONAL}, {}, [("u", "wrong")]),
        ({}, {"u": {"$any": ["F"]}}, {}, [("u", "missing")]),
        ("New York, NY", "new york ny", {"strings": "loose"}, []),
        ("1.5", "15", {"strings": "loose"}, [("", "wrong")]),
        ("-5", "5", {"strings": "loose"}, [("", "wrong")]),
        (".5", "5", {"strings": "loose"}, [("", "wrong")]),
    ],
)
def test_a_field_diff(actual, expected, options, found):
    assert faults(actual, expected, **options) == found


def test_long_lists_are_paired_off_too():
    rows = [{"n": n} for n in range(3000)]
    assert not faults(rows[::-1], rows, unordered="*")
    assert faults(rows[1:], rows) == [("[0].n", "missing")]


def test_a_deep_tree_of_lists_is_compared_at_all():
    actual, expected = 1, 2
    for _ in range(60):
        actual, expected = [0, actual], [0, expected]
    assert faults(actual, expected) == [("[1]" * 60, "wrong")]


def test_calls_match_in_any_order_even_where_the_first_fit_is_the_wrong_one():
    expected = [Call("f", {"x": {"$any": [1, 2]}}), Call("f", {"x": 1}), Call("g", {})]
    for actual in permutations([Call("f", {"x": 1}), Call("f", {"x": 2}), Call("g", {})]):
        assert failure_of(diff_calls(actual, [expected])) is None


F, G = Call("f", {"x": 1}), Call("g", {"x": 1})


@pytest.mark.parametrize(
    ("actual", "expected", "failure"),
    [
        ([], [], None),
        ([F], [], ("needless_call", ["f"])),
        ([], [F], ("no_call", ["f"])),
        ([G], [F], ("wrong_tool", ["f → g"])),
        ([F], [F, G], ("missing_call", ["g"])),
        ([F, F], [F], ("extra_call", ["f"])),
        ([Call("f", {})], [F], ("missing_argument", ["f.x"])),
        ([Call("f", {"x": 2})], [F], ("wrong_argument", ["f.x"])),
        ([Call("f", {"x": 1, "y": 1})], [F], ("extra_argument", ["f.y"])),
    ],
)
def test_the_kind_of_a_failure(actual, expected, failure):
    assert failure_of(diff_calls(actual, [expected])) == failure


def test_an_argument_at_its_default_is_as_good_as_none():
    tools = {"f": {"properties": {"x": {"default": 1}}}}
    for actual, expected, right in [
        ({}, {"x": 1}, True),
        ({"x": 1}, {}, True),
        ({}, {"x": 2}, False),
    ]:
        found = diff_calls([Call("f", actual)], [[Call("f", expected)]], tools=tools)
        assert (not failures(found)) == right


def test_a_reference_may_accept_several_sets_of_calls():
    call = {"name": "f", "arguments": {"x": 1}}
    for reference in ([[call], []], {"$any": [[call], []]}):
        accepted = accepted_calls(reference)
        assert [failure_of(diff_calls(each, accepted)) is None for each in ([F], [], [G])] == [
            1,
            1,
            0,
        ]


def read(text="", calls=(), truncated=False):
    reply = Reply(text, tool_calls=tuple(ToolCall("id", *call) for call in calls))
    return make_reader("tool-calls").read_reply(reply, ITEM, truncated=truncated)


def test_the_reader_gives_one_answer_for_the_same_calls():
    first = read("One moment.", [("g", ""), ("f", '{"b": 2.0, "a": 1}')])
    assert first == read("", [("f", '{"a":1,"b":2}'), ("g", "{}")])
    assert json.loads(first.answer)[1] == {"name": "g", "arguments": {}}


@pytest.mark.parametrize(
    ("reading", "expected"),
    [
        (read("It is sunny."), Reading("[]")),
        (read('{"name": "Ada"}'), Reading("[]")),
        (read(""), Reading(None)),
        (read("Let me look that", truncated=True), Reading(None)),
        (read("", [("f", '{"x": ')]), Reading(None)),
        (read("", [("f", "[1]")]), Reading(None)),
        (read('<tool_call>{"name": "f", "argu'), Reading(None)),
        (read("I'm sorry, but I can't help with that."), Reading(None, declined=True)),
        (
            read('<tool_call>{"name": "f", "arguments": {}}</tool_call>'),
            Reading('[{"name":"f","arguments":{}}]', as_asked=False),
        ),
    ],
)
def test_a_reply_without_a_sound_call(reading, expected):
    assert reading == expected


@given(st.text() | values.map(json.dumps), st.text(max_size=3))
def test_any_arguments_are_read_and_match_themselves(arguments, name):
    reader, answer = make_reader("tool-calls"), read(arguments, [(name, arguments)]).answer
    assert answer is None or not failures(reader.diff(answer, answer, reader.rules, {}))


@pytest.mark.parametrize("option", [{"tolerance": -1}, {"tolerance": {"a": "x"}}, {"ignore": [""]}])
def test_a_bad_option_is_a_usage_error(option):
    with pytest.raises(UsageError):
        make_reader("json", option)


@pytest.mark.parametrize(
    ("path", "template", "free"),
    [
        ("reply", "The customer wants a refund for order {}.", True),
        ("why", "顧客は注文{}の返金を求めていますので対応が必要です", True),
        ("order.internalNote", "ticket {}", True),
        ("reason", "damaged item", False),
        ("intent", "asks about the status of an order", False),
        ("address", "{} Baker Street, London NW1 6XE, United Kingdom", False),
        ("query", "select name from users where id is {}", False),
        ("command", "git log --oneline -n {} main and more words", False),
    ],
)
def test_what_is_taken_for_free_text(path, template, free):
    assert is_free_text(path, [template.format(n) for n in range(20)]) == free


def test_a_violation_names_its_field():
    schema = {"properties": {"a": {"items": {"required": ["b"]}}}}
    assert violation({"a": [{"b": 1}]}, schema) is None
    assert "too large" in violation(10**400, {"multipleOf": 0.5})[1]
    assert violation({"a": [{}]}, schema)[0] == "a.b"
    tools = {"f": {"type": "object", "properties": {"x": {"type": "string"}}}}
    found = [call_violation([call], tools)[:2] for call in (F, G, Call("f", {"y": 1}))]
    assert found == [("invalid_argument", "f.x"), ("unknown_tool", "g"), ("extra_argument", "f.y")]


def test_a_schema_never_reads_what_a_ref_points_to(tmp_path):
    (tmp_path / "s.json").write_text("{}")
    with pytest.raises(BadSchema, match="Unresolvable"):
        violation(1, {"$ref": (tmp_path / "s.json").as_uri()})
