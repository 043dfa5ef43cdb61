import subprocess

import numpy as np
import pytest

import llmdrift
from llmdrift.detectors import score_texts
from llmdrift.detectors.engine.token_stats import TokenStats
from llmdrift.detectors.methods.late_stage import stability
from support import tiny_models
from support.cli import COMMAND

pytestmark = pytest.mark.local

SIX = ["likelihood", "rank", "logrank", "entropy", "lrr", "fast-detectgpt"]


def plain_scores(scorer, text, sampler=None):
    """By the definitions: one text, the stock model, and ranks from a sort."""
    from transformers import AutoModelForCausalLM, AutoTokenizer

    ids = AutoTokenizer.from_pretrained(scorer[3:])(text, return_tensors="pt").input_ids
    logits, others = (
        AutoModelForCausalLM.from_pretrained(each[3:])(ids).logits[0, :-1, :259].detach().double()
        for each in (scorer, sampler or scorer)
    )
    log_p, q, targets = logits.log_softmax(-1), others.softmax(-1), ids[0, 1:, None]
    chosen = log_p.gather(1, targets)[:, 0]
    rank = (logits.argsort(descending=True) == targets).nonzero()[:, 1].double() + 1
    mean = (q * log_p).sum(-1)
    variance = (q * log_p**2).sum(-1) - mean**2
    scores = {
        "likelihood": chosen.mean(),
        "rank": -rank.mean(),
        "logrank": -rank.log().mean(),
        "entropy": -(log_p.exp() * log_p).sum(-1).mean(),
        "lrr": -chosen.mean() / rank.log().mean(),
        "fast-detectgpt": (chosen - mean).sum() / variance.sum().sqrt(),
        "binoculars": -chosen.mean() / mean.mean(),
    }
    return {name: float(score) for name, score in scores.items()}


def assert_plain(names, texts, scorer, sampler=None, **options):
    expected = [plain_scores(scorer, text, sampler) if len(text) > 1 else {} for text in texts]
    for name in names:
        found = score_texts(texts, name, scorer=scorer, sampler=sampler, **options)
        assert found == pytest.approx([each.get(name) for each in expected], abs=2e-4), name


@pytest.mark.parametrize(
    "config",
    [
        {"kind": "gpt2"},
        {"kind": "llama"},
        {"kind": "gptj", "rotary_dim": 4},
        {"kind": "gpt_neo", "attention_types": [[["global", "local"], 1]], "window_size": 8},
        {"kind": "gpt_neox"},
        {"kind": "bloom"},
        {"kind": "opt", "ffn_dim": 48, "word_embed_proj_dim": 16, "init_std": 0.3},
        {"kind": "gemma2", "final_logit_softcapping": 3.0, "sliding_window": 8},
        {"kind": "mixtral", "num_local_experts": 2},
    ],
    ids=lambda config: config["kind"],
)
def test_shared_prefixes_change_no_score_in_any_architecture(tmp_path, texts, config):
    tiny_models.build(tmp_path, **config)
    assert_plain(SIX, texts, f"hf:{tmp_path}")


def test_small_batches_and_chunks_change_no_score(scorer, texts, monkeypatch):
    from llmdrift.models.local import causal

    monkeypatch.setitem(causal._LOGITS_AT_ONCE, "cpu", 259 * 7)
    sizes, logits = [], causal.CausalModel.logits
    monkeypatch.setattr(
        causal.CausalModel, "logits", lambda self, x: sizes.append(len(x)) or logits(self, x)
    )
    assert_plain(SIX, texts, scorer, batch_tokens=40, device="cpu")
    assert max(sizes) == 7


def test_a_second_model_gives_the_expectations(scorer, sampler, texts):
    assert_plain(["fast-detectgpt", "binoculars"], texts, scorer, sampler)


def test_half_precision_is_close_and_stored_apart(scorer, texts):
    exact, half = (
        score_texts(texts, "likelihood", scorer=scorer, dtype=d) for d in ("float32", "bfloat16")
    )
    assert half != exact and half == pytest.approx(exact, abs=0.1)


def test_late_stage_follows_its_definition():
    log_p = np.random.default_rng(0).normal(size=45)
    late = range(22, 45)
    dispersion = np.std([abs(log_p[at] - log_p[at - 1]) for at in late])
    volatility = np.mean([log_p[at - 10 : at + 11].std() for at in late])
    assert stability(TokenStats(*[log_p] * 5)) == pytest.approx(-dispersion - volatility)
    assert stability(TokenStats(*[log_p[:3]] * 5)) is None


