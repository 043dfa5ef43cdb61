"""A baseline and its candidates on some studies."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field, fields, replace
from functools import partial
from itertools import chain, product

from llmdrift.comparison.analysis import compare_scores, with_verdicts
from llmdrift.comparison.caveats import about_sides
from llmdrift.comparison.early_stop import Sequential, steps_of
from llmdrift.comparison.gates import check_gate, gate_of
from llmdrift.comparison.ranking import Comparisons
from llmdrift.comparison.result import Comparison, StudyComparison
from llmdrift.comparison.stored import store_decisions
from llmdrift.errors import MeasurementError, UsageError
from llmdrift.options import (
    BudgetOptions,
    GateOptions,
    ModelOptions,
    RunOptions,
    ScoringOptions,
    SideOptions,
    StudyOptions,
    VerdictOptions,
)
from llmdrift.runs import AskedSide, Estimate, Plan, Side, SideSpec, StoredSide
from llmdrift.runs.estimate import estimate
from llmdrift.runs.lifecycle import Role, given_options
from llmdrift.runs.open_plan import OpenPlan
from llmdrift.runs.overlap import Overlap
from llmdrift.scoring import Sides, StudyScores
from llmdrift.stats.measures import MakeTest, fixed_size_test
from llmdrift.stats.tests import Unpaired
from llmdrift.studies import Study


@dataclass(frozen=True)
class ComparePlan:
    baseline: str
    candidate: str | Sequence[str]
    studies: Sequence[str | Study] = ()
    study_options: StudyOptions = field(default_factory=StudyOptions)
    scoring: ScoringOptions = field(default_factory=ScoringOptions)
    model_options: ModelOptions = field(default_factory=ModelOptions)
    baseline_options: ModelOptions = field(default_factory=ModelOptions)
    candidate_options: ModelOptions | Sequence[ModelOptions] = field(default_factory=ModelOptions)
    """For all candidates, or for each. Several with one model make as many candidates."""
    run_options: RunOptions = field(default_factory=RunOptions)
    budget: BudgetOptions = field(default_factory=BudgetOptions)
    verdict: VerdictOptions = field(default_factory=VerdictOptions)
    gate: GateOptions = field(default_factory=GateOptions)
    stores_decisions: bool = True

    def execute(self) -> Comparison:
        if len(self._candidates()) > 1:
            raise UsageError("This plan has several candidates. Call execute_all().")
        return self.execute_all()[0]

    def execute_all(self) -> Comparisons:
        with self._plan().opened() as plan:
            self._check_before_asking(plan)
            with plan.running():
                found = self._asking_early(plan) if self.verdict.early_stop else self._asking(plan)
        baseline, *candidates = plan.sides
        decided = with_verdicts(list(chain(*found)), self.verdict, self.gate)
        asked = (_run_of(side) for side in plan.sides if isinstance(side, AskedSide))
        resumable = next(filter(None, asked), None)
        comparisons = Comparisons(
            [
                Comparison(
                    baseline.name,
                    side.name,
                    decided[at :: len(candidates)],
                    self.verdict,
                    {"baseline": _run_of(baseline), "candidate": _run_of(side)},
                    plan.budget.to_dict(),
                    resumable,
                    self.gate,
                )
                for at, side in enumerate(candidates)
            ]
        )
        if self.stores_decisions:
            store_decisions(comparisons, self._seed)
        return comparisons

    def estimate(self) -> Estimate:
        with self._plan().opened() as plan:
            return estimate(plan, self.budget, self.verdict.alpha, self._wants_noise_floor)

    @property
    def _seed(self) -> int:
        return self.model_options.seed or 0

    @property
    def _wants_noise_floor(self) -> bool:
        return self.run_options.repeats is None and not self.verdict.early_stop

    def _candidates(self) -> list[tuple[str, ModelOptions]]:
        models = [self.candidate] if isinstance(self.candidate, str) else self.candidate
        given = self.candidate_options
        options = [given] if isinstance(given, ModelOptions) else given
        if not models:
            raise UsageError("Name at least one candidate.")
        count = max(len(models), len(options))
        return [(models[at % len(models)], options[at % len(options)]) for at in range(count)]

    def _plan(self) -> Plan:
        candidates = self._candidates()
        sides = [self._side(self.baseline, self.baseline_options, Role("baseline"))]
        named = Counter(model for model, _ in candidates)
        for at, (model, options) in enumerate(candidates, start=1):
            side = self._side(model, options, Role("candidate", at * (len(candidates) > 1)))
            others = [each for name, each in candidates if name == model]
            sides.append(replace(side, variant=_variant(others, at)) if named[model] > 1 else side)
        study_options = self.study_options
        if self.studies and all(side.template for side in sides) and not study_options.template:
            # The table may have no column of whole prompts.
            study_options = replace(study_options, template=sides[0].template)
        # With the seed, this gives the order in which the items were asked.
        early = {"early_stop": {"must_pass": self.gate.must_pass, "seed": self._seed}}
        groups = study_options, self.scoring, self.run_options, self.budget
        return Plan(sides, self.studies, *groups, early if self.verdict.early_stop else {})

    def _side(self, model: str, own: ModelOptions, role: Role) -> SideSpec:
        given = given_options(own)
        beside = {name: given.pop(name, None) for name in ("template", "price_in", "price_out")}
        given["header"] = (*self.model_options.header, *own.header)
        return SideSpec(model, replace(self.model_options, **given), role, **beside)

    def _check_before_asking(self, plan: OpenPlan) -> None:
        for study in plan.studies:
            scorer, gate = plan.scorer(study), gate_of(study, self.gate)
            measure = scorer.measure
            self.verdict.policy().check_margin(measure)
            check_gate(gate, study, measure)
            priced = all(side.prices.known for side in plan.sides)
            if not priced and ("cost" in gate.fail_on or measure.unit == "cost"):
                raise UsageError(
                    "Comparing cost needs each side's prices. Add --price-in and --price-out, or "
                    "--baseline-price-in and its like."
                )
            if len(plan.repliers(study)) == 1 and any(s.template for s in self._plan().sides):
                raise UsageError(f"{measure.name} gives all sides one prompt. Use --template.")
            scorer.check_models(side.opened_model() for side in plan.sides)
        if not any(side.live for side in plan.sides) or self.verdict.early_stop:
            return
        for side, study in product(plan.sides, plan.studies):
            if not isinstance(side, StoredSide) or side not in plan.repliers(study):
                continue
            if not self.verdict.tolerates(side.unasked(study), len(study.items)):
                raise MeasurementError(
                    f"{side.name} is unfinished, so the comparison would be invalid. Finish it "
                    f"first: llmdrift run --resume {side.record.id}"
                )

    def _timed(self, plan: OpenPlan) -> bool:
        return any(
            "seconds" in gate_of(study, self.gate).fail_on
            or any(metric.describe().unit == "seconds" for metric in plan.scorer(study).metrics)
            for study in plan.studies
        )

    def _asking(self, plan: OpenPlan) -> list[list[StudyComparison]]:
        """By study, and then by candidate."""
        candidates, scores = plan.sides[1:], plan.scores(self._wants_noise_floor, self._timed(plan))
        return [
            [
                self._compared(plan, overlap, side, sides)
                for side, sides in zip(candidates, _paired(plan, candidates, found), strict=True)
            ]
            for overlap, found in zip(plan.overlaps, scores, strict=True)
        ]

    def _asking_early(self, plan: OpenPlan) -> list[list[StudyComparison]]:
        (baseline, *candidates), timed, results = plan.sides, self._timed(plan), []
        count, in_flight = len(candidates) * len(plan.studies), max(s.in_flight for s in plan.sides)
        for overlap in plan.overlaps:
            study, gate = overlap.study, gate_of(overlap.study, self.gate)
            tests = {
                side: Sequential(
                    study, partial(self._compared, plan, overlap, side), self.verdict, count, gate
                )
                for side in candidates
            }
            with plan.scorer(study).judging():
                for step, at_random in steps_of(study, gate, in_flight, self._seed):
                    if not (going := [side for side in candidates if not tests[side].done]):
                        break
                    asked = [s for s in plan.repliers(study) if s is baseline or s in going]
                    found = plan.scores_on(step, asked, timed)
                    for side, sides in zip(going, _paired(plan, going, found), strict=True):
                        tests[side].add(sides, at_random)
            results.append([test.result() for test in tests.values()])
        return results

    def _compared(
        self,
        plan: OpenPlan,
        overlap: Overlap,
        side: Side,
        scores: Sides,
        test: MakeTest = fixed_size_test,
    ) -> StudyComparison:
        baseline, study = plan.sides[0], overlap.study
        warnings = about_sides(baseline, side, study) if side in plan.repliers(study) else []
        warnings += [said for each in (baseline, side) for said in overlap.warnings.get(each, ())]
        lacking = [{item.id for item in overlap.lacking.get(each, ())} for each in (baseline, side)]
        if baseline.record and baseline.record.options.get("limit"):
            lacking[0] = set()  # it is a sample that the user chose
        unpaired = Unpaired(len(lacking[0] - lacking[1]), len(lacking[1]))
        found = compare_scores(*scores, self.verdict, warnings, self._seed, unpaired, test)
        return replace(found, not_held=list(chain(*overlap.lacking.values())))


def _paired(
    plan: OpenPlan, candidates: Sequence[Side], found: dict[Side, StudyScores]
) -> list[Sides]:
    baseline = found[plan.sides[0]]
    scores = [baseline, *(found.get(side, baseline) for side in candidates)]
    models = (side.opened_model() for side in (plan.sides[0], *candidates))
    return plan.scorer(baseline.study).score_sides(scores, models)


def _variant(options: Sequence[ModelOptions], position: int) -> str:
    """Such as `system 2`. The value itself may be long, or private."""
    names = (declared.name for declared in fields(SideOptions))
    varied = (n for n in names if len({repr(getattr(each, n, None)) for each in options}) > 1)
    return f"{next(varied, 'candidate').replace('_', ' ')} {position}"


def _run_of(side: Side) -> str | None:
    return side.record.id if side.record else None
