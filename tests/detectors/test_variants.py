import random

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import llmdrift
from llmdrift.detectors import score_texts
from llmdrift.detectors.engine import rewriting
from llmdrift.detectors.engine.context import DetectorContext
from llmdrift.detectors.methods._variants import perturbations, regenerations
from llmdrift.detectors.options import DetectorOptions

TEXT = (
    "The harbour was quiet that morning, and the boats that had come in late lay along the wall "
    "while their crews slept in the houses on the hill."
)
T5 = "hf:google-t5/t5-small"


@given(st.integers(0, 500), st.integers())
def test_spans_lie_inside_the_text_and_never_touch(words, seed):
    starts = rewriting.choose_spans(words, random.Random(seed))
    assert len(starts) == int(0.3 * min(words, 350) / 4)
    assert all(0 <= start <= words - 2 for start in starts)
    assert all(np.diff(starts) >= 3)


def test_fills_are_read_in_order_and_put_back():
    words = list("abcdefg")
    assert rewriting.masked(words, [0, 4]) == "<extra_id_0> c d <extra_id_1> g"
    fills = rewriting.read_fills("<extra_id_0> X Y Z<extra_id_1><extra_id_2> ignored", 2)
    assert rewriting.replace_spans(words, [0, 4], fills) == "X Y Z c d g"
    assert rewriting.read_fills("<extra_id_0> X", 2) is None
    assert rewriting.read_fills("<extra_id_1> X <extra_id_0> Y", 2) is None


@pytest.mark.local
def test_detectgpt_and_npr_share_their_perturbations(scorer, loads):
    options = {"scorer": scorer, "filler": T5, "perturbations": 3, "max_tokens": 1024}
    detectgpt, npr = (
        score_texts([TEXT, "Too short."], name, **options) for name in ("detectgpt", "npr")
    )
    [variants] = perturbations(DetectorContext(DetectorOptions(**options)), [TEXT])
    assert loads.count(T5) == 1
    assert len({TEXT, *variants}) == 4 and not any("<" in each for each in variants)
    own, *others = score_texts([TEXT, *variants], "likelihood", scorer=scorer)
    assert detectgpt == [pytest.approx((own - np.mean(others)) / np.std(others)), None]
    own, *others = score_texts([TEXT, *variants], "logrank", scorer=scorer)
    assert npr == [pytest.approx(np.mean(others) / own), None]


@pytest.mark.local
def test_a_filler_that_never_fills_is_given_up_on(scorer, monkeypatch):
    tries = []
    monkeypatch.setattr(rewriting, "_load_filler", lambda _: None)
    monkeypatch.setattr(rewriting, "_fill", lambda *args: tries.append(1) or ["no"] * len(args[2]))
    assert score_texts([TEXT], "detectgpt", scorer=scorer) == [None]
    assert len(tries) == rewriting.FILL_TRIES


@pytest.mark.local
def test_a_filler_must_know_the_sentinels(scorer):
    with pytest.raises(llmdrift.UsageError, match="cannot fill masks"):
        score_texts([TEXT], "npr", scorer=scorer, filler=scorer)


@pytest.mark.local
def test_dna_gpt_regenerates_the_second_half_by_its_seed(scorer, monkeypatch, tmp_path):
    text, options = TEXT[:30], {"scorer": scorer, "regenerations": 3, "max_tokens": 1024}
    found = score_texts([text, "ab"], "dna-gpt", **options)
    monkeypatch.setenv("LLMDRIFT_HOME", str(tmp_path))
    _, variants = regenerations(DetectorContext(DetectorOptions(**options)), [TEXT[30:50], text])
    assert len(set(variants)) == 3 and all(each.startswith("The harbour") for each in variants)
    assert all(len(each.split(" ")) <= len(text.split(" ")) for each in variants)
    own, *others = score_texts([text, *variants], "likelihood", scorer=scorer)
    assert found == [pytest.approx(own - np.mean(others), abs=1e-5), None]
    assert score_texts([text], "dna-gpt", seed=1, **options) != found[:1]


@pytest.mark.local
def test_a_regeneration_keeps_a_question_and_ends_at_200_tokens(scorer):
    context = DetectorContext(DetectorOptions(scorer=scorer, regenerations=1, max_tokens=1024))
    [[answered], [long]] = regenerations(context, [f"Question: Why? Answer: {TEXT[:20]}", TEXT * 3])
    assert answered.startswith("Question: Why? Answer:") and TEXT[:9] not in answered
    assert long.startswith(TEXT) and len(long) <= 200  # a token is a byte here
