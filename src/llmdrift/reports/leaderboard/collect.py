"""Scores the recorded models and the stored runs. What cannot be scored is noted and passed by."""

from collections import Counter, defaultdict
from collections.abc import Collection, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import replace
from typing import Any

from llmdrift.errors import LlmdriftError
from llmdrift.logs.allow_list import withheld_by
from llmdrift.models import Budget, open_model
from llmdrift.monitor import probe
from llmdrift.options import ScoringOptions, VerdictOptions
from llmdrift.privacy import distinct_names
from llmdrift.redaction import redact
from llmdrift.reports.leaderboard.early_stops import steps_asked
from llmdrift.reports.leaderboard.judging import NOT_STORED, OfflineScorer
from llmdrift.reports.leaderboard.lineage import Lineage, lineage_of, lineages_of, precision_of
from llmdrift.reports.leaderboard.measurement import (
    Measurement,
    conditions_of,
    fingerprint,
    is_free_text,
)
from llmdrift.runs import AskedSide, StoredSide
from llmdrift.runs.lifecycle import scoring_of
from llmdrift.scoring import StudyScores
from llmdrift.scoring.scorer import NoJudgeError
from llmdrift.sources import all_datasets
from llmdrift.store import RunRecord, RunStudy, Store, open_store, study_digest
from llmdrift.studies import Study, StudySpec, built_in_runners, load_studies, shuffled
from llmdrift.studies.yaml_file import read_declaration
from llmdrift.terminal import note

MOST_RUNS = 30
"""Of one model under one set of conditions. A monitor adds hundreds a year."""
MOST_RECORDED_TEXTS = 200
"""Every build reads the recorded replies again, and free text is the slowest to read."""
_UNSCORABLE = "what scores it, such as a sandbox or a module of yours, was not available"
_WITHHELD = "it was imported, and is scored by code or a model that an imported run may not call"
_UNJUDGED = "only a model judge can score it, and the store lacks that judge's verdicts"


class _LeftOut(Exception):
    """Its message may be published. That of its cause may hold paths and addresses."""


