"""Replies that other tools' readers were reported to get wrong."""

from pathlib import Path

import pytest

from support.reading import score
from support.tables import read_jsonl

CASES = read_jsonl(Path(__file__).with_name("reader_cases.jsonl"))


@pytest.mark.parametrize("case", CASES, ids=[case["kind"] for case in CASES])
def test_it_scores_right(case):
    assert score(case["reply"], case["reference"], case["prompt"], case["reader"]) == case["score"]
