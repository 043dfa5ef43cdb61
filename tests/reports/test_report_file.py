"""What is in the report's file, whether or not a browser shows it."""

import json
import re
from collections import Counter

from hypothesis import given
from hypothesis import strategies as st

import llmdrift
from llmdrift.document import Limits, document
from llmdrift.figures.chart import Axis
from llmdrift.records import Reply
from llmdrift.reports.html import draw_page, render_html
from support.samples import MARKUP, compared, quiz, right_on, study_of


def data_of(html):
    return json.loads(re.search(r'type="application/json">(.*?)</script>', html, re.DOTALL)[1])


@given(st.text(st.characters() | st.sampled_from("\0\ud800\u2028\r<\\"), max_size=20))
def test_any_reply_survives_and_none_ends_its_element(text):
    reply = f"No. {text}{MARKUP}"
    html = render_html(compared((quiz(1), "Yes", reply), names=(reply, reply)))
    assert reply in data_of(html.encode().decode())["texts"]
    assert html.count("<script") == html.count("</script") == 2
    assert not any(piece in html for piece in ("\0", "<img", "<!--"))


def test_a_sensitive_study_leaves_no_text_unless_asked():
    rows = [
        {"prompt": f"SECRET-prompt {i % 2}", "reference": "SECRET-reference"} for i in range(40)
    ]
    study = study_of(rows, sensitive=True, slices=["prompt"])
    failing = lambda i, _: "SECRET-reply" if i else Reply(error="Blocked: SECRET-error")  # noqa: E731
    comparison = compared((study, "SECRET-reference", failing), (quiz(name="open"), "Yes", "No"))
    hidden, asked = render_html(comparison), render_html(comparison, show_sensitive=True)
    assert "secret" not in hidden.lower()
    assert "Question 3?" in hidden
    assert "--show-sensitive" in hidden
    assert all(f"SECRET-{part}" in asked for part in ("prompt", "reference", "reply", "error"))


def test_past_the_cap_rare_changes_are_kept_and_the_page_says_so():
    rare = compared((quiz(500), right_on(497), lambda i, _: "No" if i < 497 else "Yes"))
    assert "This page holds" not in render_html(rare)
    html = draw_page(document(rare, "team", Limits(items=50)))
    directions = Counter(item["direction"] for item in data_of(html)["items"])
    assert directions == {"regressed": 47, "improved": 3}
    assert "This page holds 50 of the 500 changed items" in html


def test_only_the_longest_texts_are_cut_and_they_keep_both_ends():
    long = lambda i, _: f"No, {i}. {'word ' * (2000 if i % 2 else 10)}THE END"  # noqa: E731
    html = draw_page(document(compared((quiz(), "Yes", long)), "team", Limits(characters=20_000)))
    texts = data_of(html)["texts"]
    assert sum(map(len, texts)) < 21_000
    assert long(0, "") in texts
    [cut] = [text for text in texts if text.startswith("No, 1. ")]
    assert re.fullmatch(r".*\[… 9,\d{3} characters left out …\].*THE END", cut, re.DOTALL)
    assert "keep their start and end" in html


@given(st.lists(st.floats(-1, 1), min_size=1, max_size=5))
def test_an_axis_holds_its_values_on_a_few_ticks(values):
    axis = Axis.covering(values)
    assert 2 <= len(axis.ticks) <= 7
    assert all(-1e-6 <= axis.share(value) <= 1 + 1e-6 for value in values)


def test_compare_writes_all_three_before_the_gate_trips(cli, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for name, column, value in (
        ("s", "reference", "yes"),
        ("a", "reply", "Yes"),
        ("b", "reply", "No"),
    ):
        lines = [f"prompt,{column}", *(f"Question {i}?,{value}" for i in range(20))]
        (tmp_path / f"{name}.csv").write_text("\n".join(lines))
    outputs = ("--html", "r.html", "--markdown", "r.md", "--junit", "r.xml")
    done = cli(
        "compare",
        "file:a.csv",
        "file:b.csv",
        "--study",
        "s.csv",
        "--fail-on",
        "regression",
        *outputs,
    )
    assert done.status == 1
    assert all("100.0% → 0.0%" in (tmp_path / name).read_text("utf-8") for name in outputs[1::2])


def test_a_run_has_a_page_too(tmp_path):
    (tmp_path / "s.csv").write_text("prompt,reference\nIs 2 prime?,yes\nIs 4 prime?,no")
    html = render_html(llmdrift.run(lambda prompt: "Yes", tmp_path / "s.csv"))
    assert "50.0%" in html
    assert "2 ok" in html
