"""A classification study's blocks: macro-F1, the confusions that moved, and each class's scores."""

from collections.abc import Iterator

from llmdrift.comparison.document.entry import Entry, Measured, with_figures
from llmdrift.comparison.result import StudyComparison
from llmdrift.decision.units import amount, change
from llmdrift.document import DifferenceRow, Differences, Finding, Findings, Limits, Row, Table
from llmdrift.scoring import Pair
from llmdrift.scoring.classes import ClassComparison, Confusion, predictions_of
from llmdrift.terminal import excerpt

_MOST_DRAWN = 12
_MOST_UNFOLDED = 12


def class_blocks(entry: Entry, limits: Limits) -> Iterator[Differences | Findings | Table]:
    """Labels are the study's own text, so a withheld study has only its macro-F1."""
    yield _macro_f1(entry)
    if (compared := entry.study.pair_summary.classes) and not entry.shown.withheld:
        yield _confusions(entry, compared, limits.rows or _MOST_DRAWN)
        yield _classes(compared, limits)


def confusions_that_moved(study: StudyComparison, pair: Pair) -> list[str]:
    """The confusions that one side made more often on this item."""
    if not (classes := study.baseline_scores.metric.classes):
        return []
    repeats = min(len(pair.before), len(pair.after))
    before, after = (
        classes.confusion_counts(predictions_of((s.attempt, s.score) for s in side[:repeats]))
        for side in (pair.before, pair.after)
    )
    return list(map(_named, (before - after) + (after - before)))


def _named(confusion: Confusion) -> str:
    return " → ".join("(nothing)" if label is None else label for label in confusion)


def _macro_f1(entry: Entry) -> Differences:
    study = entry.study
    rows = (
        Measured(DifferenceRow(test.name, test.verdict), test.difference, test.margin)
        for test in study.measures
        if test.measure.guards
    )
    return Differences("Measure", with_figures(rows, study.options.alpha), title="Over all classes")


def _confusions(entry: Entry, compared: ClassComparison, most: int) -> Findings:
    moved = [counted for counted in compared.confusions if counted[1] != counted[2]]
    drawn = sorted(moved, key=lambda counted: -abs(counted[2] - counted[1]))[:most]
    largest = max((max(counts) for _, *counts in drawn), default=1)
    rows = [
        Finding(
            _named(confusion),
            size=f"{before:,} → {after:,}",
            tone="regressed" if after > before else "improved",
            link=entry.link(confusion=_named(confusion)),
            shares=[before / largest, after / largest],
        )
        for confusion, before, after in drawn
    ]
    title = "Confusions that moved, as reference → answer"
    return Findings(rows, title=title, weight="detail", left_out=len(moved) - len(rows))


def _classes(compared: ClassComparison, limits: Limits) -> Table:
    """The classes whose F1 moved most come first. A limited table lists only those that moved."""
    ranked = sorted(compared.classes, key=lambda c: -abs(c.candidate.f1 - c.baseline.f1))
    if limits.rows is not None:
        ranked = [c for c in ranked if c.candidate != c.baseline][: limits.rows]
    rows = [
        Row(
            [
                excerpt(c.label, limits.excerpt),
                f"{c.n:,}",
                f"{amount(c.baseline.precision)} → {amount(c.candidate.precision)}",
                f"{amount(c.baseline.recall)} → {amount(c.candidate.recall)}",
                change(c.candidate.f1 - c.baseline.f1),
            ]
        )
        for c in ranked
    ]
    return Table(
        ("Class", "n", "Precision", "Recall", "F1, points"),
        rows,
        range(1, 5),
        names=1,
        title="Classes",
        weight="detail" if len(rows) <= _MOST_UNFOLDED else "minor",
        left_out=len(compared.classes) - len(rows),
    )
