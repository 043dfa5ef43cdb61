"""One model's score on one study, and the conditions under which it can be ranked."""

import hashlib
import json
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Any

from llmdrift.privacy import public_name
from llmdrift.reports.leaderboard.early_stops import Steps
from llmdrift.reports.leaderboard.lineage import Lineage
from llmdrift.scoring import Scorer, StudyScores
from llmdrift.store import PULLED, RunRecord
from llmdrift.studies import Study


@dataclass(frozen=True)
class Conditions:
    """Everything but the model that shaped a figure. Only equal ones are comparable."""

    study: str
    key: str
    description: str
    known: bool
    judge: str | None = None


@dataclass(frozen=True, eq=False)
class Measurement:
    model: str
    lineage: Lineage
    run: RunRecord | None
    """None for replies that a study published."""
    study: Study
    """With all its items, of which an early stop has scored only some."""
    scores: StudyScores
    conditions: Conditions
    settings: Mapping[str, Any] | None
    pair_scorer: Scorer | None = None
    """With one, a side alone has no score."""
    steps: Steps | None = None
    """What was asked before an early stop."""

    @property
    def origin(self) -> str:
        if self.run is None:
            return "replies recorded by the study"
        repeats = f", {self.run.repeats} repeats" if self.run.repeats > 1 else ""
        kind = "submitted run" if self.is_submitted else "run"
        return f"{kind} {self.run.label or self.run.id} of {self.run.created[:10]}{repeats}"

    @property
    def is_snapshot(self) -> bool:
        return self.run is not None and "watch" in self.run.options

    @property
    def is_submitted(self) -> bool:
        """Pulled from a results dataset: the replies are scored here, but were taken on trust."""
        return self.run is not None and bool(self.run.options.get(PULLED))

    @cached_property
    def is_free_text(self) -> bool:
        return is_free_text(self.study)

    @property
    def consistency(self) -> Mapping[str, Any] | None:
        return self.scores.summary.details.get("consistency")


def is_free_text(study: Study) -> bool:
    """Any reply counts as an answer there, so the score says nothing."""
    spec = study.spec
    unscored = study.open_ended and not (spec.metric or spec.better or spec.measure)
    return unscored and spec.reader.name == "exact"


def conditions_of(
    study: Study,
    digest: str,
    scoring: str,
    settings: Mapping[str, Any] | None,
    judge: str | None = None,
) -> Conditions:
    """`digest` stands for the study's items, prompts, reader and metric."""
    given = {k: v for k, v in (settings or {}).items() if v not in (None, [], {}) and k != "dtype"}
    if isinstance(given.get("temperature"), int):
        given["temperature"] = float(given["temperature"])
    asked = ["settings unknown"] if settings is None else list(_described(given))
    key = fingerprint([digest, scoring, settings is None, given, judge], length=16)
    parts = [f"{len(study.items):,} items (set {digest[:4]})", *asked, f"{scoring} scoring"]
    parts += [f"judged by {public_name(judge)} #{fingerprint(judge)}"] if judge else []
    return Conditions(study.name, key, " · ".join(parts), settings is not None, judge)


def fingerprint(value: Any, length: int = 4) -> str:
    return hashlib.sha256(json.dumps(value, sort_keys=True).encode()).hexdigest()[:length]


def _described(settings: Mapping[str, Any]) -> Iterator[str]:
    """A system prompt or an extra field is the user's text, so only its fingerprint is shown."""
    if "temperature" not in settings:
        yield "the model's own temperature"
    for name, value in settings.items():
        shown = f"{value:g}" if isinstance(value, float) else str(value)
        if not isinstance(value, int | float):
            shown = f"#{fingerprint(value)}"
        yield f"{'system prompt' if name == 'system' else name.replace('_', ' ')} {shown}"
