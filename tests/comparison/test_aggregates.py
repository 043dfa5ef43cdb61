"""Whole comparisons on a score that is no mean over items."""

import math
from statistics import fmean

import llmdrift
from llmdrift.scoring import Measure, Metric, Score
from support.tables import write_jsonl


def precision(samples):
    hits = [right == "yes" for said, right in samples if said == "yes"]
    return fmean(hits) if hits else math.nan


class Precision(Metric):
    measure = "precision"

    def describe(self):
        return Measure(self.measure, aggregate=precision)

    def score(self, attempts):
        return [Score(float(a.correct), sample=(a.answer, a.expected)) for a in attempts]


def right(prompt):
    return "yes" if int(prompt) % 2 else "no"


def compared(folder, declared, candidate, **options):
    rows = ({"prompt": str(n), "reference": right(n)} for n in range(80))
    write_jsonl(folder / "rows.jsonl", rows)
    (folder / "study.yaml").write_text(f"dataset: rows.jsonl\n{declared}\n")
    return llmdrift.compare(right, candidate, folder / "study.yaml", **options)


def test_an_undefined_score_is_invalid_for_that_reason(tmp_path):
    result = compared(tmp_path, f"metric: py:{__name__}:Precision", lambda prompt: "no")
    [study] = result.studies
    assert (study.verdict, study.reason.code) == ("invalid", "undefined")
    assert "precision is undefined" in str(result)
    assert "paired" not in str(result)


def test_as_a_check_it_keeps_its_own_test_after_a_stop(tmp_path):
    declared = f"checks: {{sure: {{metric: 'py:{__name__}:Precision'}}}}"
    [study] = compared(tmp_path, declared, lambda prompt: "yes", early_stop=True).studies
    check = study.gating[1]
    assert (study.verdict, study.stopped_early_of) == ("regressed", 80)
    assert (check.verdict, check.reason.code) == ("inconclusive", "unsettled")
    assert check.difference.candidate == study.difference.candidate < 1
