"""One model on some studies: everything is checked first, and only then is the model asked."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

from llmdrift.errors import UsageError
from llmdrift.models import Budget, open_model
from llmdrift.options import BudgetOptions, ModelOptions, RunOptions, ScoringOptions, StudyOptions
from llmdrift.runs.estimate import Estimate, estimate
from llmdrift.runs.lifecycle import (
    check_same_studies,
    new_record,
    note_unused,
    resume_side,
    running,
    scoring_of,
)
from llmdrift.runs.overlap import shared_with
from llmdrift.runs.result import RunResult, score_stored
from llmdrift.runs.sides import AskedSide, StoredSide, new_side
from llmdrift.scoring import Scorer
from llmdrift.store import Store, open_store
from llmdrift.studies import Study, load_studies, reselect
from llmdrift.terminal import note

NO_STUDY = "Name what to ask, with --study NAME or --study FILE. `llmdrift list` shows the studies."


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
        with open_store() as store:
            if stored := self._stored(store):
                # It is scored again under its own id: it never becomes a new measurement.
                return score_stored(store, stored.record, self.scoring, self._held_by(stored))
            budget = Budget(self.budget)
            side, studies = self._open(store, budget)
            scoring = scoring_of(side.record, self.scoring) if side.record else self.scoring
            scorers = prepared_scorers(studies, scoring)
            side.check_access()
            if side.record is None:
                record = new_record(side, scoring, self.run_options.label, self.tags)
                side.store_as(store, record, studies)
            assert side.record
            note(f"Run {side.record.id}")
            with running(store, [side]):
                scores = [each.score(side.replies(each.study), side.repeats) for each in scorers]
            return RunResult(side.record, scores, budget.to_dict())

    def estimate(self) -> Estimate:
        with open_store() as store:
            if stored := self._stored(store):
                return estimate([stored], self._held_by(stored), self.budget)
            side, studies = self._open(store, Budget(self.budget))
            return estimate([side], studies, self.budget)

    def _load(self) -> list[Study]:
        return load_studies(self.studies, self.study_options, self.scoring)

    def _open(self, store: Store, budget: Budget) -> tuple[AskedSide, list[Study]]:
        repeats = self.run_options.repeats
        if self.run_options.resume:
            record = store.find_run(self.run_options.resume)
            side = resume_side(store, record, self.model, self.model_options, repeats, budget)
            check_same_studies(store, record, self._load())
            return side, [
                each.read_as(self.scoring) for each in StoredSide(store, record).studies()
            ]
        if not self.model:
            raise UsageError("Name a model, as in: llmdrift run openai:gpt-4o --study primes-fresh")
        if not self.studies:
            raise UsageError(NO_STUDY)
        model, studies = open_model(self.model, self.model_options), self._load()
        return new_side(model, studies, repeats or 1, budget), studies

    def _stored(self, store: Store) -> StoredSide | None:
        if not (self.model and self.model.startswith("run:")):
            return None
        side = StoredSide(store, store.find_run(self.model))
        note_unused([self.model_options, self.run_options], f"{side.name} is only scored again")
        return side

    def _held_by(self, side: StoredSide) -> list[Study]:
        studies = self._load() or [reselect(each, self.study_options) for each in side.studies()]
        narrowed = [shared_with(study, [side]) for study in studies]
        for study, warnings in narrowed:
            for warning in warnings:
                note(f"{study.name}: {warning}")
        return [study for study, _ in narrowed]


def prepared_scorers(studies: Sequence[Study], options: ScoringOptions) -> list[Scorer]:
    scorers = [Scorer(study, options) for study in studies]
    for scorer in scorers:
        scorer.prepare()
    return scorers