class Collector:
    def __init__(self, sandbox: str = "auto") -> None:
        self._options = ScoringOptions(sandbox=sandbox)
        self.omissions: list[str] = []

    def measurements(
        self, only: Collection[str] | None = None, recorded: bool = True, slow: bool = False
    ) -> list[Measurement]:
        """Oldest first. `only` holds the ids of the runs that are wanted.

        Recordings that are slow to score need `slow`, or a stored run of their study.
        """
        stored = []
        with self._leaving_out("The stored runs"), _because("the store could not be read"):
            stored = self._stored(only)
        published = self._recorded({each.study.name for each in stored}, slow) if recorded else []
        replayed = {(each.model, each.conditions) for each in published}
        return [*published, *(m for m in stored if (m.model, m.conditions) not in replayed)]

    def detections(self) -> list[dict[str, Any]]:
        from llmdrift.reports.leaderboard.detectors import current_results

        with self._leaving_out("The detectors' results"), _because("the store could not be read"):
            return current_results()
        return []

    def _recorded(self, asked: Collection[str], slow: bool) -> list[Measurement]:
        """The studies that were `asked` stay whole, so that their runs share a column."""
        note("Scoring the recorded models, which takes most of a build. --no-recorded skips them.")
        datasets, found = all_datasets(), []
        for name, path in built_in_runners().items():
            spec = read_declaration(path)
            dataset = datasets.get(spec.dataset) if isinstance(spec, StudySpec) else None
            if (
                dataset
                and dataset.recorded
                and (slow or name in asked or not dataset.recorded.slow)
            ):
                with self._leaving_out(f"{name} of the recorded models"):
                    found += list(self._replay(name, dataset.recorded.models, name in asked))
        return found

    def _replay(self, name: str, models: Mapping[str, str], whole: bool) -> Iterator[Measurement]:
        with _because("its data could not be fetched"):
            [study] = load_studies([name])
        notes, size = [], len(study.items)
        if is_free_text(study) and size > MOST_RECORDED_TEXTS and not whole:
            study = study.with_items(shuffled(study.items, 0)[:MOST_RECORDED_TEXTS])
            notes = [f"These are a random {len(study.items)} of its {size:,} items."]
        with _because(_UNSCORABLE):
            scorer, digest = _prepared(study, self._options), study_digest(study)
        for model in models:
            side = AskedSide(open_model(f"recorded:{model}"), 1, Budget())
            try:
                with _because("its replies could not be fetched"):
                    scores = _complete(scorer.score(side.replies(study)))
            finally:
                side.release()
            settings, scores = side.settings(study), replace(scores, notes=[*scores.notes, *notes])
            conditions = conditions_of(study, digest, scores.scoring, settings)
            description = " · ".join([conditions.description, *notes])
            conditions = replace(conditions, description=description)
            yield Measurement(
                side.name, lineage_of(side.name), None, study, scores, conditions, settings
            )

    def _stored(self, only: Collection[str] | None) -> list[Measurement]:
        found: list[Measurement] = []
        taken: Counter[str] = Counter()
        with open_store() as store:
            runs = sorted(store.runs(), key=lambda run: run.created, reverse=True)[::-1]
            if not runs:
                self._say("There are no stored runs yet. `llmdrift run` and `compare` add them.")
            lineages = lineages_of(runs)
            runs = [run for run in runs if only is None or run.id in only]
            reader = _RunReader(store, _names(runs, lineages), lineages, self._options)
            for run, part in [(r, p) for r in reversed(runs) for p in store.parts(r.id)[::-1]]:
                if part.name == probe.NAME:
                    continue
                name = reader.names[run.id]
                series = fingerprint([name, part.digest, part.settings], length=16)
                if taken[series] == MOST_RUNS:
                    older = f"Older runs of {name} on {part.name}"
                    self._say(f"{older}: left out, as the newest {MOST_RUNS} are shown.")
                    continue
                with self._leaving_out(f"{part.name} of run {run.label or run.id}"):
                    found.append(reader.measure(run, part))
                    taken[series] += 1
            for run_name in reader.unjudged:
                self._say(f"Run {run_name} is scored without its model judge.")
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
    def __init__(
        self,
        store: Store,
        names: Mapping[str, str],
        lineages: Mapping[str, Lineage],
        options: ScoringOptions,
    ) -> None:
        self._store, self._lineages, self._options = store, lineages, options
        self._studies: dict[str, tuple[Study, str]] = {}
        self._scorers: dict[tuple[str, ScoringOptions], OfflineScorer] = {}
        self.names = names
        self.unjudged: list[str] = []
        """Runs in which the offline rules stand in for a judge that looked for refusals."""

    def measure(self, run: RunRecord, part: RunStudy) -> Measurement:
        with _because("it could not be read"):
            study, digest = self._study(part)
            options, side = scoring_of(run, self._options), StoredSide(self._store, run)
            replies = side.replies(study)
        asked, wanted = self._store.count_replies(part).attempts, part.size * run.repeats
        held = {item for item, _, _ in replies}
        steps = steps_asked(run, study, held) if len(held) < part.size else None
        if not steps and not VerdictOptions().tolerates(wanted - asked, wanted):
            raise _LeftOut(f"it is unfinished: {asked:,} of {wanted:,} were asked")
        items = study.with_items([i for i in study.items if i.id in held]) if steps else study
        scorer = self._scorer(run, part, options)
        with _because("it could not be scored"):
            scores = scorer.score(replies, run.repeats, items)
        if scorer.options.judge and not scorer.needs_judge and _lacks_verdicts(scores):
            scorer = self._scorer(run, part, replace(options, judge=None))
            with _because("it could not be scored"):
                scores = scorer.score(replies, run.repeats, items)
        if options.judge and not scorer.options.judge:
            self.unjudged.append(run.label or run.id)
        settings = side.settings(study)
        return Measurement(
            self.names[run.id],
            self._lineages[run.id],
            run,
            study,
            _complete(scores),
            conditions_of(study, digest, scores.scoring, settings, scorer.options.judge),
            settings,
            scorer if scorer.measure.needs_both_sides else None,
            steps,
        )

    def _scorer(self, run: RunRecord, part: RunStudy, options: ScoringOptions) -> OfflineScorer:
        study, _ = self._study(part)
        imported = "model" not in run.options and (run.from_elsewhere or part.settings is None)
        if (key := (part.digest, options)) not in self._scorers:
            with _because(_WITHHELD if imported and withheld_by(study.spec) else _UNSCORABLE):
                self._scorers[key] = _prepared(study, options)
        return self._scorers[key]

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


def _names(runs: Sequence[RunRecord], lineages: Mapping[str, Lineage]) -> dict[str, str]:
    """By run id. One name may have served several models, which their lineage tells apart."""
    names, served = distinct_names(run.model for run in runs), defaultdict(set)
    for run in runs:
        served[run.model, precision_of(run)].add(lineages[run.id])

    def name_of(run: RunRecord) -> str:
        lineage, precision = lineages[run.id], precision_of(run)
        name = names[run.model] + (f" in {precision}" if precision else "")
        others = served[run.model, precision]
        said = (
            getattr(lineage, part)
            for part in ("family", "released")
            if len({getattr(each, part) for each in others}) > 1
        )
        return f"{name} ({', '.join(filter(None, said))})" if len(others) > 1 else name

    return {run.id: name_of(run) for run in runs}


def _prepared(study: Study, options: ScoringOptions) -> OfflineScorer:
    try:
        scorer = OfflineScorer(study, options)
    except NoJudgeError:
        raise _LeftOut(_UNJUDGED) from None
    except LlmdriftError:
        if not options.judge:
            raise
        return _prepared(study, replace(options, judge=None))  # the judge may be gone
    if scorer.measure.needs_both_sides and not scorer.metric.judge_use:
        raise _LeftOut(f"{scorer.metric.measure} runs the models themselves")
    scorer.prepare()
    return scorer


def _lacks_verdicts(scores: StudyScores) -> bool:
    return any(NOT_STORED in said for said in (*scores.notes, *(why for why, _ in scores.errors)))


def _complete(scores: StudyScores) -> StudyScores:
    errors, total = scores.outcomes["error"], len(scores.scored)
    if not VerdictOptions().tolerates(errors, total):
        lost = f"errors took {errors:,} of its {total:,} replies"
        raise _LeftOut(_UNJUDGED if scores.errors[0][0] == NOT_STORED else lost)
    if not scores.n:
        raise _LeftOut("no item has a score")
    return scores
