"""The inferred readers against labels that were published with the replies."""

import pytest

from benchmarks import readers_agreement as published
from benchmarks.readers_agreement import GSM8K, GSM8K_REPLIES, agreement
from llmdrift.sources.download import fetch

pytestmark = pytest.mark.upstream


def test_short_answers_agree_with_evounas_annotators():
    """A quarter of the questions, from the half that no rule was written for."""
    result = agreement(published.evouna(slice(1, None, 4)))
    assert result.agreed >= 0.93
    assert result.unsure <= 0.1 < 0.4 <= result.disagreements_unsure


def test_quantities_agree_with_financebenchs_annotators():
    result = agreement(published.financebench())
    assert (result.replies, result.agreed >= 0.92, result.unsure <= 0.2) == (364, True, True)


def test_numbers_agree_with_every_label_of_gsm8k():
    result = agreement(published.gsm8k())
    assert (result.replies, result.agreed, result.unsure < 0.001) == (5276, 1, True)


def test_gsm8k_as_published_shows_its_regression(cli):
    model = f"file:{fetch(GSM8K_REPLIES)}"
    [study] = cli(
        *("compare", model, model, "--study", fetch(GSM8K), "--json"),
        *("--baseline-reply-column", "175b_verification.solution"),
        *("--candidate-reply-column", "6b_finetuning.solution"),
    ).json["studies"]
    assert (study["verdict"], round(study["delta"], 3)) == ("regressed", -0.346)
