"""Seeded replies of a made-up support bot, and AlpacaEval's real ones."""

import random
from functools import cache

from llmdrift.sources import get_dataset
from llmdrift.text.records import Case

_OPENINGS = ("Thanks for asking.", "Good to hear from you.", "Here is what I found.", "Hello.")
_FORMS = (
    "Your {thing} from order {order} ships in {days} days.",
    "Order {order} holds your {thing}, and delivery takes about {days} working days.",
    "Expect the {thing} within {days} days; its order number is {order}.",
)
_THINGS = ("kettle", "lamp", "bicycle", "sofa", "camera", "tent", "guitar", "printer", "mirror")
_CLOSINGS = ("Have a good day.", "We are glad to help.", "Write again any time.", "")


def question(n):
    return f"When does the {_THINGS[n % len(_THINGS)]} of order {1000 + n} arrive?"


def answer(n, rng):
    """The facts are the item's own; the wording is sampled."""
    facts = {"thing": _THINGS[n % len(_THINGS)], "order": 1000 + n, "days": 2 + n % 17}
    return f"{rng.choice(_OPENINGS)} {rng.choice(_FORMS).format(**facts)} {rng.choice(_CLOSINGS)}"


def sampled(items, repeats=1, seed=0):
    """Two samples of one model."""
    rng = random.Random(seed)
    return [
        Case(str(n), question(n), *([answer(n, rng) for _ in range(repeats)] for _ in range(2)))
        for n in range(items)
    ]


def copied(items):
    return [case._replace(candidate=case.baseline) for case in sampled(items)]


def broken(cases, count, fault):
    """With `fault` applied to the candidate's replies on the first `count` items."""
    return [
        *(case._replace(candidate=list(map(fault, case.candidate))) for case in cases[:count]),
        *cases[count:],
    ]


def swapped(cases, rng):
    return [
        case._replace(baseline=case.candidate, candidate=case.baseline)
        if rng.random() < 0.5
        else case
        for case in cases
    ]


@cache
def recorded(baseline, candidate):
    dataset = get_dataset("alpaca-eval")
    before, after = (dataset.recorded.load()[model] for model in (baseline, candidate))
    return [
        Case(row["id"], row["prompt"], [before[row["id"]].text], [after[row["id"]].text])
        for row in dataset.rows()
    ]
