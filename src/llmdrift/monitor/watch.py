"""One model, watched on the same prompts from look to look."""

import hashlib
import json
import os
from collections.abc import Sequence
from dataclasses import asdict, dataclass, replace
from typing import Any

from llmdrift.errors import MeasurementError, UsageError
from llmdrift.files import exclusively
from llmdrift.models import open_model
from llmdrift.monitor import probe
from llmdrift.monitor.history import History, Look, open_history
from llmdrift.monitor.judgement import judge_snapshot
from llmdrift.monitor.webhook import Webhook
from llmdrift.options import StudyOptions, WatchOptions
from llmdrift.runs import RunPlan, RunResult
from llmdrift.runs.requests import effective_settings
from llmdrift.store import open_store
from llmdrift.studies import Study, load_studies


@dataclass(frozen=True)
class Timeline:
    model: str
    looks: Sequence[Look]
    """Oldest first."""
    undelivered: str | None = None
    """Why the webhook failed. It is tried again at the next look."""

    @property
    def latest(self) -> Look:
        return self.looks[-1]

    def to_dict(self) -> dict[str, Any]:
        return {
            "model": self.model,
            "look": len(self.looks),
            "alarm": self.latest.status == "alarm",
            **asdict(self.latest),
            "history": [asdict(look) for look in self.looks],
        }


class Watch:
    """Looks share a history if model, prompts, settings and label are the same."""

    def __init__(self, plan: RunPlan, options: WatchOptions) -> None:
        if not plan.model or plan.model.startswith("run:"):
            raise UsageError("A stored run cannot change. Name a model to watch.")
        if not plan.studies and not options.probe:
            raise UsageError("Name what to watch, with --study S, --probe, or both.")
        self._options = options
        url = options.webhook or os.environ.get("LLMDRIFT_WEBHOOK")
        self._webhook = Webhook(url) if url else None
        model = open_model(plan.model, plan.model_options)
        self._model = model.spec
        studies = load_studies(plan.studies, plan.study_options, plan.scoring)
        if options.probe and ("logprobs" in model.accepts or not studies):
            studies.append(probe.probe_study())
        self._key = _key_of(self._model, plan, studies)
        # The studies are selected already.
        whole = StudyOptions(full=True)
        self.plan = replace(plan, studies=studies, study_options=whole, tags={"watch": self._key})

    def look(self) -> Timeline:
        busy = "Another command is taking this look. Wait for it, or look less often."
        with exclusively(f"watch-{self._key}", busy), open_history(self._key) as history:
            self._check_resumed()
            snapshot, looks = self.plan.execute(), history.looks()
            if any(look.run == snapshot.id for look in looks):
                raise UsageError(f"Run {snapshot.id} is in the history already. Take a new look.")
            notices = _probe_notices(snapshot) if self._options.probe else []
            with open_store() as store:
                look = judge_snapshot(store, snapshot, looks, self._options.alpha)
            # A notice that every look would repeat is sent once.
            said = set(looks[-1].notices if looks else ())
            news = look.alarms or look.notices or set(notices) - said
            look = replace(look, notices=[*look.notices, *notices])
            history.add(look, to_send=bool(self._webhook and news))
            return Timeline(self._model, [*looks, look], self._deliver(history))

    def timeline(self) -> Timeline:
        """The history so far. Nothing is asked."""
        with open_history(self._key) as history:
            looks = history.looks()
        if not looks:
            raise UsageError("No look has been taken with these options. Leave out --history.")
        return Timeline(self._model, looks)

    def _check_resumed(self) -> None:
        if name := self.plan.run_options.resume:
            with open_store() as store:
                record = store.find_run(name)
            if record.options.get("watch") != self._key:
                raise UsageError(
                    f"Run {record.id} is no look of this watch. Repeat the options that it began "
                    "with, or leave out --resume."
                )

    def _deliver(self, history: History) -> str | None:
        for look in history.unsent() if self._webhook else ():
            assert self._webhook
            summary = " ".join([f"{self._model}:", *map(str, look.alarms), *look.notices])
            if failure := self._webhook.send(summary, {"model": self._model, **asdict(look)}):
                return failure
            history.mark_sent(look)
        return None


def _key_of(model: str, plan: RunPlan, studies: Sequence[Study]) -> str:
    digest = hashlib.sha256(json.dumps([model, plan.run_options.label]).encode())
    for study in sorted(studies, key=lambda each: each.name):
        asked = sorted(
            json.dumps([item.id, [question.messages(item.row) for question in study.questions]])
            for item in study.items
        )
        settings = effective_settings(study, plan.model_options)
        digest.update(json.dumps([study.name, settings, asked], sort_keys=True).encode())
    return digest.hexdigest()[:16]


def _probe_notices(snapshot: RunResult) -> list[str]:
    """Without log-probabilities the studies still count. With no study, nothing does."""
    probes = [study for study in snapshot.studies if study.study.name == probe.NAME]
    if not snapshot.measured or any(any(probe.samples_of(study)) for study in probes):
        return []
    lack = f"{snapshot.record.model} gave no log-probabilities"
    if len(probes) == len(snapshot.studies):
        raise MeasurementError(f"{lack}, so --probe cannot watch it. Watch it with --study alone.")
    return [f"The probe is unavailable: {lack}."]
