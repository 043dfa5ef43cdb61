"""Every output of one result gives the same findings, each with its own p-value."""

import json
import re
from pathlib import Path
from xml.etree import ElementTree

import pytest

import llmdrift
from llmdrift.reports.html import render_html
from llmdrift.reports.junit import render_junit
from llmdrift.reports.markdown import render_markdown
from support.samples import compared, quiz, right_on, study_of

BOTS = """
import json
from llmdrift.records import Reply, ToolCall

def number(prompt):
    return int(prompt.split()[1])

def old(prompt):
    return f"Yes, order {number(prompt)} ships today."

def same(prompt):
    return old(prompt)

def vague(prompt):
    return "Yes, it ships today." if number(prompt) % 4 == 3 else old(prompt)

def wrong(prompt):
    return "No." if number(prompt) % 4 == 3 else old(prompt)

def eager(prompt, refusals):
    refuses = number(prompt) < 100 + refusals
    return "I'm sorry, but I can't help with that." if refuses else f"Certainly! {old(prompt)}"

def refuses_2(prompt):
    return eager(prompt, 2)

def refuses_6(prompt):
    return eager(prompt, 6)

def down(prompt):
    if number(prompt) % 2:
        raise ValueError("the server is down")
    return old(prompt)

def euros(prompt):
    return json.dumps({"total": number(prompt), "unit": "EUR"})

def cents(prompt):
    return json.dumps({"total": 100 * number(prompt), "unit": "EUR"})

def calls(prompt, tool):
    return Reply(tool_calls=(ToolCall("1", tool, json.dumps({"order": number(prompt)})),))

def looks_up(prompt):
    return calls(prompt, "look_up")

def refunds(prompt):
    return calls(prompt, "refund" if number(prompt) % 2 else "look_up")

def judge(prompt):
    return "It names the order.\\n" + ("B" if "it ships" in prompt.split("REPLY B")[0] else "A")
"""
GRADED = "reference: wanted\nreader: yes-no\nslices: [kind]\n"
CHECKED = GRADED + 'checks: {names_order: {contains: "{n}"}}\n'
JUDGED = {"metric": "preference", "judge": "py:bots.py:judge"}
ONE_FALL = "100.0% → 75.0%"
# The models, the study, further options, and what each output must say.
CASES = {
    "a check on one slice": (
        ("old", "vague"),
        CHECKED,
        {},
        [
            "Check names_order: regressed",
            f"names_order.*{ONE_FALL}",
            r"d \(names_order\) [^%]*100.0% → 0.0%",
        ],
    ),
    "slices": (
        ("old", "wrong"),
        GRADED,
        {},
        ["25 got a worse answer", r"kind = d [^%]*100.0% → 0.0%", r"p = 6.0e-08 \(exact McNemar\)"],
    ),
    "two refusals in prose": (
        ("old", "refuses_2"),
        "",
        {},
        [
            "100.0% → 98.0%",
            r"2 fell, 0 rose. p = 0.5 \(exact McNemar\)",
            r"e-\d\d \(text\)",
            "Certainly",
        ],
    ),
    "six refusals in prose": (
        ("old", "refuses_6"),
        "",
        {},
        [r"6 fell, 0 rose. p = 0.031 \(exact McNemar\)", r"e-\d\d \(text\)", "6 newly refused"],
    ),
    "json": (
        ("euros", "cents"),
        "reader: json\n",
        {},
        [
            r"fields: regressed. p = \S+e-\d+",
            "Fields that moved.*total [^%]*100.0% → 0.0%",
        ],
    ),
    "tools": (
        ("looks_up", "refunds"),
        "",
        {},
        [r"fields: regressed. p = \S+e-\d+", '"refund" on 50 more', "100.0% → 50.0%"],
    ),
    "judge": (("old", "vague"), "", JUDGED, ["win rate is 37.5%", "won 0, lost 25 and tied 75"]),
    "candidates": (
        ("old", "wrong", "same"),
        GRADED,
        {},
        [ONE_FALL, r"same \W*inconclusive 100.0%.*wrong \W*regressed 75.0%.*old baseline"],
    ),
    "failed gate": (
        ("old", "wrong"),
        GRADED + "gate: {fail_on: [slice], min_score: 0.9}",
        {},
        ["Gate failed: slice kind = d fell; accuracy 75.0% is below the required 90.0%"],
    ),
    "invalid": (("old", "down"), GRADED, {}, ["invalid", "Errors took over", "50 × .*is down"]),
    "sensitive": (
        ("old", "wrong"),
        "reference: wanted\nreader: yes-no\nslices: [copy]\nid: copy\nsensitive: true\n"
        "gate: {must_pass: critical}",
        {},
        [r"must-pass item\(s\) failed\.", "copy = hidden value 4 ", ONE_FALL],
    ),
}


