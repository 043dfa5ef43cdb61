"""Has a measure left its baseline, moved again, or come back? `decide` gives each verdict.

Each measure has a baseline and a decision of its own, so that one alarm hides no other. So has
each slice of a measure.
"""

from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from llmdrift.comparison import StudyComparison, compare_scores
from llmdrift.comparison.faults import FAULT_KINDS
from llmdrift.comparison.texts import prompt_text, reply_text
from llmdrift.decision import SMALL_SHARE, Direction, Evidence, Measure, Policy, corrected, decide
from llmdrift.decision.units import amount
from llmdrift.monitor import probe
from llmdrift.monitor.scores import LONGER, SAME_ANSWERS, ScoreHistory
from llmdrift.monitor.timeline import Alarm, OpenAlarm, Snapshot
from llmdrift.options import VerdictOptions
from llmdrift.privacy import Privacy
from llmdrift.scoring import StudyScores
from llmdrift.scoring.grouping import slices_of
from llmdrift.stats.changepoint import WINDOWS, WOBBLE, Gap, Series, alpha_at
from llmdrift.text.sketch import Sketch, compare_sketches

TEXT = Measure("text distance", "neither")
"""0 if a reply cannot be told from the baseline's, and 1 if it always can."""
OF_REPLIES = SAME_ANSWERS, LONGER, TEXT
DAMAGED = Measure("damaged replies", "lower")
"""Off topic or cut short, or with fields other than the baseline's. A regression gate needs it."""

# A test of years of looks would be slow. The oldest stay, to expose a slow slide.
OLDEST_KEPT, NEWEST_KEPT = 20, 60
_STILL_OFF = 0.025
"""The one-sided level at which a measure that alarmed still differs from its baseline."""
_TEXT_STILL_OFF = 0.2


@dataclass(frozen=True)
class MeasureState:
    """How one measure stands after a look."""

    value: float | None
    unit: str
    tested: bool = True
    """False if there was no earlier look to test it against."""
    alarm: Alarm | None = None
    """Raised at this look."""
    open_alarm: OpenAlarm | None = None
    recovered: str | None = None
    """The notice of a recovery."""
    before: Sequence[Snapshot] = ()
    """For an alarm, the looks before the change."""
    rows: Sequence[int] = ()
    """For a slice, the positions of its items."""


class BaselineWindow(NamedTuple):
    """A measure's valid looks so far."""

    baseline: list[Snapshot]
    departed: list[Snapshot]
    """The looks since the change of the open alarm."""
    open_alarm: OpenAlarm | None


def watched_measures(scores: StudyScores, named: Collection[str]) -> list[Measure]:
    """The score, the measures that gate, guard or are `named`, and any open-ended replies."""
    if scores.study.name == probe.NAME:
        return [probe.MEASURE]
    further = (
        column
        for name, column in scores.columns.items()
        if name != scores.measure
        and (name in named or column.measure.gates or column.measure.guards)
    )
    measures = [column.fitted().measure for column in (scores.score_column, *further)]
    if not scores.study.open_ended:
        return measures
    looks_for_damage = scores.main.ungraded and {"regression", DAMAGED.name} & {*named}
    return [*measures, *OF_REPLIES, *([DAMAGED] if looks_for_damage else [])]


def states_of(
    measures: Sequence[Measure], scores: ScoreHistory, now: Snapshot, policy: Policy
) -> dict[str, MeasureState]:
    """By name, with the slices. `policy.alpha` is each measure's share over all looks."""
    slices = _slices(scores.now)

    def of_measure(measure: Measure) -> Iterator[tuple[str, MeasureState]]:
        column = scores.now.columns.get(measure.name)
        sliced = slices and (measure is measures[0] or (column and column.measure.gates))
        spared = SMALL_SHARE * policy.alpha if sliced else 0
        whole = _SeriesTest(
            measure, measures[0], scores, now, replace(policy, alpha=policy.alpha - spared)
        )
        yield measure.name, (state := whole.state())
        for part in slices if sliced else ():
            test = _SliceTest.of(whole, part, spared / len(slices))
            yield test.name, test.state_beside(state)

    def of_series() -> dict[str, MeasureState]:
        series = (measure for measure in measures if measure not in (TEXT, DAMAGED))
        states = dict(pair for measure in series for pair in of_measure(measure))
        guards = (measure.name for measure in measures if measure.guards)
        return states | {name: _as_guard(states[name], states[measures[0].name]) for name in guards}

    states = of_series()
    if any(state.alarm or state.recovered for state in states.values()) and not scores.confirm():
        states = of_series()
    if DAMAGED in measures:
        states[DAMAGED.name] = _damage_state(scores, now, policy)
    if TEXT not in measures:
        return states
    text = _text_state(scores, now, policy.alpha, policy.margin_for(TEXT, measures[0], 0))
    answers = states[SAME_ANSWERS.name]
    if text.alarm and answers.open_alarm:  # other answers are other text: one alarm is enough
        alarm = answers.alarm and replace(answers.alarm, causes=text.alarm.causes)
        answers, text = replace(answers, alarm=alarm), MeasureState(text.value, TEXT.unit)
    return states | {SAME_ANSWERS.name: answers, TEXT.name: text}


