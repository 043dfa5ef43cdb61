"""Why a measure alarmed, in words that quote nothing, as they outlive the runs."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np

from llmdrift.comparison import shifts
from llmdrift.comparison.causes import attribute, parts_of
from llmdrift.decision.units import worded_change
from llmdrift.monitor import probe
from llmdrift.monitor.past import Past
from llmdrift.monitor.score_table import ANSWER, column_of, stacked
from llmdrift.monitor.signals import SAME_ANSWERS
from llmdrift.monitor.snapshot import Alarm, compare_command
from llmdrift.scoring import Measure, Pair, Scored, StudyScores, pair_up
from llmdrift.tables.cells import counted

_CLEAR = 0.05
_MOST_PARTS = 4


def explained(alarm: Alarm, past: Past, against: Sequence[str], now: str) -> Alarm:
    """Sets today's replies against those of the last look before the change that is still held."""
    if alarm.study == probe.NAME:
        cause = "The same prompts give other log-probabilities: the weights or the serving changed."
        return replace(alarm, causes=[cause])
    run = next((each for each in reversed(against) if past.holds(each)), None)
    if not run or not (before := past.scores(run)):
        return alarm
    causes = [*alarm.causes, *_causes(alarm, before, past)]
    return replace(alarm, causes=causes, compare=compare_command(run, now))


def _causes(alarm: Alarm, before: StudyScores, past: Past) -> Iterator[str]:
    shared = {item.id for item in before.study.items}
    after = replace(past.now, scored=[s for s in past.now.scored if s.attempt.item.id in shared])
    if not (pairs := pair_up(_unquoted(before), _unquoted(after)).pairs):
        return
    if alarm.measure == before.measure:
        yield from _parts(pairs, before, after, Measure(alarm.measure, unit=alarm.unit))
    else:
        yield from _moves(alarm.measure, before, past)
    layout = shifts.layout_shift(pairs, before.study.open_ended)
    for shift in (layout, shifts.verbosity(*shifts.mean_lengths(pairs))):
        if shift and shift.p_value is not None and shift.p_value <= _CLEAR:
            yield shift.summary


def _parts(
    pairs: Sequence[Pair], before: StudyScores, after: StudyScores, scale: Measure
) -> Iterator[str]:
    for part in parts_of(pairs, attribute(pairs, before, after), before.better)[:_MOST_PARTS]:
        yield f"{part.kind.capitalize()}, {worded_change(part.delta or 0, scale)}: {part.summary}"


def _moves(measure: str, before: StudyScores, past: Past) -> Iterator[str]:
    tables = [past.table_of(before).aligned_with(past.table), past.table]
    if measure in past.now.columns:
        values = stacked(tables, column_of(measure))
        with np.errstate(invalid="ignore"):
            first, second = np.nansum(values, axis=2) / (~np.isnan(values)).sum(axis=2)
        fell, rose = int((second < first).sum()), int((second > first).sum())
        yield f"{measure} fell on {counted(fell, 'item')}, and rose on {rose:,}."
    elif measure == SAME_ANSWERS.name:
        first, second = stacked(tables, ANSWER)[:, :, 0]
        both = ~np.isnan(first - second)
        yield f"{int((first != second)[both].sum()):,} of {int(both.sum()):,} answers differ."


def _unquoted(scores: StudyScores) -> StudyScores:
    """A failure's subjects, such as the name of a field, come from the reply."""

    def bare(each: Scored) -> Scored:
        if not (failure := each.score.failure):
            return each
        return each._replace(score=replace(each.score, failure=failure._replace(subjects=())))

    return replace(scores, scored=[bare(each) for each in scores.scored])
