"""The inferred readers against labels that were published with the replies."""

import pytest

from benchmarks.readers_agreement import GSM8K, GSM8K_REPLIES, Tally, agreement, evouna, gsm8k
from llmdrift.sources.download import fetch

pytestmark = pytest.mark.upstream


def test_short_answers_agree_with_evounas_annotators():
    """A quarter of the questions, from the half that no rule was written for."""
    assert agreement(sum(evouna(slice(1, None, 4)).values(), Tally())) >= 0.93


def test_numbers_agree_with_every_label_of_gsm8k():
    tally = sum(gsm8k().values(), Tally())
    assert (tally.total(), agreement(tally)) == (5276, 1)


def test_gsm8k_as_published_shows_its_regression(cli):
    model = f"file:{fetch(GSM8K_REPLIES)}"
    [study] = cli(
        *("compare", model, model, "--study", fetch(GSM8K), "--json"),
        *("--baseline-reply-column", "175b_verification.solution"),
        *("--candidate-reply-column", "6b_finetuning.solution"),
    ).json["studies"]
    assert (study["verdict"], round(study["delta"], 3)) == ("regressed", -0.346)
