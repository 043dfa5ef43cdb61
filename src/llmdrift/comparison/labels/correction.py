"""Puts people's labels in the scorer's place, as the evidence on a study's score."""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial

import numpy as np

from llmdrift.comparison.analysis import completed
from llmdrift.comparison.causes import Cause, largest_first, parts_of
from llmdrift.comparison.labels.agreement import report_on
from llmdrift.comparison.labels.matching import Labels
from llmdrift.comparison.labels.report import RANDOM
from llmdrift.comparison.labels.scale import Columns, Scales, label_columns, on_scale
from llmdrift.comparison.result import StudyComparison
from llmdrift.decision import Caveat, Control, Decision, Policy, Verdict, corrected, decide
from llmdrift.decision.policy import REGRESSION_RULES
from llmdrift.notes import Note
from llmdrift.scoring.pairs import Pair, paired_columns
from llmdrift.stats.measures import MeasureComparison, compare_measure
from llmdrift.stats.prediction_powered import PredictionPoweredTest, labels_to_settle
from llmdrift.stats.tests import Design, PairedTest

_TOO_FEW = Note(
    "too_few_labels", "So few labels cannot rule out a large change on a few items. Label more."
)
_STALE_AT_WORST = Note("stale_at_worst", "The stale labels are counted at their worst.")
_ADJUSTMENT = Note("scorer", "How the unlabelled items differ from the labelled, by the scorer.")


def with_labels(study: StudyComparison, labels: Labels, seed: int) -> StudyComparison:
    """`study` is not decided yet. It gets the labels' report, and their test if they are random."""
    study = replace(study, warnings=[*study.warnings, *labels.warnings])
    policy = study.options.policy()
    scores = next(paired_columns(study.baseline_scores, study.candidate_scores))
    design = study.baseline_scores.design(policy.alpha, seed, study.unpaired)
    test = None
    if labels.origin in RANDOM:
        test = PredictionPoweredTest(*on_scale(labels.scale, scores), design, labels.columns)
        if labels.origin == "assumed" and test.looks_hand_picked():
            test, labels = None, replace(labels, origin="hand_picked")
    own = [test for test in corrected([study.evidence])[0] if test.kind != "check"]
    uncorrected = decide(own, policy).verdict
    report = report_on(labels, study, uncorrected, scores, design)
    if test is None:
        return replace(study, labels=report)
    score = _evidence(test, policy, study)
    if stale_rows := [study.baseline_scores.positions[item] for item in labels.stale]:
        score = score.with_caveats(_stale_caveat(score, test, stale_rows))
    report = replace(report, needed=_needed(test.labels, score.margin, len(study.pairs)))
    study = _with_score(study, score, test)
    return completed(replace(study, labels=report, find_controls=partial(_controls, test)))


def labels_needed(study: StudyComparison, scores: Columns, of_winners: bool) -> int | None:
    """How many labels would settle the comparison, if people see what the scorer sees.

    None if labelling every item would not.
    """
    assert study.difference
    scales, policy = Scales.of(scores[0].measure), study.options.policy()
    scale = scales.winners if of_winners else scales.scores
    margin = policy.margin_for(scale, study.main.measure, study.difference.baseline)
    test = PairedTest(*on_scale(scale, scores), Design(policy.alpha))
    return _needed(test, margin, len(study.pairs))


def _needed(test: PairedTest, margin: float, most: int) -> int | None:
    moves = test.moves[test.items]
    span = test.measure.span or float(np.abs(moves).max()) or 1.0
    return labels_to_settle(moves, span, margin, test.design.alpha, most)


def _evidence(
    test: PredictionPoweredTest, policy: Policy, study: StudyComparison
) -> MeasureComparison:
    score = compare_measure(test, policy, study.main.measure)
    cautious = replace(score, interval=test.cautious_interval()) if len(test.others) else score
    if score.is_within_margin and not cautious.is_within_margin:
        return score.with_caveats(Caveat(_TOO_FEW, {"equivalent"}))
    return score


def _stale_caveat(
    score: MeasureComparison, test: PredictionPoweredTest, rows: Sequence[int]
) -> Caveat:
    """A stale label is a lost one. The verdict must hold whichever way the new replies would go."""
    values = np.hstack([test.labels.before.values, test.labels.after.values])
    low, high = test.measure.bounds or (np.nanmin(values), np.nanmax(values))
    ends: list[float] = []
    for extreme in ((low, high), (high, low)):
        values[rows] = extreme
        columns = label_columns(test.measure, values)
        estimate = PredictionPoweredTest(test.before, test.after, test.design, columns).estimate()
        ends += estimate.ci if estimate else ()
    widened = replace(score, interval=(min(ends), max(ends)))
    bars: set[Verdict] = set() if widened.is_within_margin else {"equivalent"}
    if min(ends) <= 0 <= max(ends):
        bars |= {"improved", "changed"}  # as with lost items, they excuse no regression
    return Caveat(_STALE_AT_WORST, bars)


def _controls(test: PredictionPoweredTest, decision: Decision) -> Sequence[Control]:
    """Would a gate that is about to pass fail, if every label were against the candidate?"""
    policy, scale = decision.policy, test.measure
    if decision.failures or not policy.gate.has_any(REGRESSION_RULES):
        return ()
    worst_first = sorted(scale.bounds or (0, 1), reverse=scale.better == "lower")
    values = np.full((len(test.moves), 2), np.nan)
    values[test.labelled] = worst_first[::-1]
    worse = PredictionPoweredTest(
        test.before, test.after, test.design, label_columns(scale, values)
    )
    failures = decide([compare_measure(worse, policy, scale)], policy).failures
    return [Control("worse labels", caught=bool(failures))]


def _with_score(
    study: StudyComparison, score: MeasureComparison, test: PredictionPoweredTest
) -> StudyComparison:
    """Other measures stand. The scorer's other views of the same replies, such as by field, go."""
    has_parts = study.baseline_scores.metric.also_are_parts
    measures = [score, *(m for m in study.measures if m.kind != "also" or not has_parts)]
    return replace(study, evidence=measures, causes=_causes(study, test))


def _causes(study: StudyComparison, test: PredictionPoweredTest) -> Sequence[Cause]:
    """The causes of the labelled moves. The scorer's cause is kept where it saw the same move."""
    rows, (before, after) = study.baseline_scores.positions, test.labels.means
    pairs, cause_of = [], {}
    for pair in study.pairs:
        if not np.isnan(move := test.labels.moves[row := rows[pair.item.id]]):
            pairs.append(Pair(pair.before, pair.after, float(before[row]), float(after[row])))
        if abs(move) > 0:
            agrees = move * test.moves[row] > 0
            cause_of[pair.item.id] = (agrees and study.cause_of.get(pair.item.id)) or "content"
    parts = parts_of(pairs, cause_of, test.measure.better)
    if rest := round(test.delta - sum(part.delta or 0 for part in parts), 9):
        parts.append(Cause("scorer", _ADJUSTMENT, rest))
    return largest_first(parts, [cause for cause in study.causes if cause.delta is None])
