"""A plan with its studies loaded and its sides found: it asks them, and scores the replies."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from statistics import median
from typing import Any

from llmdrift.models import Budget
from llmdrift.options import ScoringOptions
from llmdrift.runs.interleaving import ask_in_turn
from llmdrift.runs.lifecycle import Role, running, start_runs
from llmdrift.runs.overlap import Overlap
from llmdrift.runs.sides import AskedSide, Side
from llmdrift.scoring import Scorer, StudyScores
from llmdrift.store import Store
from llmdrift.studies import Study
from llmdrift.terminal import note

_LONGEST_LABEL = 40
"""In characters. A longer reply is prose, which does not recur word for word."""


@dataclass
class OpenPlan:
    store: Store
    budget: Budget
    roles: Mapping[Role, Side]
    overlaps: Sequence[Overlap]
    scoring: ScoringOptions
    label: str | None
    tags: Mapping[str, Any]
    _scorers: dict[tuple[str, str], Scorer] = field(default_factory=dict)

    @property
    def sides(self) -> list[Side]:
        return list(self.roles.values())

    @property
    def studies(self) -> list[Study]:
        return [overlap.study for overlap in self.overlaps]

    def scorer(self, study: Study, side: Side | None = None) -> Scorer:
        """Sides with the same wording share one. Without `side`, it is the first side's."""
        whole = next(each for each in self.studies if each.name == study.name)
        worded = (side or self.sides[0]).version_of(whole)
        key = worded.name, repr(worded.spec.prompt)
        if key not in self._scorers:
            self._scorers[key] = Scorer(worded, self.scoring, self.budget)
        return self._scorers[key]

    def repliers(self, study: Study) -> list[Side]:
        """The sides whose replies the study needs."""
        return self.sides if self.scorer(study).asks_candidates else self.sides[:1]

    @contextmanager
    def running(self, keep_replayed: bool = False) -> Iterator[None]:
        """Fails now if asking or scoring would fail later. Then starts and locks the runs.

        Replayed replies are no new measurement, so they are stored only if `keep_replayed`.
        """
        scorers = (self.scorer(study, side) for study in self.studies for side in self.sides)
        for scorer in dict.fromkeys(scorers):
            scorer.prepare()
        for side in self.sides:
            side.check_access()
            if side.live:
                self.budget.check_priced(side.prices)
        replying = {side for study in self.studies for side in self.repliers(study)}
        new = {
            role: side
            for role, side in self.roles.items()
            if isinstance(side, AskedSide) and side.record is None and side in replying
            if side.live or keep_replayed
        }
        start_runs(self.store, new, self.studies, self.scoring, self.label, self.tags)
        for side in self.sides:
            if side.record and side.tags:
                self.store.tag_run(side.record.id, side.tags)
        with running(self.store, self.sides):
            yield

    def scores(
        self, noise_floor: bool = False, timed: bool = False
    ) -> list[dict[Side, StudyScores]]:
        """Asks everything. For each study, the scores of each side that replies to it.

        `noise_floor` asks twice where short answers have no reference. `timed` says that time
        decides something, which is worth taking turns more often.
        """
        found: list[dict[Side, StudyScores]] = [{} for _ in self.studies]
        billed = [s for s in self.sides if isinstance(s, AskedSide) and s.model.billed]
        for later in (each for each in billed[1:] if each.interleaves):
            # A wrong name or key must show before the other sides are paid for.
            later.replies(self.studies[0].with_items(self.studies[0].items[:1]), quiet=True)
        taking_turns = [side for side in self.sides if side.interleaves]
        for group in [taking_turns, *([side] for side in self.sides if not side.interleaves)]:
            self._score_group(group, found, timed)
            if noise_floor and self._add_repeat(group, found):
                self._score_group(group, found, timed)
            for side in group:
                side.release()  # two local models need not fit in memory together
        return found

    def scores_on(
        self, items: Study, sides: Sequence[Side], timed: bool = False
    ) -> dict[Side, StudyScores]:
        """Asks and scores some of a study's items."""
        ask_in_turn(sides, items, timed)
        return {
            side: self.scorer(items, side).score(
                side.held(items), side.repeats, side.version_of(items), side.prices
            )
            for side in sides
        }

    def _score_group(
        self, group: Sequence[Side], found: Sequence[dict[Side, StudyScores]], timed: bool
    ) -> None:
        for study, scores in zip(self.studies, found, strict=True):
            if sides := [side for side in group if side in self.repliers(study)]:
                scores.update(self.scores_on(study, sides, timed))

    def _add_repeat(self, group: Sequence[Side], found: Sequence[dict[Side, StudyScores]]) -> bool:
        once = [s for s in group if isinstance(s, AskedSide) and s.live and s.repeats == 1]
        if not any(
            _needs_noise_floor(each[side]) for each in found for side in once if side in each
        ):
            return False
        note("No references, so each model is asked twice to measure its noise (--repeats 2).")
        for side in once:
            side.repeat(2)
        return True


def _needs_noise_floor(scores: StudyScores) -> bool:
    """Whether answers differ means something only beside how often a model differs from itself."""
    study = scores.study
    if not study.open_ended or not scores.outcomes["ok"]:
        return False
    if not study.reader(study.questions[-1]).open_ended:
        return True
    return median(s.length for s in scores.scored if s.outcome == "ok") <= _LONGEST_LABEL
