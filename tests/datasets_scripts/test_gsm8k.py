import pytest

import llmdrift

pytestmark = pytest.mark.upstream


def test_the_published_models_score_as_their_authors_say():
    [found] = llmdrift.compare(
        "recorded:175b_verification", "recorded:6b_finetuning", "gsm8k"
    ).studies
    scores = found.difference.baseline, found.difference.candidate
    assert (found.verdict, found.difference.n) == ("regressed", 1319)
    assert [round(score, 3) for score in scores] == [0.563, 0.217]