class _Slice(NamedTuple):
    label: str
    rows: NDArray[np.intp]


def _slices(scores: StudyScores) -> list[_Slice]:
    """A label goes into the history and to webhooks, so it quotes no sensitive text."""
    shown = Privacy("team").filter(scores.study)
    return [
        _Slice(f"{column} = {shown.slice_value(column, value)}", rows)
        for (column, value), rows in slices_of(scores.study).items()
        if len(rows) < len(scores.study.items)
    ]


def _as_guard(state: MeasureState, score: MeasureState) -> MeasureState:
    """A measure that guards the score opens an alarm only for a fall that the score misses."""
    if not (alarm := state.alarm) or state.open_alarm != OpenAlarm.of(alarm):
        return state
    score_fell = score.open_alarm and score.open_alarm.verdict == "regressed"
    is_news = alarm.verdict == "regressed" and not score_fell
    return state if is_news else MeasureState(state.value, state.unit)


def _move(evidence: Evidence, alpha: float) -> Direction | None:
    """The verdict, if it is a change."""
    verdict = decide([evidence], Policy(alpha)).verdict
    return evidence.direction if verdict == evidence.direction else None


@dataclass(frozen=True)
class _SeriesTest:
    measure: Measure
    score: Measure
    """The study's own measure, in whose unit the user's margin is given."""
    scores: ScoreHistory
    now: Snapshot
    policy: Policy

    @property
    def name(self) -> str:
        return self.measure.name

    def state(self) -> MeasureState:
        value = self._series.take([-1]).score()
        state = MeasureState(value, self.measure.unit, open_alarm=self._window.open_alarm)
        if not self._baseline:
            return replace(state, tested=False)
        if state.open_alarm:
            return self._while_open(state, state.open_alarm)
        alpha = alpha_at(len(self._window.baseline), self.policy.alpha)
        if not (alarmed := self._alarmed(state, range(len(self._looks)), alpha)).alarm:
            return state
        return replace(alarmed, open_alarm=OpenAlarm.of(alarmed.alarm))

    def _alarmed(self, state: MeasureState, looks: range, alpha: float) -> MeasureState:
        """With an alarm, if the last of `looks` shows a change among them."""
        change = self._series.take(looks).change_point(alpha, self._margin)
        if not change or not (verdict := _move(change.evidence, alpha)):
            return state
        first_changed = looks[change.first_changed]
        began, gap = self._looks[first_changed], change.gap
        figures = gap.before, gap.after, change.evidence.p_value or 0
        when = began.run, began.created
        name, unit = self.name, self.measure.unit
        alarm = Alarm(self.scores.study, name, verdict, *figures, *when, unit)
        return replace(state, alarm=alarm, before=self._looks[looks.start : first_changed])

    def _while_open(self, state: MeasureState, open_alarm: OpenAlarm) -> MeasureState:
        """`level` holds the looks since the measure last moved."""
        level = range(len(self._baseline), len(self._looks))
        previous = self._gap(level[:-1])
        alpha = alpha_at(max(1, len(self._since_last_move)), self.policy.alpha)
        alarmed = self._alarmed(state, level, alpha)
        if alarmed.alarm:
            level = level[len(alarmed.before) :]
            open_alarm = replace(open_alarm, level_run=alarmed.alarm.began_run)
        if not (gap := self._gap(level)):
            return replace(state, open_alarm=open_alarm)
        if back := self._recovery(level, previous, alpha, moved=bool(alarmed.alarm)):
            notice = (
                f"{self.scores.study} recovered: {self.name} is "
                f"{amount(back.after, self.measure)}, against "
                f"{amount(back.before, self.measure)} in the accepted baseline."
            )
            return MeasureState(state.value, state.unit, recovered=notice)
        # Back within the noise, the alarm keeps its verdict until the recovery is shown.
        off = self._off(gap)
        open_alarm = replace(open_alarm, verdict=off or open_alarm.verdict, unit=self.measure.unit)
        open_alarm = replace(open_alarm, baseline=gap.before, now=gap.after)
        further = previous and (
            abs(gap.delta) > abs(previous.delta) or gap.delta * previous.delta < 0
        )
        return replace(alarmed if off and further else state, open_alarm=open_alarm)

    def _recovery(
        self, level: range, previous: Gap | None, alpha: float, moved: bool
    ) -> Gap | None:
        """The latest looks match the baseline, and are shown to be at least half the way back.

        A look that merely fails to differ from the baseline is no recovery.
        """
        size = abs(previous.delta) if previous else 0
        if size <= self._margin and self._lacks_items:
            return None  # the items that alarmed may be the missing ones
        bound, latest = max(self._margin, size / 2), self._gap(level[-1:])
        if not latest or self._off(latest):
            return None
        windows = [window for window in WINDOWS if window < len(level)]
        tests = [(level[-window:], alpha / len(windows)) for window in windows]
        if moved and (gap := self._gap(level)) and not self._off(gap):
            tests = [(level, 0.5)]  # the move back is shown, so the estimate alone will do
        for looks, alpha_each in tests:
            if (gap := self._gap(looks)) and not self._off(gap):
                decision = decide([gap.within(bound, alpha_each)], self.policy)
                if decision.verdict == "equivalent":
                    return gap
        return None

    def _off(self, gap: Gap) -> Direction | None:
        return _move(gap.beyond(self._margin), _STILL_OFF)

    def _gap(self, looks: range) -> Gap | None:
        """Against the baseline, on the items that today's look scored."""
        scored = ~np.isnan(self._series.values[-1]).all(axis=1)
        return self._series.take([*range(len(self._baseline)), *looks], scored).gap(len(looks))

    @property
    def _lacks_items(self) -> bool:
        def size(look: Snapshot) -> int:
            return sum(s["n"] for s in look.studies if s["study"] == self.scores.study)

        return size(self.now) < max(map(size, self._window.departed), default=0)

    @cached_property
    def _window(self) -> BaselineWindow:
        follows_others = self.measure in (SAME_ANSWERS, LONGER) or self.measure.guards
        window_of = _window_of_replies if follows_others else _window_of
        return window_of(self.scores.earlier, self.scores.study, self.name)

    @cached_property
    def _baseline(self) -> list[Snapshot]:
        return self.scores.usable(_thinned(self._window.baseline))

    @cached_property
    def _since_last_move(self) -> list[Snapshot]:
        open_alarm = self._window.open_alarm
        return _since(self._window.departed, open_alarm.level_run) if open_alarm else []

    @cached_property
    def _looks(self) -> list[Snapshot]:
        return [*self._baseline, *self.scores.usable(_thinned(self._since_last_move)), self.now]

    @cached_property
    def _series(self) -> Series:
        """A margin takes the place of the wobble. Time, tokens and cost are no scores."""
        has_margin = self.policy.margin is not None or self.measure.margin is not None
        if has_margin or self._never_failed or self._kind == "usage":
            return self._scores
        scale = self.measure.span or abs(self._baseline_score)
        return replace(self._scores, wobble=WOBBLE * scale)

    @cached_property
    def _scores(self) -> Series:
        return self.scores.series(self.measure, self._looks[:-1])

    @cached_property
    def _margin(self) -> float:
        if self._never_failed and self.measure.margin is None:
            return 0
        return self.policy.margin_for(self.measure, self.score, self._baseline_score)

    @cached_property
    def _baseline_score(self) -> float:
        return self._scores.take(range(len(self._baseline) or 1)).score() or 0

    @property
    def _never_failed(self) -> bool:
        """As in a comparison, a check that the baseline always passed gets no allowance."""
        return self._kind == "check" and self._baseline_score == self.measure.best

    @property
    def _kind(self) -> str | None:
        column = self.scores.now.columns.get(self.measure.name)
        return column.kind if column else None


