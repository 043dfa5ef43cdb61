import json

import pytest

from llmdrift.errors import UsageError
from llmdrift.records import Reply
from support.chat_server import ChatServer
from support.functions import as_model

SCHEMA = (
    "{type: object, required: [n], additionalProperties: false, "
    "properties: {n: {type: [integer, null], minimum: 1}, at: {format: date}}}"
)


def values(scores, name="it"):
    return [scores.columns[name].value(at) for at in range(len(scores.scored))]


@pytest.mark.parametrize(
    ("check", "passing", "failing"),
    [
        ("contains: 30 days", ["In 30\u00a0DAYS."], ["14 days", "<think>30 days</think>No."]),
        ("contains: 007", ["007"], ["7"]),
        ("contains: '[1]'", ["See [1]."], ["See 1."]),
        ("contains: [a, b]", ["b a"], ["a"]),
        ("contains: OK, ignore_case: false", ["OK"], ["ok"]),
        ("contains_any: [x, y]", ["y"], ["z"]),
        ('not_contains: [stupid, "can\'t"]', ["Fine."], ["Stupid!", "I can’t"]),
        ("starts_with: Dear", [" dear Ann"], ["Oh dear"]),
        ("ends_with: [Bye., Ciao.]", ["Well, bye.\n"], ["Bye. Now"]),
        ("equals: no", ["No"], ["no way"]),
        (r"regex: '^\d{3}\{x\}$'", ["123{x}"], ["12{x}", "123x"]),
        ("not_regex: 'https?:'", ["none"], ["see http://a"]),
        ("max_words: 3", ["- one two\n- three", "你好吗"], ["a b c d", "今天天气很好"]),
        ("min_words: 2", ["a b"], ["a", ""]),
        ("max_chars: 2", ["ab\n"], ["abc"]),
        ("max_lines: 2", ["a\n\nb"], ["a\nb\nc"]),
        ("json_schema: {}", ["[1]"], ["{'a': 1}", "NaN"]),
        (
            f"json_schema: {SCHEMA}",
            ['{"n": 1}', '{"n": null}'],
            ['{"n": 0}', '{"n": 1, "m": 1}', '{"n": 1, "at": "May"}', '```json\n{"n": 1}\n```'],
        ),
        (f"json_schema: {SCHEMA}, extract: true", ['```json\n{"n": 1}\n```'], ["{}"]),
    ],
)
def test_each_kind_passes_and_fails(score, check, passing, failing):
    scores = score(f"checks: {{it: {{{check}}}}}", [*passing, *failing])
    assert values(scores) == [1] * len(passing) + [0] * len(failing)
    assert sorted(scores.columns["it"].details) == list(range(len(passing), len(scores.scored)))


def test_values_come_from_the_row_and_an_empty_cell_is_not_checked(score):
    rows = [
        {"must": ["a.c", "d"], "limit": 1, "name": "a.c", "shape": {"type": "string"}},
        {"must": '["abc"]', "limit": "2", "name": "a.c", "shape": '{"type": "integer"}'},
        {"must": "", "limit": None, "name": "", "shape": None},
    ]
    yaml = """checks:
      has: {contains: "{must}"}
      short: {max_words: "{limit}"}
      literal: {regex: "^.?{name}"}
      pattern: {regex: "{name}"}
      shape: {json_schema: "{shape}"}"""
    scores = score(yaml, ['"a.c d"', "abc", "anything"], rows)
    assert {name: values(scores, name) for name in scores.study.spec.checks} == {
        "has": [1, 1, None],
        "short": [0, 1, None],
        "literal": [1, 0, None],
        "pattern": [1, 1, None],
        "shape": [1, 0, None],
    }
    first = next(scores.item_rows())
    assert (first["score.short"], first["detail.short"]) == (0, "2 words, over 1")


def test_a_failed_request_is_no_pass(score):
    scores = score("checks: {it: {not_contains: x}}", [Reply(error="down"), "fine"])
    assert values(scores) == [None, 1]


def test_a_reader_has_its_own_reference_column(score):
    rows = [{"total": "1,200"}, {"total": 7}, {"total": ""}]
    yaml = "checks: {it: {reader: number, reference: total}}"
    scores = score(yaml, ["That makes 1200.", "It is 8.", "9"], rows)
    assert values(scores) == [1, 0, None]
    assert scores.columns["it"].details == {1: "'8', not '7'"}


def test_a_function_is_a_check_with_a_scale_and_a_column_for_each_key(score):
    function = as_model(lambda reply: {"size": len(reply), "loud": reply.isupper()})
    scores = score(f"checks: {{it: {{py: '{function}', better: lower}}}}", ["abc", "A"])
    assert (values(scores), values(scores, "it.loud")) == ([3, 1], [0, 1])
    measures = [scores.columns[name].measure for name in ("it", "it.loud")]
    assert [(each.better, each.gates) for each in measures] == [("lower", True)] * 2


def test_a_schema_file_becomes_part_of_the_study(score, tmp_path):
    (tmp_path / "shape.json").write_text(json.dumps({"type": "array"}))
    scores = score("checks: {it: {json_schema: shape.json}}", ["[]", "{}"])
    assert values(scores) == [1, 0]
    assert scores.study.spec.checks["it"] == {"json_schema": {"type": "array"}}


def test_a_schema_is_never_fetched(score):
    with ChatServer(lambda body: "") as server, pytest.raises(UsageError, match="no schema is"):
        url = server.spec("m").partition("@")[2]
        score(f"checks: {{it: {{json_schema: {{$ref: '{url}/a.json'}}}}}}", ["{}"])


@pytest.mark.parametrize(
    ("lines", "message"),
    [
        ("  it:\n    max_word: 5", "line 5: unknown field `checks.it.max_word`.*'max_words'"),
        ("  it:\n    max_words: many", "line 5: `checks.it.max_words` should be a whole number"),
        ("  it:\n    contains: {city}", "line 5: .*Put quotes"),
        ("  it:\n    contains:", "line 5: `checks.it.contains` is empty"),
        ("  it: {regex: '('}", "line 4: .*not a regular expression"),
        ("  it: {contains: a, max_words: 3}", "line 4: .*holds contains and max_words"),
        ("  it: {max_words: 3, ignore_case: true}", "line 4: .*takes no `ignore_case`"),
        ("  it: {margin: 0.1}", "line 4: .*says nothing to check"),
        ("  it: {json_schema: {type: objekt}}", "line 4: .*not a valid JSON Schema"),
        ("  it: {json_schema: absent.json}", "line 4: `json_schema` should name a JSON file"),
        ("  it: {py: 'a:b', bounds: [5, 1]}", "line 4: .*lowest score"),
        ("  max_words: 5", "line 4: .*should name each check"),
        ("  it: {contains: '{cty}'}", "check 'it' .*{cty}.*'city'"),
        ("  it: {contains: '{blank}'}", "check 'it' .*checks nothing"),
        ("  it: {max_words: '{city}'}", "item q0 should be a whole number, not 'Rome'"),
        ("  it: {reader: number}", "needs right answers"),
        ("  it: {judge: Is polite.}", "Add --judge MODEL"),
        ("  it: {metric: preference}", "needs both models"),
        ("  it: {withheld: 'py:a:b'}", "line 4"),
    ],
)
def test_a_mistake_is_named(score, lines, message):
    with pytest.raises(UsageError, match=message):
        score(f"checks:\n  fine: {{max_words: 9}}\n{lines}", ["a"], [{"city": "Rome", "blank": ""}])
