"""`py:` and `evaluate:` metrics."""

from fractions import Fraction

import numpy as np
import pytest

import llmdrift
from llmdrift.decision import RATE
from llmdrift.errors import UsageError
from llmdrift.scoring import Measure
from llmdrift.scoring.declared import measure
from support.functions import as_model
from support.tables import write_jsonl

MODULE = """
import datasets
import evaluate
class Module(evaluate.Metric):
    def _info(self):
        text, number = datasets.Value("string"), datasets.Value("int32")
        features = datasets.Features({features})
        return evaluate.MetricInfo(description="", citation="", features=features)
    def _compute(self, predictions, references, scale=1):
        pairs = list(zip(predictions, references))
        return {result}
"""


def values(scores):
    return [each.value for each in scores.scored]


def test_a_function_gets_what_it_names(score):
    def seen(reply, row, *, prompt, reference=None, other=3):
        row["size"] += 1
        return len(reply) + len(prompt) + len(reference) + row["size"] + other

    scores = score("", ["ab"], [{"reference": "xyz", "size": 100}], metric=as_model(seen))
    assert values(scores) == [2 + 10 + 3 + 101 + 3]
    assert scores.study.items[0].row["size"] == 100
    assert (scores.main.bounds, scores.better) == (None, "higher")


@pytest.mark.parametrize("result", [True, np.bool_(True), np.float32(1), Fraction(1), 1])
def test_any_kind_of_number(score, result):
    assert values(score("", ["a"], metric=as_model(lambda reply: result))) == [1]


def test_an_exception_or_nan_is_an_error_and_never_a_score(score):
    scores = score("", ["2", "two", "nan"], metric=as_model(lambda reply: float(reply)))
    assert (values(scores), scores.outcomes["error"]) == ([2, None, None], 2)
    assert "ValueError" in scores.scored[1].score.detail


def test_the_yaml_overrides_the_function_and_a_key_overrides_the_whole(score):
    @measure("price", better="lower", unit="USD", margin=0.1, relative=True)
    @measure(bounds=(0, 9))
    def several(reply):
        return {"price": 0.002, "stars": 4, "fine": True}

    yaml = f"""metric:
      name: {as_model(several)}
      main: stars
      measures: {{stars: {{bounds: [1, 5], margin: 0.2}}, fine: {{unit: rate}}}}"""
    scores = score(yaml, ["a"])
    assert (scores.score, scores.main) == (4, Measure("stars", "higher", "", (1, 5), 0.2))
    columns = {name: each.measure for name, each in scores.columns.items()}
    assert columns["price"] == Measure("price", "lower", "USD", (0, 9), 0.1, relative=True)
    assert (columns["fine"].unit, columns["fine"].bounds) == (RATE, (0, 1))
    assert not columns["stars"].gates


@pytest.mark.parametrize(
    ("function", "settings", "message"),
    [
        (lambda reply: "good", "", "gave 'good' for item q0"),
        (lambda reply: {"a": [1]}, "", r"gave \[1\] for a of item q0"),
        (lambda reply, expected: 1, "", "'expected'.*any of: reference"),
        (lambda reply, reference: 1, "", "--reference-column"),
        (lambda reply: 6, "bounds: [1, 5]", "outside its bounds of 1 to 5"),
        (lambda reply: {"size": 1}, "main: sise", "Did you mean 'size'"),
        (lambda reply: 1, "beter: lower", "Did you mean 'better'"),
    ],
)
def test_a_mistake_is_named(score, function, settings, message):
    with pytest.raises(UsageError, match=message):
        score(f"metric: {{name: '{as_model(function)}', {settings}}}", ["a"])


@pytest.fixture
def module(tmp_path):
    def write(name, features, result):
        (tmp_path / name).mkdir()
        (tmp_path / name / f"{name}.py").write_text(MODULE.format(features=features, result=result))
        return f"evaluate:{name}"

    return write


def test_a_module_in_a_folder_with_several_references(score, module):
    name = module(
        "overlap",
        '{"predictions": text, "references": datasets.Sequence(text)}',
        '{"parts": [1, 2], "size": len(pairs), "score": scale / sum(p in r for p, r in pairs)}',
    )
    rows = [{"reference": ["a", "b"]}, {"reference": "b"}, {"reference": "cc"}]
    scores = score(f"metric: {{name: '{name}', compute: {{scale: 50}}}}", ["b", "x", "cc"], rows)
    assert (scores.measure, values(scores)) == ("overlap", [50, None, 50])
    assert "ZeroDivisionError" in scores.scored[1].score.detail
    assert not scores.columns["size"].measure.gates


def test_a_score_of_a_whole_set_counts_false_positives(score, module):
    name = module(
        "precision",
        '{"predictions": number, "references": number}',
        '{"precision": pairs.count((1, 1)) / predictions.count(1)}',
    )
    rows = [{"reference": each} for each in ("yes", "yes", "yes", "no", "no", "no")]
    scores = score("", ["Yes.", "Yes.", "Yes.", "Yes.", "No.", "Hm."], rows, metric=name)
    assert scores.score == pytest.approx(3 / 5)  # no answer is a wrong answer
    assert values(scores) == [1, 1, 1, 0, 1, 0]


def test_llmdrifts_own_modules_need_no_hub(score):
    rows = [{"reference": "4"}, {"reference": "5"}]
    options = {"metric": "evaluate:llmdrift/exact_match", "reader": "number"}
    assert values(score("", ["It is 4.", "It is 6."], rows, **options)) == [1, 0]
    rows = [{"reference": ["Roma", "Rome"]}] * 2
    assert values(score("", ["Rome", "Oslo"], rows, metric=options["metric"])) == [1, 0]
    with pytest.raises(UsageError, match="names no module"):
        score("", ["a"], metric="evaluate:./absent")


@pytest.mark.parametrize(
    "declared", ["checks: {ok: {metric: 'py:rules.py:ok'}}", "metric: py:rules.py:ok"]
)
def test_a_function_beside_the_study_is_found_from_another_folder(tmp_path, declared):
    (folder := tmp_path / "elsewhere").mkdir()
    (folder / "rules.py").write_text("def ok(reply) -> bool:\n    return reply == 'a'\n")
    write_jsonl(folder / "rows.jsonl", [{"prompt": "a"}, {"prompt": "b"}])
    (folder / "study.yaml").write_text(f"dataset: rows.jsonl\n{declared}\n")
    look = llmdrift.watch(lambda prompt: prompt, folder / "study.yaml").latest
    values = {measure["measure"]: measure["value"] for measure in look.measures}
    assert values["ok"] == 0.5