@dataclass(frozen=True)
class _SliceTest(_SeriesTest):
    """A slice may fall while the whole measure holds, or rises."""

    whole: _SeriesTest
    part: _Slice

    @classmethod
    def of(cls, whole: _SeriesTest, part: _Slice, alpha: float) -> "_SliceTest":
        policy = replace(whole.policy, alpha=alpha)
        return cls(whole.measure, whole.score, whole.scores, whole.now, policy, whole, part)

    @property
    def name(self) -> str:
        return f"{self.measure.name} where {self.part.label}"

    def state_beside(self, whole: MeasureState) -> MeasureState:
        """A move that the whole measure's alarm reports is no second alarm, unless a rule asks."""
        state, label = self.state(), self.part.label
        alarm, open_alarm = state.alarm, state.open_alarm
        asked = "slice" in self.policy.gate.fail_on
        reported = whole.open_alarm.verdict if whole.open_alarm and not asked else None
        if alarm and alarm.verdict == reported and not self._window.open_alarm:
            return MeasureState(state.value, state.unit)
        alarm = alarm and replace(alarm, slice=label)
        open_alarm = open_alarm and replace(open_alarm, slice=label)
        return replace(state, alarm=alarm, open_alarm=open_alarm, rows=self.part.rows.tolist())

    @cached_property
    def _window(self) -> BaselineWindow:
        """Looks that the whole measure left out of its baseline stay out of this one too."""
        own = _window_of(self.scores.earlier, self.scores.study, self.name)
        runs = {look.run for look in self.whole._window.baseline}
        return own._replace(baseline=[look for look in own.baseline if look.run in runs])

    @cached_property
    def _scores(self) -> Series:
        series = self.scores.series(self.measure, self._looks[:-1])
        return series.take(range(len(self._looks)), self.part.rows)


