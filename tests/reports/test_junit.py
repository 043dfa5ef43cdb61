from xml.etree import ElementTree

import pytest
from hypothesis import given
from hypothesis import strategies as st

from llmdrift.records import Reply
from llmdrift.reports.junit import render_junit
from support.samples import FAILED, compared, quiz, right_on

ANY_TEXT = st.text(st.characters() | st.sampled_from('\0\x1b\ud800\ufffe\uffff<&"]>'), max_size=20)


def parsed(comparison, fail_on=None):
    return ElementTree.fromstring(render_junit(comparison.failing_on(fail_on)).encode())


@pytest.mark.parametrize(
    ("fail_on", "failing"), [(None, []), ("regression", ["fell"]), ("change", ["fell", "rose"])]
)
def test_a_tripped_gate_is_a_failure_and_an_invalid_study_an_error(fail_on, failing):
    comparison = compared(
        (quiz(name="fell"), "Yes", right_on(10)),
        (quiz(name="rose"), right_on(10), "Yes"),
        (quiz(name="same"), "Yes", "Yes"),
        (quiz(name="down"), "Yes", FAILED),
    )
    root = parsed(comparison, fail_on)
    assert [case.get("name") for case in root.iterfind(".//testcase[failure]")] == failing
    assert [case.get("name") for case in root.iterfind(".//testcase[error]")] == ["down"]
    for counted in (root, root.find("testsuite")):
        counts = [counted.get(name) for name in ("tests", "failures", "errors")]
        assert counts == ["4", str(len(failing)), "1"]
    assert "100.0% → 25.0%" in root.find(".//testcase[@name='fell']/system-out").text


def test_the_message_of_an_error_gives_its_reason():
    error = parsed(compared((quiz(), "Yes", FAILED))).find(".//error")
    assert error.get("message") == "invalid: Nothing could be paired, so there is no result."


@given(ANY_TEXT)
def test_any_text_gives_valid_xml(text):
    comparison = compared((quiz(2, name=text), "Yes", Reply(error=f"x{text}")), names=(text, text))
    name = parsed(comparison).find(".//testcase").get("name")
    assert name == text or not text.isprintable()


def test_an_error_that_repeats_a_sensitive_prompt_is_left_out():
    refused = Reply(error="Blocked: SECRET")
    assert "SECRET" in render_junit(compared((quiz(), "Yes", refused)))
    assert "SECRET" not in render_junit(compared((quiz(sensitive=True), "Yes", refused)))
