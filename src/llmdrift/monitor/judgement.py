"""What a new snapshot means, given the earlier ones."""

import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

from llmdrift.comparison.gates import gate_of, unmet_rules
from llmdrift.decision import Gate
from llmdrift.monitor import events, probe
from llmdrift.monitor.baseline import Finding, course_of
from llmdrift.monitor.causes import explained
from llmdrift.monitor.history import History
from llmdrift.monitor.identity import Setup
from llmdrift.monitor.limits import at_the_worst, limits_of
from llmdrift.monitor.past import Past
from llmdrift.monitor.shifts import SignalTest
from llmdrift.monitor.signals import LONGER, SAME_ANSWERS, Signal, margin_applies, signals_of
from llmdrift.monitor.snapshot import Event, Snapshot, Standing, Status, summary_of
from llmdrift.monitor.texts import TEXT, course_of_replies, text_finding
from llmdrift.options import WatchOptions
from llmdrift.runs import RunResult
from llmdrift.scoring import Measure, StudyScores
from llmdrift.store import Store

_ANEW = "No earlier look can be set against this one, so it is the new baseline."
_NO_BASELINE = "No look of the baseline can be scored, so no recovery can be seen. See --accept."

Findings = list[tuple[Measure, Finding]]


@dataclass(frozen=True)
class Judgement:
    store: Store
    history: History
    earlier: Sequence[Snapshot]
    options: WatchOptions

    def of_outage(self, run: str, created: str, said: Sequence[Event]) -> Snapshot:
        served: dict[str, list[str]] = {kind: [] for kind in events.SERVED}
        return _with(Snapshot(run, created, "invalid", [], served, unresolved=self._pending), said)

    def of_run(self, run: RunResult, setup: Setup, said: Sequence[Event]) -> Snapshot:
        served = {
            kind: sorted({name for study in run.studies for name in study.served.get(kind, ())})
            for kind in events.SERVED
        }
        studies = [each for each in run.studies if each.study.name != probe.NAME]
        now = Snapshot(
            run.id, run.record.created, "invalid", list(map(summary_of, studies)), served
        )
        said = [*said, *events.never_served_before(served, self.earlier)]
        if not run.measured:
            now = replace(now, unresolved=self._pending)
            return _with(now, [events.too_many_errors(run), *said])
        said += [*events.restored(self.earlier), *events.rising_errors(run, self.earlier)]
        gates = [(study, gate_of(study.study, self.options.gate)) for study in studies]
        now = replace(now, unmet=[text for study, gate in gates for text in _unmet(study, gate)])
        pasts = [
            Past(self.store, self.history, self.earlier, s, setup.items[s.study.name])
            for s in run.studies
        ]
        now, found = self._tested(now, pasts)
        limits = (event for study, gate in gates for event in limits_of(study, gate))
        fallen = {each.study for each in now.unresolved}
        floors = (e for s in studies if s.study.name not in fallen for e in at_the_worst(s))
        return _with(now, [*said, *found, *limits, *floors])

    @property
    def _pending(self) -> Sequence[Standing]:
        return self.earlier[-1].pending if self.earlier else ()

    def _tested(self, now: Snapshot, pasts: Sequence[Past]) -> tuple[Snapshot, list[Event]]:
        signals = [self._signals(past.now) for past in pasts]
        alpha = self.options.alpha / (sum(map(len, signals)) + sum(map(_has_text, pasts)))
        unresolved: list[Standing] = []
        alarms, measures, said, tested = [], [], [], False
        for past, own in zip(pasts, signals, strict=True):
            name = past.now.study.name
            for measure, found in self._findings(past, own, now, alpha):
                tested |= found.tested
                entry = {"measure": measure.name, "unit": measure.unit, "value": found.value}
                measures.append({"study": name, **entry})
                if found.alarm:
                    alarms.append(explained(found.alarm, past, found.against, now.run))
                unresolved += filter(None, [found.standing])
                said += [Event("recovered", found.recovered)] if found.recovered else []
            self.history.save_scores(now.run, name, past.table.dumps())
            for run, summary in past.rescored.items():
                self.history.correct(run, summary)
            said += past.events()
        said += _no_longer_measured(self._pending, measures)
        if not tested and any(each.valid for each in self.earlier):
            said.append(Event("limit", _NO_BASELINE) if unresolved else Event("history", _ANEW))
        quiet: Status = "unresolved" if unresolved else "steady" if tested else "baseline"
        status: Status = "alarm" if alarms else quiet
        now = replace(now, status=status, alarms=alarms, unresolved=unresolved, measures=measures)
        return now, said

    def _signals(self, scores: StudyScores) -> list[Signal]:
        asked = gate_of(scores.study, self.options.gate).fail_on
        usage = {*asked, *(s.measure for s in self._pending if s.study == scores.study.name)}
        return list(signals_of(scores, self.options.margin, usage))

    def _findings(
        self, past: Past, signals: Sequence[Signal], now: Snapshot, alpha: float
    ) -> Findings:
        def tested() -> Iterator[tuple[Measure, Finding]]:
            for signal in signals:
                of = course_of_replies if signal.measure in (SAME_ANSWERS, LONGER) else course_of
                course = of(self.earlier, signal.study, signal.measure.name)
                yield signal.measure, SignalTest(signal, course, past, now, alpha).finding()

        findings = list(tested())
        if any(found.alarm or found.recovered for _, found in findings) and not past.confirm():
            findings = list(tested())
        if _has_text(past):
            given = self.options.margin
            margin = given if margin_applies(given, signals[0].measure, TEXT) else None
            text = text_finding(past, self.earlier, now, alpha, margin or 0)
            return _with_text(findings, text)
        return findings


def _has_text(past: Past) -> bool:
    """Beside references, the text decides nothing."""
    return past.now.study.open_ended and past.now.study.name != probe.NAME


def _with_text(findings: Findings, text: Finding) -> Findings:
    """Other answers are other text: one change raises one alarm."""
    at = [measure for measure, _ in findings].index(SAME_ANSWERS)
    answers = findings[at][1]
    if not (text.alarm and answers.standing):
        return [*findings, (TEXT, text)]
    if answers.alarm:
        answers = replace(answers, alarm=replace(answers.alarm, causes=text.alarm.causes))
    merged = [*findings[:at], (SAME_ANSWERS, answers), *findings[at + 1 :]]
    return [*merged, (TEXT, Finding(text.value))]


def _no_longer_measured(
    pending: Sequence[Standing], measures: Sequence[Mapping[str, Any]]
) -> Iterator[Event]:
    measured = {(each["study"], each["measure"]) for each in measures}
    for each in pending:
        if (each.study, each.measure) not in measured:
            notice = f"{each.study} no longer measures {each.measure}, so its alarm is dropped."
            yield Event("scoring", notice)


def _unmet(scores: StudyScores, gate: Gate) -> Iterator[str]:
    for failure in unmet_rules(gate, scores):
        # The ids that follow are text of the run.
        yield f"{scores.study.name}: {re.sub(r'(?s)(?<= failed): .*', '', failure)}."


def _with(snapshot: Snapshot, said: Sequence[Event]) -> Snapshot:
    return replace(snapshot, notices=[e.notice for e in said], events=[e.kind for e in said])
