"""When a plan may ask items again, and how many replies it may spend on that."""

from llmdrift.decision.policy import BREAK_RULES
from llmdrift.runs.plan import Plan
from llmdrift.runs.sides import Side
from llmdrift.studies import Study

MOST_REPLIES = 21
"""The most replies of one side to one item, the first included."""
_LEAST_BUDGET = 200


def confirm_budget(plan: Plan, study: Study, side: Side) -> int:
    """The most replies that a side is asked for. The baseline has a share for each candidate."""
    rules = {*plan.options.gate.fail_on, *study.spec.gate.fail_on}
    confirms = plan.options.verdict.confirm
    if confirms is None:
        confirms = not rules.isdisjoint(BREAK_RULES)
    if not (side.live and confirms):
        return 0
    others = plan.candidates if side is plan.baseline else [plan.baseline]
    # Against one replayed reply, no number of new ones could confirm anything.
    comparisons = sum(other.live or other.repeats_held(study) > 1 for other in others)
    items = len(study.items)
    return min(comparisons * max(items, _LEAST_BUDGET), items * max(0, MOST_REPLIES - side.repeats))
