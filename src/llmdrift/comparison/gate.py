"""The rules that fail a comparison: those of flags or keywords, and a study's own `gate:`."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, Self

from llmdrift.comparison.findings import Verdict
from llmdrift.comparison.units import amount
from llmdrift.errors import UsageError, unknown
from llmdrift.options import GateOptions
from llmdrift.options.verdict import FailOn
from llmdrift.records import Item
from llmdrift.scoring import RATE, Measure, StudyScores
from llmdrift.scoring.usage import USAGE_METRICS
from llmdrift.studies import Study
from llmdrift.studies.template import as_text
from llmdrift.tables.cells import some
from llmdrift.terminal import excerpt

if TYPE_CHECKING:
    from llmdrift.comparison.result import StudyComparison

TRIPS: Mapping[FailOn, tuple[Verdict, ...]] = {
    "regression": ("regressed",),
    "change": ("regressed", "improved", "changed"),
    "inconclusive": ("inconclusive",),
}
_UNMARKED = ("", "0", "0.0", "false", "no", "n", "none", "null", "-")


@dataclass(frozen=True)
class Gate:
    """The rules for one study."""

    fail_on: Sequence[FailOn] = ()
    must_pass: str | None = None
    min_score: float | None = None

    @classmethod
    def of(cls, study: Study, given: GateOptions) -> Self:
        own = study.spec.gate
        return cls(
            tuple(dict.fromkeys([*given.fail_on, *own.fail_on])),
            given.must_pass or own.must_pass,
            own.min_score if given.min_score is None else given.min_score,
        )

    def __bool__(self) -> bool:
        return bool(self.fail_on or self.must_pass) or self.min_score is not None

    def check(self, study: Study, measure: Measure) -> None:
        """Raises, before any model is asked, if a rule could never apply."""
        if self.must_pass and self.must_pass not in study.columns:
            raise unknown(f"column of {study.name}", self.must_pass, study.columns)
        if self.must_pass and not any(map(self.marks, study.items)):
            raise UsageError(
                f"The column '{self.must_pass}' marks none of these items of {study.name}. "
                "Write yes or 1 in it for each item that must pass."
            )
        if self.must_pass and measure.bounds is None and measure.unit:
            raise UsageError(f"--must-pass needs a score that can be passed, not {measure.name}.")
        if "slice" in self.fail_on and not study.spec.slices:
            raise UsageError(f"--fail-on slice needs slices of {study.name}. Add --slice COLUMN.")
        low, high = measure.bounds or (-float("inf"), float("inf"))
        if self.min_score is not None and not low <= self.min_score <= high:
            example = " For 90%, write 0.9." if measure.unit == RATE else ""
            raise UsageError(f"--min-score must lie between {low:g} and {high:g}.{example}")

    def marks(self, item: Item) -> bool:
        cell = item.row.get(self.must_pass) if self.must_pass else None
        return as_text(cell).strip().lower() not in _UNMARKED

    def failures(self, study: "StudyComparison") -> list[str]:
        """A study that could not be measured has passed no gate."""
        tripping = {verdict for rule in self.fail_on for verdict in TRIPS.get(rule, ())}
        failures: list[str] = []
        if self and study.verdict in (*tripping, "invalid"):
            failures.append(study.verdict)
        if "slice" in self.fail_on:
            fallen = [each for each in study.moved_slices if each.is_worse]
            failures += [f"slice {each.column} = {excerpt(each.name, 30)} fell" for each in fallen]
        verdicts = {each.name: each.difference and each.verdict for each in study.measures}
        for name in (rule for rule in self.fail_on if rule in USAGE_METRICS):
            if verdicts.get(name) in (None, "regressed"):
                failures.append(f"{name} {'rose' if verdicts.get(name) else 'is not known'}")
        return [*failures, *self.failures_alone(study.candidate_scores, study.not_held)]

    def failures_alone(self, scores: StudyScores, not_held: Sequence[Item] = ()) -> Iterator[str]:
        """The rules that need no baseline. `not_held` are items that could not be scored."""
        measure, score = scores.main.fitted_to(scores.item_values), scores.score
        if self.min_score is not None:
            lower = measure.better == "lower"
            if score is None or (
                score > self.min_score + 1e-12 if lower else score < self.min_score - 1e-12
            ):
                yield (
                    f"{measure.name} {amount(score, measure)} is {'above' if lower else 'below'} "
                    f"the required {amount(self.min_score, measure)}"
                )
        if self.must_pass:
            unasked = (item.id for item in not_held if self.marks(item))
            if missed := list(dict.fromkeys([*self._missed(scores, measure), *unasked])):
                yield f"{len(missed):,} must-pass item(s) failed: {some(missed)}"

    def blind_spot(self, study: "StudyComparison") -> str | None:
        """Why passing `--fail-on` says little or nothing."""
        if not {"regression", "change"} & {*self.fail_on} or not (found := study.difference):
            return None
        if found.detectable is None and not study.stopped_early_of:
            return "The gate cannot trip: there are too few items to show any change."
        if "change" in self.fail_on or any(each.kind == "check" for each in study.gating):
            return None
        declared = study.baseline_scores.study
        if declared.open_ended and declared.spec.better is None:
            return (
                "The gate cannot trip on worse answers, only on missing or malformed ones: add "
                "references, checks or --metric preference, or use --fail-on change."
            )
        if all(each.measure.better == "neither" for each in study.gating):
            return f"The gate cannot trip: {study.measure} has no better direction. Add --better."
        return None

    def to_dict(self, study: "StudyComparison") -> dict[str, Any]:
        return {
            "fail_on": list(self.fail_on),
            "must_pass": self.must_pass,
            "min_score": self.min_score,
            "failures": self.failures(study),
            "blind_spot": self.blind_spot(study),
        }

    def _missed(self, scores: StudyScores, measure: Measure) -> Iterator[str]:
        """An item passes with the best score in every repeat, and on every check that has one."""
        checks = [
            (column, column.measure.fitted_to(column.values).best)
            for column in scores.columns.values()
            if column.measure.gates
        ]
        if measure.bounds is None:
            raise UsageError(f"--must-pass needs a best score. Give {measure.name} its bounds.")
        best = measure.bounds[measure.better != "lower"]
        for at, each in enumerate(scores.scored):
            if self.marks(each.attempt.item):
                failed = any(
                    at in column.errors or (top is not None and column.value(at) not in (None, top))
                    for column, top in checks
                )
                if failed or each.value != best:
                    yield each.attempt.item.id
