"""What a new snapshot means, given the earlier ones."""

from collections.abc import Iterator, Mapping, Sequence

from llmdrift.monitor import probe
from llmdrift.monitor.history import Alarm, Look, Status, since_last_alarm
from llmdrift.monitor.signals import Signal, signals_of
from llmdrift.runs import RunResult, StoredSide
from llmdrift.scoring import Scorer, StudyScores
from llmdrift.stats import paired
from llmdrift.stats.changepoint import Shift, alpha_at, find_shift
from llmdrift.store import RunRecord, Store
from llmdrift.terminal import excerpt

# Scoring years of snapshots at every look would be slow. The oldest stay, to expose a slow slide.
OLDEST_KEPT, NEWEST_KEPT = 20, 60
_SERVED = {"models": "served model name", "fingerprints": "fingerprint", "providers": "provider"}
_KEPT_OF_A_STUDY = ("study", "measure", "n", "score", "ci", "outcomes")


def judge_snapshot(store: Store, snapshot: RunResult, looks: Sequence[Look], alpha: float) -> Look:
    earlier = since_last_alarm(looks)
    alarms: list[Alarm] = []
    status: Status = "steady" if earlier else "baseline"
    notices = []
    if not snapshot.measured:
        status = "invalid"
        reason = next(study.errors[0][0] for study in snapshot.studies if study.errors)
        notices.append(f"Too many items failed for this look to count: {excerpt(reason, 200)}")
    elif earlier:
        alarms = list(_alarms(store, snapshot, earlier, alpha_at(len(earlier), alpha)))
    served = {
        kind: sorted({name for study in snapshot.studies for name in study.served[kind]})
        for kind in _SERVED
    }
    summaries = (study.to_dict() for study in snapshot.studies if study.study.name != probe.NAME)
    return Look(
        snapshot.id,
        snapshot.record.created,
        "alarm" if alarms else status,
        [{key: summary[key] for key in _KEPT_OF_A_STUDY} for summary in summaries],
        served,
        alarms,
        [*notices, *_never_served_before(served, looks)],
    )


def _alarms(store: Store, now: RunResult, earlier: Sequence[Look], alpha: float) -> Iterator[Alarm]:
    kept = [*earlier[:OLDEST_KEPT], *earlier[OLDEST_KEPT:][-NEWEST_KEPT:]]
    by_id = {record.id: record for record in store.runs()}
    records = [by_id[look.run] for look in kept]
    signals = [signal for study in now.studies for signal in _signals(store, records, study)]
    for signal in signals:
        if shift := find_shift(signal.successes, signal.trials, alpha / len(signals)):
            yield _alarm(signal, shift, [*records, now.record][shift.first_changed])


def _signals(store: Store, records: Sequence[RunRecord], now: StudyScores) -> list[Signal]:
    """Old replies are scored afresh, so that a better reader cannot pass for a changed model."""
    scorer = Scorer(now.study, now.metric.options)
    sides = (StoredSide(store, record) for record in records)
    snapshots = [*(scorer.score(side.replies(now.study), side.repeats) for side in sides), now]
    if now.study.name == probe.NAME:
        return [probe.probe_signal(snapshots)]
    return list(signals_of(snapshots))


def _alarm(signal: Signal, shift: Shift, began: RunRecord) -> Alarm:
    return Alarm(
        signal.study,
        signal.measure,
        paired.direction(shift.after - shift.before, signal.better),
        shift.before,
        shift.after,
        shift.p_value,
        began.id,
        began.created,
    )


def _never_served_before(
    served: Mapping[str, Sequence[str]], looks: Sequence[Look]
) -> Iterator[str]:
    """A provider rotates among several fingerprints, so only a new one is news."""
    for kind, what in _SERVED.items():
        known = dict.fromkeys(name for look in looks for name in look.served.get(kind, ()))
        if known and (new := [name for name in served[kind] if name not in known]):
            was = excerpt(", ".join(list(known)[-3:]), 200)
            yield f"New {what}: {excerpt(', '.join(new), 200)} (before: {was})."
