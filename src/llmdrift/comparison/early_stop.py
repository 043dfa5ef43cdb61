"""Asks in seeded random order, and stops as soon as an anytime-valid test settles the verdict."""

from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace

import numpy as np

from llmdrift.comparison.behaviour import decided_by_texts, paired_clusters
from llmdrift.comparison.clusters import clusters_of
from llmdrift.comparison.findings import Difference, MeasureComparison
from llmdrift.comparison.gate import Gate
from llmdrift.comparison.measures import Measured, Measures
from llmdrift.comparison.pair_scores import Sides
from llmdrift.comparison.pairs import pair_up
from llmdrift.comparison.result import StudyComparison
from llmdrift.comparison.texts import AnytimeTexts
from llmdrift.comparison.verdicts import with_verdicts
from llmdrift.options import VerdictOptions
from llmdrift.records import Item
from llmdrift.scoring import Column, StudyScores
from llmdrift.stats import paired
from llmdrift.stats.anytime import AnytimeTest
from llmdrift.studies import Study, shuffled
from llmdrift.terminal import note

_LEAST_STEP = 6
_GROWTH = 10  # a step is a tenth of the items so far: few looks, and little overshoot
_TEST = "anytime-valid betting"
_EARLY_SHARE = 0.2
"""Of alpha, for stopping on the text. The rest is for the test of all the items."""


