import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from sklearn.metrics import roc_auc_score, roc_curve

from llmdrift.content import content_dir, import_content
from llmdrift.reproduce import reproduce

auroc = import_content("metrics", "auroc.scoring")
emg = import_content("metrics", "emg.scoring")

TIED_SCORES = st.lists(st.integers(0, 12), min_size=1, max_size=45)


@settings(max_examples=25)
@given(TIED_SCORES, TIED_SCORES, st.randoms())
def test_a_resample_agrees_with_scikit_learn(human, machine, random):
    scores = np.array(human + machine, float)
    labels = np.arange(len(scores)) >= len(human)
    weights = np.array([[random.randint(1, 3) for _ in scores]], np.uint8)
    found = auroc.resampled(scores, labels, np.arange(len(scores)), weights)
    fpr, tpr, _ = roc_curve(labels, scores, sample_weight=weights[0], drop_intermediate=False)
    assert found["auroc"][0] == pytest.approx(
        roc_auc_score(labels, scores, sample_weight=weights[0])
    )
    assert found["tpr_at_1_fpr"][0] == pytest.approx(tpr[fpr <= 0.01].max())
    assert found["tpr_at_5_fpr"][0] == pytest.approx(tpr[fpr <= 0.05].max())


def test_the_interval_covers_the_true_auroc_about_95_times_in_100():
    generator, labels = np.random.default_rng(0), np.repeat([False, True], 40)
    counts, truth = auroc.draw_counts(80, [0])[:301], 0.7602  # Φ(1 / √2)
    covered = 0
    for _ in range(200):
        scores = generator.normal(size=80) + labels
        low, high = auroc.interval(auroc.resampled(scores, labels, np.arange(80), counts)["auroc"])
        covered += low <= truth <= high
    assert 180 <= covered <= 198


@pytest.mark.parametrize(
    ("scores", "labels"), [([1, 2], [1, 1]), ([1, 2], [0, 2]), ([1, np.nan], [0, 1]), ([1], [0, 1])]
)
def test_auroc_refuses_bad_input(scores, labels):
    with pytest.raises(ValueError, match=r"score|Labels"):
        auroc.auroc(scores, labels)


def test_emg_takes_the_base_from_any_position():
    expected = {"emg": -100 * 0.15 / 1.05, "mean_change": -0.15, "volatility": 0.05}
    assert emg.emg([0.9, 0.7, 0.8]) == pytest.approx(expected)
    assert emg.emg([0.7, 0.9, 0.8], base=1) == pytest.approx(expected)


@pytest.mark.parametrize(
    ("aurocs", "base"),
    [([0.5], 0), ([85, 80], 0), ([0.5, np.nan], 0), ([0.5, 0.6], 2), ([0.5, 0.6], -1)],
)
def test_emg_refuses_bad_input(aurocs, base):
    with pytest.raises(ValueError, match=r"AUROC|base"):
        emg.emg(aurocs, base)


def test_the_evaluate_modules_take_batches(tmp_path):
    import evaluate

    def load(name):
        script = content_dir("metrics") / name / f"{name}.py"
        return evaluate.load(str(script), keep_in_memory=True, cache_dir=str(tmp_path))

    module = load("emg")
    module.add_batch(aurocs=[0.9, 0.7])
    module.add(aurocs=0.8)
    assert module.compute(base=0)["mean_change"] == pytest.approx(-0.15, abs=1e-12)
    assert module.compute(aurocs=[0.5, 0.5])["emg"] == 0
    module = load("auroc")
    module.add_batch(predictions=[1.0, 1 + 1e-12], references=[0, 1])
    assert module.compute()["auroc"] == 1
    with pytest.raises(ValueError, match="reference"):
        module.compute(predictions=[1, 2], references=[0.9, 1])


def test_thirteen_cells_of_table_2_follow_from_table_1(cli):
    result = reproduce("evobench")
    assert result.count("match") == 13
    others = {
        (c.subject, c.measure): round(c.recomputed, 2) for c in result.checks if c.status != "match"
    }
    assert others == {
        ("fast-detectgpt", "EMG on pruning"): -24.72,
        ("radar", "EMG on fine-tuning"): 0.19,
        ("radar", "EMG on pruning"): -2.47,
    }
    assert cli("reproduce", "evobench").status == 0


def test_the_published_tables_use_the_projects_names():
    from llmdrift.detectors.data.families import all_families
    from llmdrift.detectors.registry import detector_names

    published, families = import_content("datasets_scripts", "_published.evobench"), all_families()
    detectors = {row["detector"] for row in published.published_emg()}
    assert len(detectors) == 14 and detectors <= set(detector_names())
    for row in published.published_auroc():
        assert row["version"] in [each.name for each in families[row["family"]].versions]
        assert np.mean(list(row["domains"].values())) == pytest.approx(row["auroc"], abs=0.011)