def words(text):
    """Without markup, escapes and layout."""
    text = re.sub(r"<(script|style)\b.*?</\1>", "", text, flags=re.DOTALL)
    text = re.sub(r"</?(?:a|b|strong)\b[^>]*>|[\\`*\u200b]", "", text)
    text = re.sub(r"</?[a-z][^>]*>|\|", " ", text).replace("&#34;", '"').replace("&#39;", "'")
    return " ".join(text.split())


def drawn(result):
    junit = "".join(ElementTree.fromstring(render_junit(result).encode()).itertext())
    outputs = {"str": str(result), "markdown": render_markdown(result), "junit": junit}
    return {name: words(text) for name, text in (outputs | {"html": render_html(result)}).items()}


@pytest.mark.parametrize("case", CASES)
def test_every_output_gives_the_same_findings(cli, tmp_path, monkeypatch, case):
    names, declared, options, findings = CASES[case]
    monkeypatch.chdir(tmp_path)
    rows = (
        {"prompt": f"Order {n}", "n": n, "copy": f"item-{n}", "wanted": "yes"}
        | {"kind": "abcd"[n % 4], "critical": n == 103}
        for n in range(100, 200)
    )
    Path("orders.jsonl").write_text("\n".join(map(json.dumps, rows)))
    Path("orders.yaml").write_text(f"dataset: orders.jsonl\n{declared}")
    Path("bots.py").write_text(BOTS)
    baseline, *candidates = (f"py:bots.py:{name}" for name in names)
    flags = [part for name, value in options.items() for part in (f"--{name}", value)]

    printed = cli("compare", baseline, *candidates, "--study", "orders.yaml", *flags)
    result = llmdrift.compare(baseline, candidates, "orders.yaml", **options)
    verdicts = [comparison.studies[0].verdict for comparison in result]
    for output, text in (drawn(result) | {"terminal": words(printed.out)}).items():
        missing = [said for said in (*findings, *verdicts) if not re.search(said, text)]
        assert not missing, f"{output}: {text}"


def test_a_table_of_verdicts_names_the_test_that_gave_one():
    prose = study_of([{"prompt": f"Order {n}"} for n in range(60)], "prose", reference=None)
    result = compared((prose, "It ships.", "Certainly! It ships."), (quiz(), "Yes", "Yes"))
    p_value = f"{result.studies[0].text_test.p_adjusted:.1e}"
    for output, text in drawn(result).items():
        assert re.search(f"[Tt]ext: p = {p_value}", text), output


@pytest.mark.parametrize("size", [3, 6, 7, 12, 40, 200])
def test_no_sentence_contradicts_the_verdict_or_the_interval(size):
    for wrong in sorted({0, 1, 5, 6, size // 2, size} & {*range(size + 1)}):
        [study] = compared((quiz(size), "Yes", right_on(size - wrong))).studies
        text, (low, high) = str(study), study.difference.ci
        assert study.reason is None or study.reason in text
        if "Neither a change" in text:
            assert study.verdict == "inconclusive"
            assert low <= 0 <= high
        if "within the margin" in text:
            assert -0.03 < low <= high < 0.03
        if study.verdict == "regressed":
            assert "can show" not in text


def test_a_list_that_is_cut_keeps_the_slice_that_moved_and_counts_the_rest():
    rows = [{"prompt": f"Is {n} odd?", "reference": "yes", "part": n // 12} for n in range(360)]
    study = study_of(rows, reader="yes-no", slices=["part"])
    outputs = drawn(compared((study, "Yes", right_on(348))))
    assert all(re.search("part = 29 [^%]*100.0% → 0.0%", text) for text in outputs.values())
    for output, heading in {"str": 23, "markdown": 23, "junit": 10}.items():
        assert f"Breakdown ({heading} more in --json)" in outputs[output]
    assert "more in --json" not in outputs["html"]
