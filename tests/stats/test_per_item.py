from collections import defaultdict

import numpy as np
import pytest

from llmdrift.decision import Measure
from llmdrift.stats.column import Column
from llmdrift.stats.per_item import Suspect, Tally, p_value, suspects

RATE = Measure("accuracy")


def chance_of_confirming(before_rate, after_rate, level, baseline_replies, rounds=20):
    """Exactly, for one who looks after every reply, and never gives up."""
    states, confirmed = {(0, 0): 1.0}, 0.0
    for n in range(1, rounds + 1):
        asks = n <= baseline_replies
        reached = defaultdict(float)
        for (passes, fails), chance in states.items():
            for passed, p in ((1, before_rate), (0, 1 - before_rate)) if asks else ((0, 1),):
                for failed, q in ((1, 1 - after_rate), (0, after_rate)):
                    reached[passes + passed, fails + failed] += chance * p * q
        seen, states = min(n, baseline_replies), {}
        for (passes, fails), chance in reached.items():
            if p_value(Tally(passes, seen - passes), Tally(fails, n - fails)) <= level:
                confirmed += chance
            else:
                states[passes, fails] = chance
    return confirmed


@pytest.mark.parametrize("baseline_replies", [1, 2, 7, 20])
@pytest.mark.parametrize("level", [0.05, 0.005])
def test_an_item_that_is_no_worse_is_confirmed_within_the_level(level, baseline_replies):
    rates = [(rate, rate) for rate in (0.05, 0.1, 0.3, 0.5, 0.7, 0.9)] + [(0.3, 0.7)]
    assert max(chance_of_confirming(*pair, level, baseline_replies) for pair in rates) <= level
    assert chance_of_confirming(1, 0.1, level, 7) > 0.95


def moved(before, after, measure=RATE):
    columns = (Column.of(measure, "score", scores) for scores in (before, after))
    return {int(s.item): s.is_loss for s in suspects(*columns, list(map(str, range(len(before)))))}


def test_every_flip_is_a_suspect_however_many_there_are():
    assert moved([1, 0, 1, 0, None], [0, 1, 0, 1, 0]) == {0: True, 1: False, 2: True, 3: False}
    assert moved([0, 1], [1, 1], Measure("leaks", "lower")) == {0: True}


@pytest.mark.parametrize("measure", [RATE, Measure("grade", unit="", bounds=None)])
def test_a_graded_move_must_stand_out_from_the_noise(measure):
    before, after = np.random.default_rng(0).uniform(0.7, 0.9, (2, 100))
    after[:3] -= 0.45
    assert moved(before, after, measure) == {0: True, 1: True, 2: True}
    before[3:8] -= 0.6  # a few flaky items do not make the breaks look like noise
    assert moved(before, after, measure) == {at: at < 3 for at in range(8)}
    assert len(moved(before, before - 0.2, measure)) == 100


def test_the_first_replies_are_no_evidence():
    assert Suspect("q", RATE, [1], [0] * 21, 1).status(0.4) == "unconfirmed"
    assert Suspect("q", RATE, [1], [0], 1).rounds_to_confirm(0.025, (0, 20)) is None


def test_scores_midway_between_the_first_two_clear_a_suspect():
    stars = Measure("stars", bounds=(1, 5))
    assert Suspect("q1", stars, [5, 4, 4], [3, 4, 4], size=0.5).status(0.005) == "flaky"
