"""Numbers, text, JSON and grids. The replies are written for the tests, and labelled by a model."""

import pytest

from llmdrift.answers import make_reader
from llmdrift.records import Item, Reading

COUNT = (
    r"How many happy numbers are there between 40 and 49? Answer within \boxed (e.g, \boxed{10})."
)

NUMBERS = {
    "1200": [
        "1200",
        "$1,200.00",
        "1,200 dollars",
        "USD 1200.0",
        "1.200,00 €",
        "1\u202f200",
        "1 200",
        "1.2e3",
        r"$1.2 \times 10^{3}$",
        "1.2 thousand",
        "one thousand two hundred",
        r"\boxed{\$1{,}200}",
        r"\boxed{1\,200 \text{ km}}",
        "The total is $1,200.00.",
        "The total is **$1,200** for 3 nights at 400 each.",
        "3 nights at $400 cost $1,200.",
        "A night is $400, so the stay is $1,200.",
        "The total is $1,200.\n\nCheck: 1200 / 3 = 400",
        "1200 of the 1500 remain.",
        "3 × 400 = 1200",
        "The answer is 3 * 400 = 1,200.",
        "1. Take 3.\n2. Multiply by 400.\n3. That gives 1200.",
        "Each costs 400.\n#### 1200",
        "1200\n\nThat is 3 nights at 400.",
        "Answer: 1200 (3 nights at 400)",
        "The answer is 1100. Wait, I slipped: it is 1200.",
        "The answer is not 1100; the answer is 1200.",
        "It is 1200, not 1100.",
        "So the total is 1200. Let me know if you want 2 more examples!",
        '{"steps": 3, "answer": 1200}',
        "<think>1100?</think>1200",
        "The cost is $1,200 (as of 2024).",
        "$1,200. That covers 3 nights.",
    ],
    "2": [
        r"\\boxed{2}",
        r"\boxed{x = 2}",
        r"\boxed{1} Oops, I missed one. \boxed{2}",
        r"There are \boxed{2} of them: 44 and 49.",
        r"\boxed{2}. I put it in a box (e.g., \boxed{10}).",
        "There are 2 happy numbers between 40 and 49.",
        "There are two happy numbers between 40 and 49: 44 and 49.",
        "Between 40 and 49 there are 2: 44 and 49.",
        "Two.",
        "So there are only 2 between 40 and 49, which are 44 and 49.",
        "If we check each one, the answer is 2.",
        "002",
        "+2",
        "4/2",
    ],
    "0": ["0", "-0.0", "Zero", "There are no happy numbers between 40 and 49.", "None."],
    "-5": ["-5", "−5", "-$5", "$-5.00", "It is -5 °C.", "minus five", "3 - 8 = -5", "x = -5"],
    "0.5": ["0.50", ".5", "1/2", "½", r"\boxed{\dfrac{1}{2}}", r"$\frac12$", "0,5"],
    "-0.75": [r"-\frac{3}{4}", "-3/4"],
    "1/3": ["2/6"],
    "2.5": ["2 1/2", r"2\frac{1}{2}", "2½"],
    "15": ["15%", r"\boxed{15\%}", "15 percent", "15km", r"\boxed{15^\circ}", "About 15."],
    "12345678901234567890123": ["12,345,678,901,234,567,890,123"],
    None: [
        "",
        "I do not know.",
        "One cannot say.",
        "It is 3 or 4.",
        "Somewhere from 3 to 4.",
        "Between 3 and 4.",
        "3-4",
        "1/0",
        "44, 49, 70",
        r"\boxed{2\sqrt{3}}",
        r"\boxed{}",
        "Version 1.2.3",
        "Sorry, I can't help with that. Call 555 for support.",
        "Let us check each number between 40 and 49.",
        COUNT,
    ],
}


@pytest.mark.parametrize(
    ("reply", "answer"), [(reply, answer) for answer, each in NUMBERS.items() for reply in each]
)
def test_number(reply, answer):
    assert make_reader("number").read(reply, prompt=COUNT).answer == answer


@pytest.mark.parametrize(
    ("reply", "answer"),
    [
        ("4 + 9 = 13, then", None),
        ("The answer is 12", None),
        (r"\boxed{2} since 4", "2"),
        ("7", "7"),
    ],
)
def test_number_in_a_cut_reply(reply, answer):
    assert make_reader("number").read(reply, truncated=True).answer == answer


