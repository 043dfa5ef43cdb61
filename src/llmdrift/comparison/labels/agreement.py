"""How well a scorer agrees with people, whom it favours, and where it is most wrong."""

import numpy as np

from llmdrift.comparison.labels.matching import Labels
from llmdrift.comparison.labels.report import Agreement, Bias, Disagreement, LabelReport
from llmdrift.comparison.labels.scale import Columns, on_scale
from llmdrift.comparison.result import StudyComparison
from llmdrift.decision import Measure, Verdict
from llmdrift.stats import paired
from llmdrift.stats.paired import Floats
from llmdrift.stats.tests import Design

_MOST_LISTED = 5


def report_on(
    labels: Labels, study: StudyComparison, verdict: Verdict, scores: Columns, design: Design
) -> LabelReport:
    """`study`, `verdict` and `scores` are the scorer's own."""
    assert study.difference
    scale, items = labels.scale, study.baseline_scores.study.items
    before, after = (
        column.take(np.arange(0, column.values.size, column.values.shape[1])[:, None])
        for column in scores  # the first repeat, which people saw
    )
    scorer, people = (
        np.hstack([column.values for column in columns])
        for columns in (on_scale(scale, (before, after)), labels.columns)
    )
    errors = np.round(scorer - people, 12)
    sizes = np.nansum(np.abs(errors), axis=1)
    worst = [row for row in np.argsort(-sizes, kind="stable")[:_MOST_LISTED].tolist() if sizes[row]]
    known = ~np.isnan(errors)
    return LabelReport(
        int((~np.isnan(people)).any(axis=1).sum()),
        labels.origin,
        scale,
        _agreement(scorer[:, 1][known[:, 1]], people[:, 1][known[:, 1]], of_winners=True)
        if scale.zero_sum
        else _agreement(scorer[known], people[known], of_winners=False),
        _bias(errors[:, 1] - errors[:, 0], scale, design),
        [Disagreement(items[row].id, _listed(scorer[row]), _listed(people[row])) for row in worst],
        labels.stale,
        study.difference,
        verdict,
    )


def _agreement(scorer: Floats, people: Floats, of_winners: bool) -> Agreement:
    """Cohen's kappa for winners and for yes or no. For grades, Spearman's rank correlation."""
    if of_winners:
        scorer, people = np.sign(scorer - 0.5), np.sign(people - 0.5)
    if len(scorer) and (of_winners or np.isin([scorer, people], (0, 1)).all()):
        chance = sum(np.mean(scorer == value) * np.mean(people == value) for value in (-1, 0, 1))
        above_chance = np.mean(scorer == people) - chance
        return Agreement("kappa", float(above_chance / (1 - chance)) if chance < 1 else None)
    if len(set(scorer)) < 2 or len(set(people)) < 2:
        return Agreement("spearman", None)
    from scipy.stats import spearmanr

    return Agreement("spearman", float(spearmanr(scorer, people).statistic))


def _bias(excess: Floats, scale: Measure, design: Design) -> Bias | None:
    if not len(items := np.flatnonzero(~np.isnan(excess))):
        return None
    sums = paired.by_cluster(excess[items], design.clusters_of(items))[0]
    delta, p_value = float(excess[items].mean()), paired.permutation_p(sums, design.seed)
    if p_value > design.alpha:
        return Bias(delta, p_value, None)
    is_kinder = (delta > 0) != (scale.better == "lower")
    return Bias(delta, p_value, "candidate" if is_kinder else "baseline")


def _listed(values: Floats) -> list[float | None]:
    return [None if np.isnan(value) else value for value in values.tolist()]
