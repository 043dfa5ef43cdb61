"""A score that is no mean over items, such as macro-F1, is watched as itself."""

import math
import sqlite3
from contextlib import closing
from dataclasses import replace
from statistics import fmean, median

import numpy as np
import pytest

import llmdrift
from benchmarks.monitor_simulation import shown_change
from llmdrift.decision import Measure
from llmdrift.monitor.kept_scores import KeptScores
from llmdrift.scoring import Metric, Score
from llmdrift.stats.changepoint import Series
from support.functions import Counted, number_in
from support.tables import write_jsonl

REFERENCES = ["anger"] * 22 + ["joy", "sadness"] * 89
COMMON, RARE = range(30, 50), range(20)
"""Twenty items each, so a model that misses either has an accuracy of 90%."""


def macro_f1(samples):
    def f1(label):
        hits = sum(said == right == label for said, right in samples)
        return 2 * hits / sum((said == label) + (right == label) for said, right in samples)

    return fmean(map(f1, {right for _, right in samples}))


class F1OfWords(Metric):
    measure = "f1"

    def describe(self):
        return Measure("f1", aggregate=macro_f1)

    def sample(self, said, right):
        return said, right

    def score(self, attempts):
        for attempt in attempts:
            said, right = attempt.answer, attempt.expected
            yield Score(float(said == right), sample=self.sample(said, right))


class F1OfClasses(F1OfWords):
    """Numbers the classes alphabetically, as `evaluate:f1` does."""

    def sample(self, said, right):
        labels = sorted({item.reference for item in self.context.study.items})
        return labels.index(said) if said in labels else None, labels.index(right)


class Precision(F1OfClasses):
    def describe(self):
        def of_anger(samples):
            hits = [right == 0 for said, right in samples if said == 0]
            return fmean(hits) if hits else math.nan

        return Measure("precision", aggregate=of_anger)


def answers(wrong):
    other = {"anger": "joy", "joy": "sadness", "sadness": "joy"}
    return [other[right] if at in wrong else right for at, right in enumerate(REFERENCES)]


def f1_with(wrong):
    return pytest.approx(macro_f1(list(zip(answers(wrong), REFERENCES, strict=True))))


@pytest.fixture
def look(tmp_path):
    model = Counted()

    def taken(wrong, metric="F1OfClasses", more=(), **options):
        said = [*answers(wrong), *more]
        model.function = lambda prompt: said[number_in(prompt)]
        rows = ({"prompt": f"Mood {n}", "reference": r} for n, r in enumerate([*REFERENCES, *more]))
        study, metric = write_jsonl(tmp_path / "p.jsonl", rows), f"py:{__name__}:{metric}"
        return llmdrift.watch(model.spec, study, metric=metric, reader="exact", **options)

    return taken


@pytest.mark.parametrize("metric", ["F1OfClasses", "F1OfWords"])
def test_f1_falls_and_recovers_while_as_many_answers_are_right(look, home, metric):
    looks = [look(wrong, metric).latest for wrong in (COMMON, COMMON, RARE, RARE, COMMON)]
    assert [s.status for s in looks] == ["baseline", "steady", "alarm", "unresolved", "steady"]
    [alarm], [open_alarm] = looks[2].alarms, looks[3].unresolved
    assert (alarm.verdict, alarm.before, alarm.after) == (
        "regressed",
        f1_with(COMMON),
        f1_with(RARE),
    )
    assert (open_alarm.baseline, open_alarm.now) == (f1_with(COMMON), f1_with(RARE))
    assert looks[2].measures[0]["value"] == f1_with(RARE)
    assert alarm.causes[0].startswith(f"Content, {100 * (alarm.after - alarm.before):+.1f} points")
    with closing(sqlite3.connect(home / "watches.sqlite")) as db:
        kept = [KeptScores.loads(blob) for (blob,) in db.execute("SELECT scores FROM scores")]
    assert not any("anger" in str(array.tolist()) for k in kept for array in k.arrays.values())


@pytest.mark.parametrize(("margin", "status"), [(0.02, "alarm"), (0.3, "steady")])
def test_the_margin_is_in_the_aggregates_unit(look, margin, status):
    looks = [look(wrong, margin=margin).latest for wrong in (*[COMMON] * 4, RARE)]
    assert looks[-1].status == status


@pytest.mark.parametrize(
    ("metric", "status"), [("F1OfClasses", "alarm"), ("F1OfWords", "baseline")]
)
def test_only_samples_without_text_outlast_their_runs(cli, look, metric, status):
    cli("runs", "delete", *(look(COMMON, metric).latest.run for _ in range(2)))
    latest = look(RARE, metric).latest
    assert (latest.status, "scoring" in latest.events) == (status, status == "baseline")


def test_a_look_whose_aggregate_is_undefined_passes_no_gate(look):
    assert look((), "Precision", fail_on="regression").failures == []
    timeline = look(range(22), "Precision", fail_on="regression")
    assert (timeline.latest.status, bool(timeline.failures)) == ("invalid", True)
    assert timeline.latest.notices == ["p: precision is undefined on these replies."]


def test_a_new_class_that_renumbers_the_others_is_no_changed_model(look):
    statuses = [look(RARE, more=more).latest.status for more in ((), (), ["alarm"] * 3)]
    assert statuses == ["baseline", "steady", "steady"]


def test_kept_scores_without_samples_are_scored_again(look, home):
    """Earlier versions kept a jackknife's pseudovalues for such a metric."""
    look(COMMON)
    with closing(sqlite3.connect(home / "watches.sqlite")) as db, db:
        [(blob,)] = db.execute("SELECT scores FROM scores")
        pseudovalues = replace(KeptScores.loads(blob), arrays={"score": np.full((200, 1), 2.5)})
        db.execute("UPDATE scores SET scores = ?", [pseudovalues.dumps()])
    [alarm] = look([*COMMON, *RARE]).latest.alarms
    assert alarm.before == f1_with(COMMON)


def series_of(aggregate, samples, values):
    cells = np.fromiter(samples, object).reshape(values.shape)
    return Series.of_samples(Measure("score", aggregate=aggregate), values, cells)


@pytest.mark.parametrize("looks", [2, 5])
def test_an_unchanged_noisy_classifier_alarms_at_most_at_the_level(looks):
    rng = np.random.default_rng(looks)
    right = np.broadcast_to(rng.choice(4, 60, p=[0.05, 0.15, 0.3, 0.5])[:, None], (looks, 60, 1))

    def alarms():
        said = np.where(rng.random(right.shape) < 0.6, right, rng.integers(4, size=right.shape))
        samples = zip(said.ravel().tolist(), right.ravel().tolist(), strict=True)
        return shown_change(series_of(macro_f1, samples, (said == right) * 1.0), 0.1) is not None

    assert fmean(alarms() for _ in range(200)) <= 0.1


def test_worse_answers_that_leave_the_aggregate_alone_raise_no_alarm():
    values = np.ones((4, 60, 1))
    values[-1, :20] = 0
    assert shown_change(series_of(median, values.flat, values), 0.01) is None


def test_a_median_of_ties_falls_though_no_one_sample_moves_it():
    values = np.ones((4, 60, 1))
    values[-1, :40] = 0
    change = shown_change(series_of(median, values.flat, values), 0.01)
    assert (change.evidence.direction, change.gap.before, change.gap.after) == ("regressed", 1, 0)