@pytest.mark.parametrize(
    "reply",
    [
        "new york",
        "  New   York.\n",
        '"New York."',
        "“New York”.",
        "**New York**",
        "```\nNew York\n```",
        "<think>Boston?</think>New York",
        "It is the largest.\n\n**Answer:** New York",
        "The answer is New York.",
        "New York.<|im_end|>",
        r"\boxed{\text{New York}}",
    ],
)
def test_exact_forgives_presentation(reply):
    reader = make_reader("exact")
    assert reader.read(reply).answer == reader.canonical("New York") == "new york"


@pytest.mark.parametrize(
    ("left", "right"),
    [("007", "7"), ("1.0", "1"), ("C++", "C"), (".5", "5"), ("-1", "1"), ("__init__", "init")],
)
def test_exact_keeps_what_differs(left, right):
    reader = make_reader("exact")
    assert reader.read(left).answer != reader.read(right).answer


def test_exact_tells_a_cut_reply_from_a_wrong_one():
    reader, item = make_reader("exact"), Item("1", "New York", {})
    assert reader.read_item("New", item, truncated=True).answer is None
    assert reader.read_item("New York", item, truncated=True).answer == "new york"
    assert reader.read_item("New", Item("1", None, {}), truncated=True).answer == "new"


VALUE = '{"a":[1,"é}"],"b":null}'


@pytest.mark.parametrize(
    ("reply", "reading"),
    [
        ('{"b": null,\n "a": [1.0, "\\u00e9}"]}', Reading(VALUE)),
        (f"<think>{{}}</think>{VALUE}", Reading(VALUE)),
        (f"```json\n{VALUE}\n```", Reading(VALUE, as_asked=False)),
        (f"```{VALUE}```", Reading(VALUE, as_asked=False)),
        (f"Sure {{name}}! Here: {VALUE} See [1].", Reading(VALUE, as_asked=False)),
        (f'First {{"a": 0}}, but better:\n{VALUE}', Reading(VALUE, as_asked=False)),
        ("```\n42\n```", Reading("42", as_asked=False)),
        ('{"a": "<think>"}', Reading('{"a":"<think>"}')),
        ('"\\ud800"', Reading('"\\ud800"')),
        ('{"outer": {"a": 1}, "b": ', Reading(None)),
        ('{"outer": {"a": 1},}', Reading(None)),
        ("{'a': [1]}", Reading(None)),
        ('{"a": NaN}', Reading(None)),
        ("[" * 100_000 + "]" * 100_000, Reading(None)),
    ],
    ids=lambda value: str(value)[:30],
)
def test_json(reply, reading):
    assert make_reader("json").read(reply) == reading


def test_json_keeps_types_and_the_order_of_lists():
    texts = ["[1,2]", "[2,1]", '["1",2]', "[true,2]"]
    assert len({make_reader("json").read(text).answer for text in texts}) == 4


@pytest.mark.parametrize(
    "reply",
    [
        "[[0, 1], [2, 3]]",
        "```python\n[\n  [0, 1],\n  [2, 3],\n]\n```",
        "[[0 1]\n [2 3]]",
        "0 1\n2 3",
        "The output is:\n\n01\n23\n\nDone.",
        "[0, 1]\n[2, 3]",
        "| 0 | 1 |\n|---|---|\n| 2 | 3 |",
        "\\begin{bmatrix}\n0 & 1 \\\\\n2 & 3\n\\end{bmatrix}",
        "The input [[1,1],[1,1]] becomes [[0,1],[2,3]].",
        "Output: [[0,1],[2,3]], made from the input [[1,1],[1,1]].",
        "[[5,5]] No, wait: [[0,1],[2,3]]",
        "Example 1 gives [[5,5]]. The final grid:\n0 1\n2 3",
    ],
)
def test_grid(reply):
    assert make_reader("grid").read(reply).answer == "[[0,1],[2,3]]"


@pytest.mark.parametrize(
    "reply",
    [
        "No idea.",
        "[[0,1],[2]]",
        "[[0,1],\n[2,3],\n[4,",
        "[[10,1]]",
        "Given [[1]], I get [[2,",
        "[]",
    ],
)
def test_no_grid(reply):
    assert make_reader("grid").read(reply).answer is None


def test_a_grid_in_cut_reasoning_is_no_answer():
    reader = make_reader("grid")
    assert reader.read("Look at [[1,2]] and", truncated=True).answer is None
    assert reader.read("0 1\n2 3", truncated=True).answer is None
    assert reader.read("[[1,2]]\n\nThe rule is", truncated=True).answer == "[[1,2]]"


@pytest.mark.parametrize(
    ("reference", "number"),
    [("1200,5", "1200.5"), ("1 200,50", "1200.5"), ("1,200", "1200"), ("(7)", None), ("7-", None)],
)
def test_a_reference_from_a_spreadsheet_is_read_right_or_not_at_all(reference, number):
    assert make_reader("number").canonical(reference) == number
