"""Tests whether the text of open-ended replies has changed."""

from dataclasses import replace

from llmdrift.comparison.texts import prompt_text, reply_text
from llmdrift.decision import Direction, Evidence
from llmdrift.monitor.alarms.state import TEXT, MeasureState, shown_change
from llmdrift.monitor.alarms.window import window_of_replies
from llmdrift.monitor.scores import ScoreHistory
from llmdrift.monitor.timeline import Alarm, OpenAlarm, Snapshot
from llmdrift.scoring import StudyScores
from llmdrift.stats.changepoint import alpha_at
from llmdrift.text.sketch import Sketch, compare_sketches

_TEXT_STILL_OFF = 0.2


def text_state(scores: ScoreHistory, now: Snapshot, alpha: float, margin: float) -> MeasureState:
    """Tests the replies against a sketch of the baseline's first look, which holds no text."""
    window = window_of_replies(scores.earlier, scores.study, TEXT.name)
    sketch, open_alarm = _sketch_of(scores, scores.now), window.open_alarm
    sketches = filter(None, (_kept_sketch(scores, look.run) for look in window.baseline))
    if not (baseline := next((old for old in sketches if {*old.ids} & {*sketch.ids}), None)):
        if sketch.ids and not open_alarm:
            scores.history.save("sketches", now.run, scores.study, sketch.dumps())
        return MeasureState(None, TEXT.unit, tested=False, open_alarm=open_alarm)
    alpha = _TEXT_STILL_OFF if open_alarm else alpha_at(len(window.baseline), alpha)
    change = compare_sketches(baseline, sketch, alpha)
    direction: Direction | None = "changed" if not margin or change.ci[0] > margin else None
    evidence = Evidence(measure=TEXT, kind="behaviour", p_value=change.p_value, direction=direction)
    verdict, state = shown_change(evidence, alpha), MeasureState(change.size, TEXT.unit)
    if open_alarm:
        if not verdict and change.size <= max(margin, open_alarm.now / 2):
            return replace(state, recovered=f"{scores.study} recovered. {change.summary}")
        # A size that may be mere noise must not lower the bar for the next look's recovery.
        size = change.size if change.ci[0] > 0 else open_alarm.now
        return replace(state, open_alarm=replace(open_alarm, now=size))
    if not verdict:
        return state
    figures, when = (0, change.size, change.p_value), (now.run, now.created)
    alarm = Alarm(scores.study, TEXT.name, verdict, *figures, *when, causes=[change.summary])
    return replace(state, alarm=alarm, open_alarm=OpenAlarm.of(alarm), before=window.baseline)


def _kept_sketch(scores: ScoreHistory, run: str) -> Sketch | None:
    stored = scores.history.load("sketches", run, scores.study)
    if stored and (sketch := Sketch.loads(stored)):
        return sketch
    if not (then := scores.rescored(run)) or not (sketch := _sketch_of(scores, then)).ids:
        return None
    scores.history.save("sketches", run, scores.study, sketch.dumps())
    return sketch


def _sketch_of(scores: ScoreHistory, look: StudyScores) -> Sketch:
    attempts = (first.attempt for first, *_ in look.by_item() if first.outcome != "error")
    return Sketch.of(
        {str(scores.key_of[a.item.id]): (prompt_text(a), reply_text(a)) for a in attempts}
    )
