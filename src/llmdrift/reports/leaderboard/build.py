"""What the steps of one build share: plans that ask nobody, their scores, and the omissions."""

from collections.abc import Iterator, Sequence
from contextlib import closing, contextmanager
from dataclasses import dataclass, field, replace
from pathlib import Path

from llmdrift.comparison import Comparison, compare_plan
from llmdrift.errors import LlmdriftError
from llmdrift.options import BudgetOptions, PlanOptions, StudyOptions
from llmdrift.privacy import Privacy
from llmdrift.redaction import redact
from llmdrift.runs import Plan, Side
from llmdrift.runs.plan import ScoresBySide
from llmdrift.scoring import StudyScores
from llmdrift.store import Store, open_store, study_digest
from llmdrift.studies import Study
from llmdrift.terminal import note

UNREADABLE = "the store could not be read"
UNSCORABLE = "what scores it, such as a sandbox or a module of yours, was not available"


class LeftOut(Exception):
    """Its message may be published. The message of its cause may hold paths and addresses."""


@contextmanager
def because(reason: str) -> Iterator[None]:
    try:
        yield
    except (LlmdriftError, ValueError) as error:
        raise LeftOut(reason) from error


class _SharingPlan(Plan):
    """A run's figures and all its comparisons use one score table."""

    tables: dict[object, StudyScores]

    def scores_on(self, part: Study, sides: Sequence[Side], timed: bool = False) -> ScoresBySide:
        how = study_digest(part), self.scoring.scoring, self.scoring.judge or None
        keys = {side: (side.record.id if side.record else side.spec, how) for side in sides}
        unscored = [side for side in sides if keys[side] not in self.tables]
        self.tables.update((keys[s], t) for s, t in super().scores_on(part, unscored).items())
        return {side: self.tables[keys[side]] for side in sides}


@dataclass(frozen=True)
class Build:
    privacy: Privacy
    sandbox: str = "auto"
    omissions: list[str] = field(default_factory=list)
    _tables: dict[object, StudyScores] = field(default_factory=dict)

    @contextmanager
    def plan(
        self, sources: Sequence[str], studies: Sequence[Study], options: PlanOptions
    ) -> Iterator[Plan]:
        """Of stored runs and recorded models. A judge gives only its stored verdicts."""
        options = replace(
            options,
            study=StudyOptions(full=True),
            scoring=replace(options.scoring, sandbox=self.sandbox),
            budget=BudgetOptions(max_requests=0),
        )
        has_runs = any(source.startswith("run:") for source in sources)
        with open_store() if has_runs else closing(Store(Path(":memory:"))) as store:
            with because("its replies could not be read"):
                plan = _SharingPlan(store, sources, studies, options)
            plan.tables = self._tables
            for scorer in map(plan.scorer, plan.studies):
                if scorer.measure.needs_both_sides and not scorer.metric.judge_use:
                    raise LeftOut(f"{scorer.metric.measure} runs the models themselves")
            yield plan

    def compare(
        self, sources: Sequence[str], studies: Sequence[Study], options: PlanOptions
    ) -> Comparison:
        """As `llmdrift compare` does, but without people's labels, and nothing is stored."""
        with self.plan(sources, studies, options) as plan:
            return compare_plan(plan, uses_labels=False, stores_decisions=False)[0]

    def omit(self, omission: str) -> None:
        """Lists it on the site, and prints it."""
        if omission not in self.omissions:
            self.omissions.append(omission)
            note(omission)

    @contextmanager
    def leaving_out(self, what: str, otherwise: str = UNSCORABLE) -> Iterator[None]:
        """`otherwise` is the reason for an error that gives none."""
        try:
            with because(otherwise):
                yield
        except LeftOut as reason:
            self.omit(f"{what}: left out, as {reason}.")
            if reason.__cause__:
                note(redact(f"  {reason.__cause__}"))
