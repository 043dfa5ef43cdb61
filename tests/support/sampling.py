"""Models that sample, with a known pass rate for each prompt."""

import random

from support.functions import Counted, number_in

# One real model on 100 MATH prompts, 8 samples each.
MATH_RATES = [1] * 86 + [0] * 4 + [0.125, 0.25, 0.875, 0.375, 0.375, 0.75, 0.75, 0.5, 0.5, 0.5]


def sampler(seed, rates=MATH_RATES, broken=()):
    """Answers `sums_study`. It never gets the items numbered in `broken` right."""
    rng = random.Random(seed)

    def reply(prompt):
        number = number_in(prompt)
        return str(number + 1) if number not in broken and rng.random() < rates[number] else "-1"

    return Counted(reply)
