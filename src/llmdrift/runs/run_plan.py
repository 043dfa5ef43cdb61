"""One model on some studies."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

from llmdrift.errors import UsageError
from llmdrift.options import BudgetOptions, ModelOptions, RunOptions, ScoringOptions, StudyOptions
from llmdrift.runs.estimate import Estimate, estimate
from llmdrift.runs.plan import Plan, SideSpec
from llmdrift.runs.result import RunResult
from llmdrift.studies import Study
from llmdrift.terminal import note


@dataclass(frozen=True)
class RunPlan:
    model: str | None
    studies: Sequence[str | Study] = ()
    study_options: StudyOptions = field(default_factory=StudyOptions)
    scoring: ScoringOptions = field(default_factory=ScoringOptions)
    model_options: ModelOptions = field(default_factory=ModelOptions)
    run_options: RunOptions = field(default_factory=RunOptions)
    budget: BudgetOptions = field(default_factory=BudgetOptions)
    tags: Mapping[str, str] = field(default_factory=dict)
    """Stored with the run's options, to say what made it."""

    def execute(self) -> RunResult:
        """A stored run is scored again under its own id: it never becomes a new measurement."""
        with self._plan().opened() as plan:
            [side] = plan.sides
            for overlap in plan.overlaps:
                for warning in overlap.warnings.get(side, ()):
                    note(f"{overlap.study.name}: {warning}")
                if (measure := plan.scorer(overlap.study, side).measure).needs_both_sides:
                    note(f"{overlap.study.name}: {measure.name} needs two models. Use `compare`.")
            with plan.running(keep_replayed=True):
                scores = [each[side] for each in plan.scores()]
        assert side.record
        return RunResult(side.record, scores, plan.budget.to_dict())

    def estimate(self) -> Estimate:
        with self._plan().opened() as plan:
            return estimate(plan, self.budget)

    def _plan(self) -> Plan:
        if not (self.model or self.run_options.resume):
            raise UsageError("Name a model, as in: llmdrift run openai:gpt-4o --study primes-fresh")
        sides = [SideSpec(self.model, self.model_options)]
        groups = self.study_options, self.scoring, self.run_options, self.budget
        return Plan(sides, self.studies, *groups, self.tags)