def _text_state(scores: ScoreHistory, now: Snapshot, alpha: float, margin: float) -> MeasureState:
    """Tests the replies against a sketch of the baseline's first look, which holds no text."""
    window = _window_of_replies(scores.earlier, scores.study, TEXT.name)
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
    verdict, state = _move(evidence, alpha), MeasureState(change.size, TEXT.unit)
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


def against_baseline(scores: ScoreHistory, policy: Policy) -> StudyComparison | None:
    """Today's replies, compared with those of the baseline's first look that still has any."""
    window = _window_of_replies(scores.earlier, scores.study, DAMAGED.name)
    if not (then := next(filter(None, (scores.rescored(s.run) for s in window.baseline)), None)):
        return None
    study = compare_scores(then, scores.now.take(then.study.items), VerdictOptions.of(policy))
    return replace(study, evidence=corrected([study.evidence])[0]).decided(Policy(policy.alpha))


def _damage_state(scores: ScoreHistory, now: Snapshot, policy: Policy) -> MeasureState:
    window = _window_of_replies(scores.earlier, scores.study, DAMAGED.name)
    open_alarm = window.open_alarm
    alpha = _STILL_OFF if open_alarm else alpha_at(len(window.baseline) or 1, policy.alpha)
    if not (study := against_baseline(scores, replace(policy, alpha=alpha))):
        return MeasureState(None, DAMAGED.unit, tested=False, open_alarm=open_alarm)
    if not (test := next((t for t in study.behaviour if t.verdict == "regressed"), None)):
        notice = f"{scores.study} recovered: its replies are sound again."
        return MeasureState(0, DAMAGED.unit, recovered=notice if open_alarm else None)
    assert study.mismatch
    flags = [cause.summary for cause in study.causes if cause.summary.code in FAULT_KINDS]
    share = sum(flag.values["after"] for flag in flags) or study.mismatch.rate
    if open_alarm:
        return MeasureState(share, DAMAGED.unit, open_alarm=replace(open_alarm, now=share))
    figures, when = (0, share, test.p_adjusted or 0), (now.run, now.created)
    alarm = Alarm(
        scores.study, DAMAGED.name, "regressed", *figures, *when, causes=[*map(str, flags)]
    )
    return MeasureState(
        share, DAMAGED.unit, alarm=alarm, open_alarm=OpenAlarm.of(alarm), before=window.baseline
    )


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


def _window_of(looks: Sequence[Snapshot], study: str, measure: str) -> BaselineWindow:
    baseline: list[Snapshot] = []
    departed: list[Snapshot] = []
    open_alarm = None
    for look in looks:
        if not (open_alarm := look.open_alarm(study, measure)):
            departed = []
        elif not departed:
            departed = _since(baseline, open_alarm.began_run)
            baseline = baseline[: len(baseline) - len(departed)]
        if look.valid:
            (departed if open_alarm else baseline).append(look)
        if open_alarm and look.accepted:
            baseline = _since(departed, open_alarm.level_run) or departed[-1:]
            departed, open_alarm = [], None
    return BaselineWindow(baseline, departed, open_alarm)


def _window_of_replies(looks: Sequence[Snapshot], study: str, measure: str) -> BaselineWindow:
    """For a measure that is relative to the first replies, or that guards the score.

    Accepting any alarm of the study accepts its replies too. The measure cannot see a change at the
    second look, so looks with changed text stay out of its baseline, or the way back would alarm.
    """
    start = last_valid = 0
    for at, look in enumerate(looks):
        last_valid = at if look.valid else last_valid
        if look.accepted and any(alarm.study == study for alarm in look.unresolved):
            start = last_valid
    window = _window_of(looks[start:], study, measure)
    changed = {look.run for look in looks[start + 1 :] if look.open_alarm(study, TEXT.name)}
    return window._replace(baseline=[look for look in window.baseline if look.run not in changed])


def _since(looks: Sequence[Snapshot], run: str) -> list[Snapshot]:
    start = next((at for at, look in enumerate(looks) if look.run == run), len(looks))
    return list(looks[start:])


def _thinned(looks: Sequence[Snapshot]) -> list[Snapshot]:
    return [*looks[:OLDEST_KEPT], *looks[OLDEST_KEPT:][-NEWEST_KEPT:]]