def test_the_fusion_is_a_sum(scorer, texts):
    late, fast, both = (
        np.array(score_texts(texts[:4], name, scorer=scorer))
        for name in ("late-stage", "fast-detectgpt", "late-stage-fusion")
    )
    assert both == pytest.approx(late + fast)


def test_a_long_text_is_cut_and_counted(scorer, own_family):
    assert score_texts(["ab" * 400], "rank", scorer=scorer) == score_texts(
        ["ab" * 150], "rank", scorer=scorer
    )
    result = llmdrift.detect(own_family, "likelihood", scorer=scorer, max_tokens=20)
    assert [(cell["cut"], cell["auroc"]) for cell in result.cells] == [(24, 0.5)] * 2
    assert "48 of 48 texts were cut" in " ".join(result.notes)


def test_mismatched_vocabularies_fail_before_any_weights_load(scorer, texts, loads):
    with pytest.raises(llmdrift.UsageError, match="different vocabularies"):
        score_texts(texts, "binoculars", scorer=scorer)
    assert loads == []


def test_a_masked_language_model_is_refused(tmp_path, texts):
    tiny_models.build(tmp_path, "bert", "AutoModelForMaskedLM")
    with pytest.raises(llmdrift.UsageError, match="reads ahead"):
        score_texts(texts, scorer=f"hf:{tmp_path}")


def test_one_pass_serves_every_detector_and_every_later_run(
    own_family, scorer, sampler, loads, monkeypatch
):
    from llmdrift.models.local.causal import CausalModel

    passes, states = [], CausalModel.states
    monkeypatch.setattr(
        CausalModel, "states", lambda self, x: passes.append(self.name) or states(self, x)
    )
    options = {"scorer": scorer, "sampler": sampler, "batch_tokens": 10**5}
    llmdrift.detect(own_family, [*SIX, "binoculars"], **options)
    assert passes == loads == [scorer, sampler]
    llmdrift.detect(own_family, ["late-stage", "late-stage-fusion", "fused"], **options)
    assert passes == loads == [scorer, sampler]


def test_a_warm_command_never_imports_transformers(cli, own_family, scorer):
    flags = ["detect", "--family", own_family, "--scorer", scorer]
    cold = cli(*flags)
    warm = subprocess.run(
        [COMMAND[0], "-X", "importtime", *COMMAND[1:], *flags], capture_output=True, text=True
    )
    assert warm.stdout == cold.out and "numpy" in warm.stderr and "transformers" not in warm.stderr


def test_changed_weights_are_measured_again(tmp_path, texts):
    scores = []
    for spread in (0.3, 0.1):
        tiny_models.build(tmp_path, initializer_range=spread)
        scores.append(score_texts(texts, scorer=f"hf:{tmp_path}"))
    assert scores[0] != scores[1]


def test_a_run_that_runs_out_of_memory_resumes(scorer, texts, monkeypatch):
    from llmdrift.models.local.causal import CausalModel

    rows, states = [], CausalModel.states

    def fails_once(self, layout):
        rows.append(layout.tokens.tobytes())
        if len(rows) == 3:
            raise RuntimeError("CUDA out of memory")
        return states(self, layout)

    monkeypatch.setattr(CausalModel, "states", fails_once)
    with pytest.raises(llmdrift.MeasurementError, match="--batch-tokens"):
        score_texts(texts, scorer=scorer, batch_tokens=1)
    assert_plain(SIX, texts, scorer, batch_tokens=1)
    assert len(rows) == len(set(rows)) + 1


@pytest.mark.upstream
def test_gpt2_gives_the_reference_scores():
    """From the Fast-DetectGPT authors' code, for the first two human texts of the file."""
    expected = {
        "likelihood": [-3.686827, -3.431362],
        "rank": [-132.839279, -108.861542],
        "logrank": [-2.205338, -1.920416],
        "entropy": [3.319202, 3.453530],
        "lrr": [1.671774, 1.786781],
        "fast-detectgpt": [-0.156366, 2.012047],
    }
    where = {"version": "gpt-4o-2024-05-13", "domain": "pubmed", "limit": 2, "dtype": "float32"}

    def human_scores(name, **options):
        items = llmdrift.detect("gpt-4o", name, **where, **options).items()
        return [row["score"] for row in items if row["source"] == "human"]

    for name, scores in reversed(expected.items()):
        found = human_scores(name, sampler="hf:distilbert/distilgpt2")
        assert found == pytest.approx(scores, rel=1e-3, abs=1e-3), name
    assert human_scores("fast-detectgpt") == pytest.approx([-1.120948, 0.068016], abs=1e-3)
