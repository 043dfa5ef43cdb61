"""Any number of models on some studies: all is checked first, and only then are they asked."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from typing import Any

from llmdrift.errors import UsageError
from llmdrift.models import Budget, open_model
from llmdrift.options import (
    BudgetOptions,
    ModelOptions,
    RunOptions,
    ScoringOptions,
    StudyOptions,
)
from llmdrift.runs.lifecycle import (
    Role,
    check_same_studies,
    note_unused,
    resumed_model,
    runs_to_resume,
    scoring_of,
)
from llmdrift.runs.open_plan import OpenPlan
from llmdrift.runs.overlap import shared_with
from llmdrift.runs.sides import AskedSide, Side, StoredSide
from llmdrift.runs.stored_studies import studies_of
from llmdrift.store import RunRecord, Store, open_store
from llmdrift.studies import Study, load_studies
from llmdrift.terminal import note


@dataclass(frozen=True)
class SideSpec:
    model: str | None
    """None is the model of the run that is resumed."""
    options: ModelOptions = field(default_factory=ModelOptions)
    role: Role = Role()
    template: str | None = None
    price_in: float | None = None
    price_out: float | None = None
    variant: str = ""
    """Tells it from another side with the same model."""

    @property
    def is_stored(self) -> bool:
        return (self.model or "").startswith("run:")


@dataclass(frozen=True)
class Plan:
    sides: Sequence[SideSpec]
    studies: Sequence[str | Study] = ()
    study_options: StudyOptions = field(default_factory=StudyOptions)
    scoring: ScoringOptions = field(default_factory=ScoringOptions)
    run_options: RunOptions = field(default_factory=RunOptions)
    budget: BudgetOptions = field(default_factory=BudgetOptions)
    tags: Mapping[str, Any] = field(default_factory=dict)
    """Stored with each run's options, to say what made it."""

    @contextmanager
    def opened(self) -> Iterator[OpenPlan]:
        """Loads the studies and finds the models. Nothing is asked or stored yet."""
        with open_store() as store:
            budget = Budget(self.budget)
            stored = {
                spec.role: StoredSide(store, store.find_run(spec.model or ""))
                for spec in self.sides
                if spec.is_stored
            }
            asked = [spec for spec in self.sides if not spec.is_stored]
            roles = [spec.role for spec in self.sides]
            resumed = runs_to_resume(store, self.run_options.resume, roles) if asked else {}
            runs = list(stored.values())
            overlaps = [shared_with(each, runs) for each in self._studies(store, runs, resumed)]
            studies = [overlap.study for overlap in overlaps]
            sides: dict[Role, Side] = {}
            for spec in self.sides:
                side = stored.get(spec.role) or self._asked(store, spec, resumed, studies, budget)
                side.prices = budget.prices.overridden(spec.price_in, spec.price_out)
                side.name += f" ({spec.variant})" if spec.variant else ""
                sides[spec.role] = side
            self._note_unused(sides)
            self._tag_lineage(sides)
            # All sides are scored alike: as asked, else as the first stored run was.
            record = next((side.record for side in sides.values() if side.record), None)
            scoring = scoring_of(record, self.scoring) if record else self.scoring
            limit = {"limit": self.study_options.limit} if self.study_options.limit else {}
            label, tags = self.run_options.label, {**self.tags, **limit}
            if baseline := stored.get(Role("baseline")):
                tags["baseline"] = baseline.record.id
            yield OpenPlan(store, budget, sides, overlaps, scoring, label, tags)

    def _studies(
        self, store: Store, stored: Sequence[StoredSide], resumed: Mapping[Role, RunRecord]
    ) -> list[Study]:
        named = load_studies(self.studies, self.study_options, self.scoring)
        if alone := resumed.get(Role()):  # it is finished on the items that it stored
            check_same_studies(store, alone, named)
            return [each.read_as(self.scoring) for each in StoredSide(store, alone).studies()]
        return named or studies_of(stored, len(self.sides), self.study_options, self.scoring)

    def _asked(
        self,
        store: Store,
        spec: SideSpec,
        resumed: Mapping[Role, RunRecord],
        studies: Sequence[Study],
        budget: Budget,
    ) -> AskedSide:
        record, repeats = resumed.get(spec.role), self.run_options.repeats
        if record:
            model = resumed_model(record, spec.model, spec.options, repeats)
        else:
            model = open_model(spec.model or "", spec.options)
        prices = budget.prices.overridden(spec.price_in, spec.price_out)
        repeats = record.repeats if record else repeats or 1
        side = AskedSide(model, repeats, budget, prices, spec.template if model.live else None)
        for study in studies:
            side.check(study)
        if record:
            check_same_studies(store, record, [side.version_of(s) for s in studies], whole=True)
            side.store_as(store, record)
        elif (most := model.most_repeats()) is not None and repeats > most:
            # Copies of one reply would pass for a model with no noise.
            note(f"{model.spec} holds {most} of the {repeats} repeats that were asked for.")
            side.repeats = most
        return side

    def _tag_lineage(self, sides: Mapping[Role, Side]) -> None:
        family, dates = self.run_options.family, self.run_options.released
        asked = [side for side in sides.values() if isinstance(side, AskedSide)]
        dated = asked if len(dates) == len(asked) else list(sides.values())
        if dates and len(dates) != len(dated):
            raise UsageError(
                f"Give --released once for each model, in their order: {len(sides)} named, "
                f"{len(dates)} given. A run: model may go without."
            )
        released = dict(zip(dated, dates, strict=False))
        for side in sides.values():
            tags = {"family": family, "released": released.get(side)}
            side.tags = {name: value for name, value in tags.items() if value}
            if side.tags and len(sides) > 1 and not (side.live or side.record):
                note(
                    f"A comparison does not store {side.name}, so it gets no --family or "
                    "--released. Store it with `llmdrift run`."
                )

    def _note_unused(self, sides: Mapping[Role, Side]) -> None:
        for spec in self.sides:
            if spec.template and not sides[spec.role].live:
                raise UsageError(
                    f"{sides[spec.role].name} only replays replies, so a template cannot change "
                    "what it was asked."
                )
        live = any(side.live for side in sides.values())
        if all(spec.is_stored for spec in self.sides) or (len(sides) > 1 and not live):
            # A file of replies is read with these.
            given = [replace(s.options, reply_column=None, encoding=None) for s in self.sides]
            note_unused([*given, RunOptions(label=self.run_options.label)], "no model is asked")
        if live and not self.studies and self.sides[0].is_stored:
            note(
                f"Asking the prompts and settings that {sides[self.sides[0].role].name} stored. "
                "To test edited prompts or a new system prompt, name their file with --study."
            )
