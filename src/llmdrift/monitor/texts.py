"""Tests free text against a sketch of the baseline's replies, which holds none of their text."""

from collections.abc import Sequence
from dataclasses import replace

from llmdrift.comparison.texts import prompt_text, reply_text
from llmdrift.monitor.baseline import Course, Finding, course_of
from llmdrift.monitor.past import Past
from llmdrift.monitor.snapshot import Alarm, Snapshot, Standing
from llmdrift.scoring import Measure, StudyScores
from llmdrift.stats.changepoint import alpha_at
from llmdrift.text.sketch import Sketch, compare_sketches

TEXT = Measure("text distance", "neither")
"""0 if a reply cannot be told from the baseline's, and 1 if it always can."""
_ALIKE = 0.2
"""After an alarm, the p-value above which the texts may have recovered."""


def text_finding(
    past: Past, snapshots: Sequence[Snapshot], now: Snapshot, alpha: float, margin: float
) -> Finding:
    study = past.now.study.name
    course = course_of_replies(snapshots, study, TEXT.name)
    sketch, standing = _sketch_of(past, past.now), course.standing
    sketches = (_stored_sketch(past, each.run) for each in course.baseline)
    baseline = next((each for each in sketches if each and {*each.ids} & {*sketch.ids}), None)
    if not baseline:
        if sketch.ids and not standing:
            past.history.save_sketch(now.run, study, sketch.dumps())
        return Finding(None, False, standing=standing)
    level = _ALIKE if standing else alpha_at(len(course.baseline), alpha)
    change = compare_sketches(baseline, sketch, level)
    beyond = not margin or change.ci[0] > margin
    if standing:
        if (change.p_value > _ALIKE or not beyond) and change.size <= max(margin, standing.now / 2):
            return Finding(change.size, recovered=f"{study} recovered. {change.summary}")
        # One look's size is noisy, so a low one must not lower the bar for the next.
        size = change.size if change.p_value <= _ALIKE else standing.now
        return Finding(change.size, standing=replace(standing, now=size))
    if change.p_value > level or not beyond:
        return Finding(change.size)
    figures = 0, change.size, change.p_value
    alarm = Alarm(study, TEXT.name, "changed", *figures, now.run, now.created)
    alarm, before = replace(alarm, causes=[change.summary]), [s.run for s in course.baseline]
    return Finding(change.size, alarm=alarm, standing=Standing.after(alarm), against=before)


def course_of_replies(snapshots: Sequence[Snapshot], study: str, measure: str) -> Course:
    """For a measure that is relative to the first replies.

    It cannot see a change at the second look. Looks whose text had changed must stay out of its
    baseline, or the way back would alarm.
    """
    snapshots = _since_accepted(snapshots, study)
    course = course_of(snapshots, study, measure)
    changed = {
        snapshot.run
        for snapshot in snapshots[1:]
        if any((each.study, each.measure) == (study, TEXT.name) for each in snapshot.unresolved)
    }
    return course._replace(baseline=[s for s in course.baseline if s.run not in changed])


def _since_accepted(snapshots: Sequence[Snapshot], study: str) -> Sequence[Snapshot]:
    """Whoever accepts a study's new score accepts the replies that earned it."""
    start = last_valid = 0
    for at, snapshot in enumerate(snapshots):
        last_valid = at if snapshot.valid else last_valid
        if snapshot.accepted and any(each.study == study for each in snapshot.unresolved):
            start = last_valid
    return snapshots[start:]


def _stored_sketch(past: Past, run: str) -> Sketch | None:
    study = past.now.study.name
    if (stored := past.history.sketch(run, study)) and (sketch := Sketch.loads(stored)):
        return sketch
    if not (scores := past.scores(run)) or not (sketch := _sketch_of(past, scores)).ids:
        return None
    past.history.save_sketch(run, study, sketch.dumps())
    return sketch


def _sketch_of(past: Past, scores: StudyScores) -> Sketch:
    firsts = (repeats[0] for repeats in scores.by_item())
    attempts = (each.attempt for each in firsts if each.outcome != "error")
    return Sketch.of(
        {str(past.key_of[a.item.id]): (prompt_text(a), reply_text(a)) for a in attempts}
    )
