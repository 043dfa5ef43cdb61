"""A study's gate: where its rules come from, and the rules that need no baseline."""

import re
from collections.abc import Iterator, Sequence

import numpy as np

from llmdrift.decision import RATE, Gate, Measure
from llmdrift.decision.units import amount
from llmdrift.errors import UsageError, unknown
from llmdrift.notes import Note, Quote
from llmdrift.options import GateOptions
from llmdrift.records import Item
from llmdrift.scoring import StudyScores
from llmdrift.stats.column import row_means
from llmdrift.studies import Study
from llmdrift.studies.template import as_text
from llmdrift.tables.cells import some

_UNMARKED = re.compile(
    r"[-–—_.?#<(\[\s\u200b\ufeff]*"
    r"(0+([.,]0*)?|false?|f|no?|off|none|null|nil|nan|n[/.\\]?a|\\n|not (applicable|required|set)"
    r"|optional|tbd|unknown|nein|falsch|non|faux|falso|[✗✘❌☐])?[.!>)\]\s]*",
    re.IGNORECASE,
)
"""A cell that says no, or that stands for an empty one."""


def gate_of(study: Study, given: GateOptions) -> Gate:
    """The rules of flags or keywords, together with the study's own `gate:`."""
    own = study.spec.gate
    return Gate(
        tuple(dict.fromkeys([*given.fail_on, *own.fail_on])),
        given.must_pass or own.must_pass,
        own.min_score if given.min_score is None else given.min_score,
    )


def check_gate(gate: Gate, study: Study, measure: Measure) -> None:
    """Raises, before any model is asked, if a rule could never apply."""
    if gate.must_pass and gate.must_pass not in study.columns:
        raise unknown(f"column of {study.name}", gate.must_pass, study.columns)
    if gate.must_pass and not any(must_pass(item, gate) for item in study.items):
        raise UsageError(
            f"The column '{gate.must_pass}' marks none of these items of {study.name}. "
            "Write yes or 1 in it for each item that must pass."
        )
    if gate.must_pass and measure.bounds is None and measure.unit:
        raise UsageError(f"--must-pass needs a score that can be passed, not {measure.name}.")
    if "slice" in gate.fail_on and not study.spec.slices:
        raise UsageError(f"--fail-on slice needs slices of {study.name}. Add --slice COLUMN.")
    low, high = measure.bounds or (-float("inf"), float("inf"))
    if gate.min_score is not None and not low <= gate.min_score <= high:
        example = " For 90%, write 0.9." if measure.unit == RATE else ""
        raise UsageError(f"--min-score must lie between {low:g} and {high:g}.{example}")


def must_pass(item: Item, gate: Gate) -> bool:
    cell = item.row.get(gate.must_pass) if gate.must_pass else None
    return not _UNMARKED.fullmatch(as_text(cell).strip()[:100])


def unmet_rules(
    gate: Gate,
    scores: StudyScores,
    not_held: Sequence[Item] = (),
    unpaired: int = 0,
    correction: float = 0,
) -> Iterator[Note]:
    """`--min-score` and `--must-pass`, where they fail. A lost item counts against both.

    `not_held` are items with no reply. `unpaired` of them are lost, and not left out of a sample.
    `correction` is what people's labels add to the score.
    """
    worst, _ = score_range(scores, unpaired) if gate.min_score is not None else (None, None)
    score, worst = (None if own is None else own + correction for own in (scores.score, worst))
    if gate.min_score is not None and not _reaches(gate, scores, worst):
        measure, is_short = scores.score_column.fitted().measure, not _reaches(gate, scores, score)
        yield Note(
            "min_score" if is_short else "min_score_with_losses",
            "{name} {score} is {side} the required {required}"
            + ("" if is_short else ", with the lost items counted at their worst"),
            name=measure.name,
            score=amount(score if is_short else worst, measure),
            side="above" if measure.better == "lower" else "below",
            required=amount(gate.min_score, measure),
        )
    failed = [*_failed(scores), *not_held] if gate.must_pass else []
    if ids := list(dict.fromkeys(item.id for item in failed if must_pass(item, gate))):
        template = "{count:,} must-pass item(s) failed{ids}"
        yield Note("must_pass", template, count=len(ids), ids=Quote(f": {some(ids)}", "id", ""))


def min_score_is_settled(gate: Gate, scores: StudyScores, unasked: int) -> bool:
    """Whether the rule comes out the same, whatever the items that are not yet asked score."""
    if gate.min_score is None:
        return True
    worst, best = score_range(scores, unasked)
    return worst is not None and _reaches(gate, scores, worst) == _reaches(gate, scores, best)


def score_range(scores: StudyScores, unseen: int) -> tuple[float, float] | tuple[None, None]:
    """With each lost score, and `unseen` more items, at the worst and at the best.

    Without bounds, those are the extremes that were seen. An aggregate shifts as the mean does.
    """
    column, score = scores.score_column.fitted(), scores.score
    if score is None:
        return None, None

    def with_lost_as(value: float) -> float:
        means = row_means(np.where(column.lost, value, column.values))
        mean = (np.nansum(means) + unseen * value) / (np.isfinite(means).sum() + unseen)
        return float(score + (mean - np.nanmean(column.means())))

    low, high = map(with_lost_as, column.measure.bounds or np.quantile(column.known(), [0, 1]))
    return (high, low) if scores.better == "lower" else (low, high)


def _reaches(gate: Gate, scores: StudyScores, score: float | None) -> bool:
    assert gate.min_score is not None
    sign = -1 if scores.better == "lower" else 1
    return score is not None and sign * (score - gate.min_score) >= -1e-12


def _failed(scores: StudyScores) -> list[Item]:
    """An item passes with the best score in every repeat, and on every check that has one."""
    score = scores.score_column.fitted()
    if (bounds := score.measure.bounds) is None:
        raise UsageError(f"--must-pass needs a best score. Give {score.measure.name} its bounds.")
    failed = score.values != bounds[score.measure.better != "lower"]
    for check in (column.fitted() for column in scores.columns.values() if column.measure.gates):
        failed.flat[list(check.errors)] = True
        if check.measure.best is not None:
            failed |= ~np.isnan(check.values) & (check.values != check.measure.best)
    return [scores.study.items[row] for row in np.flatnonzero(failed.any(axis=1)).tolist()]