def steps_of(study: Study, gate: Gate, in_flight: int, seed: int) -> Iterator[tuple[Study, bool]]:
    """Whole clusters, and whether they were drawn at random: must-pass items are always asked."""
    question = study.questions[-1]
    clusters = clusters_of(study, [question.text(item.row) for item in study.items])
    numbers = range(len(study.items)) if clusters is None else clusters.tolist()
    members: dict[int, list[Item]] = defaultdict(list)
    for number, item in zip(numbers, study.items, strict=True):
        members[number].append(item)
    required = [each for each in members.values() if any(map(gate.marks, each))]
    if required:
        yield study.with_items([item for each in required for item in each]), False
    by_first = {each[0].id: each for each in members.values() if not any(map(gate.marks, each))}
    order = [by_first[item.id] for item in shuffled([each[0] for each in by_first.values()], seed)]
    asked = 0
    while asked < len(order):
        step = order[asked : asked + max(_LEAST_STEP, asked // _GROWTH, in_flight)]
        asked += len(step)
        yield study.with_items([item for each in step for item in each]), True


class Sequential:
    """One candidate on one study, as its steps arrive."""

    def __init__(
        self,
        study: Study,
        compare: Callable[[Sides], StudyComparison],
        options: VerdictOptions,
        comparisons: int,
        gate: Gate,
    ) -> None:
        """`comparisons` is how many studies and candidates share alpha."""
        self._study = study
        self._compare = compare
        self._options = options
        self._comparisons = comparisons
        self._steps: list[Sides] = []
        self._tests: dict[str, _Bets] = defaultdict(_Bets)
        self._texts: AnytimeTexts | None = None
        self._follows_texts, self._waits_for_texts = study.open_ended, False
        # A changed text does not trip such a gate, but a falling answer rate still may.
        self._waits_for_score = bool(gate) and "change" not in gate.fail_on
        self._asked = self._errors = 0
        self._stopped: StudyComparison | None = None

    @property
    def done(self) -> bool:
        hopeless = not self._options.tolerates(self._errors, len(self._study.items))
        return hopeless or self._stopped is not None

    def add(self, sides: Sides, at_random: bool) -> None:
        self._steps.append(sides)
        measures = Measures(*sides, self._options)
        self._asked += len(sides[0].study.items)
        failed = np.isnan(measures.main.before.means() - measures.main.after.means())
        lost = measures.main.before.lost.all(axis=1) | measures.main.after.lost.all(axis=1)
        self._errors += int((failed & lost).sum()) * (not sides[0].metric.conditional)
        if not at_random:
            return
        for each in (measures.main, *(m for m in measures.further() if m.measure.gates)):
            self._tests[each.measure.name].add(each, measures)
        if self._follows_texts:
            self._texts = self._texts or AnytimeTexts(measures.rate_margin, _EARLY_SHARE)
            self._texts.add(pair_up(*sides).pairs, paired_clusters(measures))
        if self._asked < len(self._study.items) and self._settled():
            self._stop_if_it_stands()

    def result(self) -> StudyComparison:
        """Once every item is asked, it is a full run's comparison, less the alpha for stopping."""
        if self._stopped:
            return self._stopped
        study = self._compare(self._so_far())
        return _with_less_alpha(study, 1 - _EARLY_SHARE) if study.texts_decide else study

    def _settled(self) -> bool:
        alpha = self._options.alpha / self._comparisons / len(self._tests)
        verdicts = [test.settled(alpha) for test in self._tests.values()]
        if self._texts and self._texts.p_value <= alpha and not self._waits_for_score:
            verdicts[0] = verdicts[0] or "changed"
        elif self._texts and self._waits_for_texts and self._texts.p_value > alpha:
            verdicts.append("equivalent" if self._texts.within_margin(alpha) else None)
        return "regressed" in verdicts or all(verdicts)

    def if_stopped(self) -> StudyComparison:
        """The steps so far, with p-values and intervals that hold wherever the asking stops."""
        study = self._compare(self._so_far())
        if study.main is None:
            return study
        main, *measures = (self._anytime(each) for each in (study.main, *study.measures))
        study = replace(
            study,
            main=main,
            difference=main.difference,
            measures=measures,
            signals=(),
            stopped_early_of=len(self._study.items),
        )
        if self._texts and study.texts and study.texts_decide:
            study = decided_by_texts(study, self._texts.applied_to(study.texts))
            self._waits_for_texts = study.reads_whole_replies
        else:
            self._texts, self._follows_texts = None, False  # its fields decide
        return study

    def _stop_if_it_stands(self) -> None:
        """Lost items, slices and doubts may still rule out what the scores alone show."""
        study = self.if_stopped()
        alpha = self._options.alpha / self._comparisons
        [decided] = with_verdicts([study], replace(self._options, alpha=alpha))
        # A slice that has begun to move may yet overturn `equivalent`.
        open_slice = any(s.regressed + s.improved > s.n / 2 for s in study.slices if s.delta)
        if decided.verdict == "equivalent" and open_slice:
            return
        # A moved slice must not end a test whose score could still regress.
        score_open = decided.main and decided.main.verdict == "inconclusive"
        if decided.verdict == "changed" and score_open and not study.texts_decide:
            return
        if decided.verdict not in ("inconclusive", "invalid"):
            self._stopped = study

    def _anytime(self, found: MeasureComparison) -> MeasureComparison:
        """A fixed-size test would be too sure of itself after all those looks."""
        if found.difference is None or found.name not in self._tests:
            return found
        bets = self._tests[found.name]
        return replace(found, difference=bets.applied_to(found.difference, self._options.alpha))

    def _so_far(self) -> Sides:
        before, after = (_joined(side) for side in zip(*self._steps, strict=True))
        return before, after


class _Bets:
    """The anytime-valid test of one measure."""

    def __init__(self) -> None:
        self._test = AnytimeTest()
        self._better = "higher"
        self._span: float | None = 1.0
        self._margin = 0.0

    def add(self, measured: Measured, measures: Measures) -> None:
        measure = measured.measure
        if self._span is not None and measure.bounds is None:
            self._span = None
            note(
                f"--early-stop cannot settle {measure.name}: it has no bounds, so one unseen item "
                "could outweigh all the rest. Declare its bounds to stop on it."
            )
        if self._span is None or measure.bounds is None:
            return
        self._better, self._span = measure.better, measure.bounds[1] - measure.bounds[0]
        self._margin = measures.margin(measured, 0)
        moves = measured.after.means() - measured.before.means()
        known = np.flatnonzero(~np.isnan(moves))
        sums, sizes = paired.by_cluster(
            moves[known], measures.test_of(measure).only(known).clusters
        )
        self._test.add(np.clip(sums / sizes / self._span, -1, 1))

    def settled(self, alpha: float) -> str | None:
        """Within the margin or beyond it. In between, more items could still decide either way."""
        if self._span is None:
            return None
        low, high = (self._span * end for end in self._test.interval(alpha))
        if max(-low, high) < self._margin:
            return "equivalent"
        # That a change is past the margin is a one-sided claim. That there is one is two-sided.
        moved = not low <= 0 <= high
        low, high = (self._span * end for end in self._test.interval(2 * alpha))
        if moved and (low > self._margin or high < -self._margin):
            return paired.direction(low, self._better)
        return None

    def applied_to(self, found: Difference, alpha: float) -> Difference:
        if self._span is None:  # it was no part of the stop, and so proves nothing after it
            return replace(found, p_value=1.0, p_adjusted=1.0, detectable=None)
        low, high = (self._span * end for end in self._test.interval(alpha))
        ci, p_value = [min(low, found.delta), max(high, found.delta)], self._test.p_value
        return replace(
            found, ci=ci, p_value=p_value, p_adjusted=p_value, test=_TEST, detectable=None
        )


def _with_less_alpha(study: StudyComparison, share: float) -> StudyComparison:
    assert study.difference
    p_value = min(1.0, study.difference.p_value / share)
    return replace(
        study,
        difference=replace(study.difference, p_value=p_value, p_adjusted=p_value),
        signals=[replace(each, p_value=min(1.0, each.p_value / share)) for each in study.signals],
    )


def _joined(steps: Sequence[StudyScores]) -> StudyScores:
    names = dict.fromkeys(name for step in steps for name in step.columns)
    return replace(
        steps[0],
        study=steps[0].study.with_items([item for step in steps for item in step.study.items]),
        scored=[each for step in steps for each in step.scored],
        columns={n: Column.joined([s.columns.get(n, len(s.scored)) for s in steps]) for n in names},
    )
