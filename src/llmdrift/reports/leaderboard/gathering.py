"""Scores the recorded models and the stored runs. What cannot be scored is noted and passed by."""

from collections import Counter
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import replace
from functools import cache
from typing import Any

from llmdrift.errors import LlmdriftError
from llmdrift.models import open_model
from llmdrift.monitor import probe
from llmdrift.options import ScoringOptions, VerdictOptions
from llmdrift.redaction import redact
from llmdrift.reports.leaderboard.measurement import Measurement, conditions_of, fingerprint
from llmdrift.reports.leaderboard.names import distinct_names, release_date
from llmdrift.runs import AskedSide, Budget, StoredSide
from llmdrift.runs.lifecycle import scoring_of
from llmdrift.scoring import Scorer, StudyScores
from llmdrift.scoring.scorer import NoJudgeError
from llmdrift.sources import all_datasets
from llmdrift.store import RunRecord, RunStudy, Store, open_store, study_digest
from llmdrift.studies import Runner, Study, built_in_runners, load_studies
from llmdrift.studies.yaml_file import read_declaration
from llmdrift.terminal import note

MOST_RUNS = 30
"""Of one model under one set of conditions. A monitor adds hundreds a year."""
_UNSCORABLE = "what scores it, such as a sandbox, was not available"


class _LeftOut(Exception):
    """Its message may be published. That of its cause may hold paths and addresses."""


class Gatherer:
    def __init__(self, sandbox: str) -> None:
        self._options = ScoringOptions(sandbox=sandbox)
        self.omissions: list[str] = []

    def measurements(self) -> list[Measurement]:
        """Oldest first."""
        recorded, stored = self._recorded(), []
        with self._leaving_out("The stored runs"), _because("the store could not be read"):
            stored = self._stored()
        replayed = {(each.model, each.conditions) for each in recorded}
        return [*recorded, *(m for m in stored if (m.model, m.conditions) not in replayed)]

    def detections(self) -> list[dict[str, Any]]:
        from llmdrift.detectors import stored_results

        with self._leaving_out("The detectors' results"), _because("the store could not be read"):
            return stored_results()
        return []

    def _recorded(self) -> list[Measurement]:
        datasets, found = all_datasets(), []
        for name, path in built_in_runners().items():
            runner = read_declaration(path)
            dataset = datasets.get(runner.dataset) if isinstance(runner, Runner) else None
            if dataset and dataset.recorded:
                with self._leaving_out(f"{name} of the recorded models"):
                    found += list(self._replay(name, dataset.recorded.models))
        return found

    def _replay(self, name: str, models: Mapping[str, str]) -> Iterator[Measurement]:
        with _because("its data could not be fetched"):
            [study] = load_studies([name])
        scorer, digest = _prepared(study, self._options), study_digest(study)
        for model, released in models.items():
            side = AskedSide(open_model(f"recorded:{model}"), 1, Budget())
            try:
                with _because("its replies could not be fetched"):
                    scores = _complete(scorer.score(side.replies(study)))
            finally:
                side.release()
            conditions = conditions_of(study, digest, scores.scoring, side.settings(study))
            yield Measurement(side.name, released, None, scores, conditions)

    def _stored(self) -> list[Measurement]:
        found: list[Measurement] = []
        taken: Counter[str] = Counter()
        with open_store() as store:
            runs = sorted(store.runs(), key=lambda run: run.created, reverse=True)
            if not runs:
                self._say("There are no stored runs yet. `llmdrift run` and `compare` add them.")
            reader = _RunReader(store, runs, self._options)
            parts = [(run, part) for run in runs for part in store.parts(run.id)]
            for run, part in parts:
                if part.name == probe.NAME:
                    continue
                series = fingerprint([run.model, part.digest, part.settings], length=16)
                if taken[series] == MOST_RUNS:
                    older = f"Older runs of {reader.names[run.model]} on {part.name}"
                    self._say(f"{older}: left out, as the newest {MOST_RUNS} are shown.")
                    continue
                with self._leaving_out(f"{part.name} of run {run.label or run.id}"):
                    found.append(reader.measure(run, part))
                    taken[series] += 1
                    if run.options.get("scoring", {}).get("judge"):
                        self._say(f"Run {run.label or run.id} is scored without its model judge.")
        return found[::-1]

    @contextmanager
    def _leaving_out(self, what: str) -> Iterator[None]:
        try:
            yield
        except _LeftOut as why:
            self._say(f"{what}: left out, as {why}.")
            if why.__cause__:
                note(redact(f"  {why.__cause__}"))

    def _say(self, omission: str) -> None:
        if omission not in self.omissions:
            self.omissions.append(omission)
            note(omission)


class _RunReader:
    def __init__(self, store: Store, runs: list[RunRecord], options: ScoringOptions) -> None:
        self._store, self._options = store, options
        self._studies: dict[str, tuple[Study, str]] = {}
        self.names = distinct_names(run.model for run in reversed(runs))

    def measure(self, run: RunRecord, part: RunStudy) -> Measurement:
        with _because("it could not be read"):
            study, digest = self._study(part)
            options = replace(scoring_of(run, self._options), judge=None, judge_api_key_env=None)
            side = StoredSide(self._store, run)
        asked, wanted = self._store.count_replies(part).attempts, part.size * run.repeats
        if asked < (1 - VerdictOptions.max_errors) * wanted:
            raise _LeftOut(f"it is unfinished: {asked:,} of {wanted:,} were asked")
        with _because("it could not be scored"):
            scores = _complete(_prepared(study, options).score(side.replies(study), run.repeats))
        # Precision belongs to the model: as a setting, it would part local from hosted models.
        settings = side.settings(study)
        dtype = (settings or {}).get("dtype", "float32")
        settings = settings and {key: value for key, value in settings.items() if key != "dtype"}
        name = self.names[run.model] + ("" if dtype == "float32" else f" in {dtype}")
        conditions = conditions_of(study, digest, scores.scoring, settings)
        return Measurement(name, _released(name), run, scores, conditions)

    def _study(self, part: RunStudy) -> tuple[Study, str]:
        """The digest is taken anew, as an older release may have declared fewer fields."""
        if part.digest not in self._studies:
            study = self._store.study(part)
            self._studies[part.digest] = study, study_digest(study)
        return self._studies[part.digest]


@contextmanager
def _because(reason: str) -> Iterator[None]:
    try:
        yield
    except (LlmdriftError, ValueError) as error:
        raise _LeftOut(reason) from error


def _prepared(study: Study, options: ScoringOptions) -> Scorer:
    with _because(_UNSCORABLE):
        try:
            scorer = Scorer(study, options)
        except NoJudgeError:
            raise _LeftOut("only a model judge can score it, and none is asked here") from None
        scorer.prepare()
    return scorer


def _complete(scores: StudyScores) -> StudyScores:
    errors, total = scores.outcomes["error"], len(scores.scored)
    if errors > VerdictOptions.max_errors * total:
        raise _LeftOut(f"errors took {errors:,} of its {total:,} replies")
    if not scores.n:
        raise _LeftOut("no item has a score")
    return scores


def _released(name: str) -> str | None:
    return _recorded_dates().get(name) or release_date(name)


@cache
def _recorded_dates() -> dict[str, str]:
    recorded = (dataset.recorded for dataset in all_datasets().values() if dataset.recorded)
    return {f"recorded:{name}": day for each in recorded for name, day in each.models.items()}
