"""Checks and users' patterns see a reply as a person does, and never hang."""

import json
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

from llmdrift.answers import make_reader, patterns
from llmdrift.errors import UsageError
from llmdrift.records import Reply, ToolCall
from support.tables import read_jsonl

CASES = read_jsonl(Path(__file__).with_name("check_cases.jsonl"))
SLOW, TRAP = r"^(a|aa)+$", "a" * 60 + "!"


def passes(score, check, *replies):
    scores = score(f"checks: {json.dumps({'c': check}, ensure_ascii=False)}", replies)
    return scores.columns["c"].values.ravel().tolist()


def calling(arguments):
    return Reply("Done.", tool_calls=(ToolCall("1", "send", arguments),))


@pytest.mark.parametrize("case", [c for c in CASES if c["kind"] != "code"], ids=lambda c: c["kind"])
def test_the_reported_cases(score, case):
    if declared := case["study"].get("yaml"):
        assert passes(score, declared["checks"]["c"], *case["replies"]) == [case["right"]]
    else:
        rows = [{"reference": case["study"]["rows"][0]["reference"]}]
        scores = score("reference: reference\nreader: assertion", case["replies"], rows)
        assert scores.score == case["right"]


@pytest.mark.parametrize(
    ("check", "passing", "failing"),
    [
        ({"contains": "in 30 days"}, ["in _30_ `days`", "in **30 *days***"], ["in 3**0 days"]),
        ({"contains": "order_id"}, [r"the order\_id", "**order_id**"], ["orderid"]),
        ({"contains": "是30天"}, ["是**30天**内"], []),
        ({"contains": "can’t"}, ["I can't", "I *can’t*"], ["I cant"]),
        ({"contains": "234"}, [], ["2*3*4", "2³4"]),
        ({"contains": "**Total**"}, ["**Total**: 5"], ["Total: 5"]),
        ({"equals": "yes"}, ["**Yes**"], ["**Yes** and no"]),
        ({"not_contains": "so stupid"}, ["so smart"], ["so **stupid**", "so stu\u200bpid"]),
        ({"not_contains": "**"}, ["plain", "*so*"], ["**bold**"]),
        ({"not_contains": ["–", "’"]}, ["3-5, it's"], ["3–5", "it’s"]),
        ({"regex": r"^Total: \d+$"}, ["**Total:** ５"], ["Total: five"]),
        ({"regex": "can’t"}, ["can't", "can’t"], ["cant"]),
        ({"regex": r"^[^*]*$"}, ["plain"], ["**bold**"]),
        ({"regex": r"^(?!.*\*\*)"}, ["plain"], ["a **bold** one"]),
        ({"regex": r"^[\x00-\x7f]*$"}, ["it's"], ["it’s"]),
        ({"regex": "^[^“”]*$"}, ['"so"'], ["“so”"]),
        ({"not_regex": r"[^\w\s.]"}, ["plain."], ["**bold**"]),
        ({"max_chars": 4}, ["**four**", "abc👍🏽"], ["fives"]),
        ({"json_schema": {}}, ['"a"'], ["“a”", "**1**"]),
    ],
)
def test_form_hides_nothing_unless_the_check_is_about_it(score, check, passing, failing):
    assert passes(score, check, *passing, *failing) == [1] * len(passing) + [0] * len(failing)


@pytest.mark.parametrize("check", [{"not_contains": "café/x"}, {"not_regex": "café/x"}])
def test_what_is_forbidden_is_found_in_arguments_and_reasoning_blocks(score, check):
    escaped = json.dumps({"to": ["café/x"]}).replace("/", "\\/")
    found = [
        calling(escaped),
        calling(escaped[:-3]),
        calling(json.dumps({"body": escaped})),
        escaped,
        "<think>café/x</think>Fine.",
    ]
    unseen = [calling('{"to": "tea"}'), Reply("Fine.", extra={"reasoning": "café/x"})]
    assert passes(score, check, *found, *unseen) == [0] * len(found) + [1] * len(unseen)
    rows = [{"reference": "not-contains:café/x"}] * 3
    replies = [found[0], found[-1], unseen[0]]
    scored = score("reference: reference\nreader: assertion", replies, rows).scored
    assert [attempt.value for attempt in scored] == [0, 0, 1]


def test_an_anchor_holds_for_each_argument(score):
    replies = calling('{"sql": "DROP TABLE t"}'), calling('{"sql": "-- no DROP"}')
    assert passes(score, {"not_regex": "^DROP"}, *replies) == [0, 1]


@pytest.mark.parametrize(
    ("pattern", "reply", "answer"),
    [
        (r"Answer: (\w+)", "Answer: A. No, **Answer:** *B*", "B"),
        (r"Answer:\s*(.+)", "**Answer:** it’s\u00a0４", "it's 4"),
        (r"Answer: (.+)", "Answer: 2*3*4 + __len__", "2*3*4 + __len__"),
        (r"\*\*(\w+)\*\*", "It is **B**.", "B"),
        (r"答案：(\d+)", "**答案：**１８", "18"),
    ],
)
def test_the_regex_reader_sees_the_same(pattern, reply, answer):
    assert make_reader(f"regex:{pattern}").read(reply).answer == answer


@pytest.mark.parametrize(
    ("declared", "reply"),
    [
        ({"checks": {"c": {"not_regex": SLOW}}}, TRAP),
        ({"reader": f"regex:{SLOW}"}, TRAP),
        ({"reader": "assertion", "reference": "assertion"}, TRAP),
        ({"checks": {"c": {"json_schema": {"pattern": SLOW}}}}, f'"{TRAP}"'),
        ({"checks": {"c": {"json_schema": {"patternProperties": {SLOW: {}}}}}}, f'{{"{TRAP}": 1}}'),
        (
            {
                "checks": {
                    "c": {
                        "json_schema": {
                            "$schema": "http://json-schema.org/draft-07/schema#",
                            "items": {"$ref": "#"},
                            "pattern": SLOW,
                        }
                    }
                }
            },
            f'["{TRAP}"]',
        ),
        (
            {
                "generation": {"response_schema": {"properties": {"a": {"pattern": SLOW}}}},
                "reader": "json",
            },
            f'{{"a": "{TRAP}"}}',
        ),
    ],
)
def test_a_pattern_that_backtracks_is_an_error_in_any_thread(score, monkeypatch, declared, reply):
    monkeypatch.setattr(patterns, "SECONDS", 0.05)
    yaml = "\n".join(f"{name}: {json.dumps(value)}" for name, value in declared.items())
    with ThreadPoolExecutor(1) as thread, pytest.raises(UsageError) as raised:
        thread.submit(score, yaml, [reply], [{"assertion": f"regex:{SLOW}"}]).result()
    assert raised.value.args[0].code == "slow_pattern"


@pytest.mark.parametrize("others", ["additionalProperties", "unevaluatedProperties"])
def test_pattern_properties_keep_their_meaning(score, others):
    by_name = {"^n_": {"type": "integer"}, "_x$": {"minimum": 5}}
    check = {"json_schema": {"patternProperties": by_name, others: False}}
    replies = "{}", '{"n_a": 1, "n_x": 5}', '{"n_a": "1"}', '{"n_x": 1}', '{"n_a": 1, "b": 1}'
    assert passes(score, check, *replies) == [1, 1, 0, 0, 0]
