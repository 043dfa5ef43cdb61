"""A study's gate: where its rules come from, and the rules that need no baseline."""

from collections.abc import Iterator, Sequence

import numpy as np

from llmdrift.decision import RATE, Gate, Measure
from llmdrift.decision.units import amount
from llmdrift.errors import UsageError, unknown
from llmdrift.notes import Note, Quote
from llmdrift.options import GateOptions
from llmdrift.records import Item
from llmdrift.scoring import StudyScores
from llmdrift.studies import Study
from llmdrift.studies.template import as_text
from llmdrift.tables.cells import some

_UNMARKED = ("", "0", "0.0", "false", "no", "n", "none", "null", "-")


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
    return as_text(cell).strip().lower() not in _UNMARKED


def unmet_rules(gate: Gate, scores: StudyScores, not_held: Sequence[Item] = ()) -> Iterator[Note]:
    """`--min-score` and `--must-pass`, where they fail. `not_held` are items with no reply."""
    if gate.min_score is not None:
        measure, score = scores.score_column.fitted().measure, scores.score
        sign = -1 if measure.better == "lower" else 1
        if score is None or sign * (score - gate.min_score) < -1e-12:
            yield Note(
                "min_score",
                "{name} {score} is {side} the required {required}",
                name=measure.name,
                score=amount(score, measure),
                side="below" if sign > 0 else "above",
                required=amount(gate.min_score, measure),
            )
    failed = [*_failed(scores), *not_held] if gate.must_pass else []
    if ids := list(dict.fromkeys(item.id for item in failed if must_pass(item, gate))):
        template = "{count:,} must-pass item(s) failed{ids}"
        yield Note("must_pass", template, count=len(ids), ids=Quote(f": {some(ids)}", "id", ""))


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
