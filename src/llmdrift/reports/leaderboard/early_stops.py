"""Runs that `--early-stop` ended. Their items are a random sample, cut off by what it showed."""

from collections.abc import Callable, Collection, Sequence
from itertools import takewhile

from llmdrift.comparison import StudyComparison
from llmdrift.comparison.early_stop import Sequential, steps_of
from llmdrift.comparison.gates import gate_of
from llmdrift.options import GateOptions, VerdictOptions
from llmdrift.records import Item
from llmdrift.scoring import Sides
from llmdrift.stats.measures import MakeTest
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
    gate = gate_of(study, GateOptions(must_pass=told.get("must_pass")))
    steps, left = [], len(asked)
    for step, at_random in steps_of(study, gate, 0, told.get("seed") or 0):
        held = list(takewhile(lambda item: item.id in asked, step.items))
        steps += [(held, at_random)] * bool(held)
        left -= len(held)
        if len(held) < len(step.items):
            break
    return None if left else steps


def compare_stopped(
    study: Study, sides: Sides, steps: Steps, compare: Callable[[Sides, MakeTest], StudyComparison]
) -> StudyComparison:
    """With the anytime-valid test: a test of fixed size would be too sure after such a stop."""
    held = {item.id for item in sides[0].study.items}
    test = Sequential(study, compare, VerdictOptions(), 1, gate_of(study, GateOptions()))
    for items, at_random in steps:
        if shared := [item for item in items if item.id in held]:
            test.add((sides[0].take(shared), sides[1].take(shared)), at_random)
    return test.if_stopped()
