"""`evaluate:` modules that score a whole set, against scikit-learn."""

import random

import pytest

import llmdrift
from support.tables import write_jsonl

sklearn_metrics = pytest.importorskip("sklearn.metrics")

MODULE = """
import datasets
import evaluate
from sklearn.metrics import f1_score
class F1(evaluate.Metric):
    def _info(self):
        number = datasets.Value("int32")
        features = datasets.Features({"predictions": number, "references": number})
        return evaluate.MetricInfo(description="", citation="", features=features)
    def _compute(self, predictions, references, labels=None, average="binary"):
        return {"f1": f1_score(references, predictions, labels=labels, average=average)}
"""
LABELS = ["anger", "joy", "sadness"]
REFUSAL = "I'm sorry, but I can't help with that."
REFERENCES = random.Random(0).choices(LABELS, [1, 6, 3], k=120)


def replies(wrong, refused=()):
    other = dict(zip(LABELS, [*LABELS[1:], LABELS[0]], strict=True))
    return [
        REFUSAL if at in refused else other[right] if at in wrong else right
        for at, right in enumerate(REFERENCES)
    ]


def model(said):
    return lambda prompt: said[int(prompt.split()[-1])]


def macro_f1(said, rows=slice(None)):
    return sklearn_metrics.f1_score(REFERENCES[rows], said[rows], labels=LABELS, average="macro")


@pytest.fixture
def study(tmp_path):
    def write(compute="{average: macro}", slices="[]"):
        (tmp_path / "f1").mkdir()
        (tmp_path / "f1" / "f1.py").write_text(MODULE)
        rows = (
            {"prompt": f"Mood of text {at}", "reference": right, "half": ("a", "b")[at >= 60]}
            for at, right in enumerate(REFERENCES)
        )
        write_jsonl(tmp_path / "rows.jsonl", rows)
        (tmp_path / "moods.yaml").write_text(
            f"dataset: rows.jsonl\nslices: {slices}\n"
            f"metric: {{name: 'evaluate:f1', compute: {compute}}}\n"
        )
        return tmp_path / "moods.yaml"

    return write


def test_refusals_are_misses_and_no_class_on_the_whole_and_on_each_slice(study):
    before, after = replies(wrong=[0]), replies(wrong=[0, 1, 2], refused=range(10, 17))
    [result] = llmdrift.compare(model(before), model(after), study(slices="[half]")).studies
    difference = result.difference
    assert difference.baseline == pytest.approx(macro_f1(before))
    assert difference.candidate == result.candidate_scores.score == pytest.approx(macro_f1(after))
    assert (result.verdict, difference.ci[0] < difference.delta < difference.ci[1] < 0) == (
        "regressed",
        True,
    )
    halves = [macro_f1(after, slice(60)), macro_f1(after, slice(60, None))]
    assert [part.candidate for part in result.slices] == pytest.approx(halves)
    parts = {cause.kind: cause.delta for cause in result.causes if cause.delta is not None}
    assert sum(parts.values()) == pytest.approx(difference.delta)
    only_refusals = macro_f1(replies(wrong=[0], refused=range(10, 17))) - macro_f1(before)
    assert parts["refusal"] == pytest.approx(only_refusals)


def test_early_stop_asks_such_a_measure_in_full(study, capsys):
    before, after = replies(wrong=[]), replies(wrong=range(5))
    [result] = llmdrift.compare(model(before), model(after), study(), early_stop=True).studies
    assert (result.difference.n, result.stopped_early_of) == (120, None)
    assert result.difference.candidate == pytest.approx(macro_f1(after))
    assert "cannot settle f1" in capsys.readouterr().err


def test_a_missing_keyword_is_named_before_any_model_is_asked(study):
    with pytest.raises(llmdrift.UsageError, match="average: macro"):
        llmdrift.run(lambda prompt: pytest.fail("it was asked"), study(compute="{}"))


def test_a_class_that_is_lost_whole_rules_out_equivalent(study):
    said = replies(wrong=[])
    failing = [None if right == "anger" else right for right in said]

    def candidate(prompt):
        if (reply := failing[int(prompt.split()[-1])]) is None:
            raise ConnectionError("the provider is down")
        return reply

    options = {"margin": 0.2, "max_errors": 0.2}
    [result] = llmdrift.compare(model(said), candidate, study(), **options).studies
    assert (result.verdict, result.reason.code) == ("inconclusive", "losses_unbounded")


def test_a_score_outside_its_declared_bounds_is_refused(study):
    said = replies(wrong=[])
    with pytest.raises(llmdrift.UsageError, match="outside its bounds"):
        llmdrift.compare(model(said), model(said), study("{average: macro}, bounds: [0, 0.5]"))
