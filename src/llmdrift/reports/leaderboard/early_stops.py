"""Runs that `--early-stop` ended. Their items are a random sample, cut off by what it showed."""

from collections.abc import Callable, Collection, Sequence
from dataclasses import replace
from itertools import takewhile

from llmdrift.comparison import StudyComparison
from llmdrift.comparison.early_stop import Sequential, steps_of
from llmdrift.comparison.gate import Gate
from llmdrift.comparison.pair_scores import Sides
from llmdrift.options import GateOptions, VerdictOptions
from llmdrift.records import Item
from llmdrift.scoring import Column, StudyScores
from llmdrift.store import RunRecord
from llmdrift.studies import Study

Steps = Sequence[tuple[Sequence[Item], bool]]
"""Items in the order of asking, and whether they were drawn at random."""
_FEWEST = 6


def steps_asked(run: RunRecord, study: Study, asked: Collection[str]) -> Steps | None:
    """None unless the items that were `asked` begin the order of an early stop.

    The order itself tells, as the runs of older releases do not say that they stopped early.
    """
    if "side" not in run.options or len(asked) < _FEWEST:
        return None
    told = run.options.get("early_stop") or run.options.get("model", {})
    gate = Gate.of(study, GateOptions(must_pass=told.get("must_pass")))
    steps, left = [], len(asked)
    for step, at_random in steps_of(study, gate, 0, told.get("seed") or 0):
        held = list(takewhile(lambda item: item.id in asked, step.items))
        steps += [(held, at_random)] * bool(held)
        left -= len(held)
        if len(held) < len(step.items):
            break
    return None if left else steps


def compare_stopped(
    study: Study, sides: Sides, steps: Steps, compare: Callable[[Sides], StudyComparison]
) -> StudyComparison:
    """With the anytime-valid test: a test of fixed size would be too sure after such a stop."""
    held = {item.id for item in sides[0].study.items}
    test = Sequential(study, compare, VerdictOptions(), 1, Gate.of(study, GateOptions()))
    for items, at_random in steps:
        if shared := [item for item in items if item.id in held]:
            test.add((narrowed(sides[0], shared), narrowed(sides[1], shared)), at_random)
    return test.if_stopped()


def narrowed(scores: StudyScores, items: Sequence[Item]) -> StudyScores:
    """The scores of these items, in their order."""
    own = {item.id: (index, item) for index, item in enumerate(scores.study.items)}
    repeats = len(scores.scored) // len(own)
    kept = [own[item.id][0] * repeats + turn for item in items for turn in range(repeats)]

    def part(column: Column) -> Column:
        values = Column.of_values(column.measure, column.kind, map(column.value, kept)).values
        details, errors = (
            {new: said[old] for new, old in enumerate(kept) if old in said}
            for said in (column.details, column.errors)
        )
        return replace(column, values=values, details=details, errors=errors)

    return replace(
        scores,
        study=scores.study.with_items([own[item.id][1] for item in items]),
        scored=[scores.scored[at] for at in kept],
        columns={name: part(column) for name, column in scores.columns.items()},
    )
