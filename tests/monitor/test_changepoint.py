from itertools import product

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats

from benchmarks.monitor_simulation import (
    MODELS,
    false_alarm_rate,
    first_alarm,
    median_delay,
    shown_change,
    wobble_alarms,
    wobble_delay,
)
from llmdrift.decision import Measure
from llmdrift.stats.changepoint import Series, alpha_at, exact_p


def change_in(values, alpha):
    return shown_change(Series(Measure("score"), values), alpha)


def test_all_looks_together_spend_no_more_than_alpha():
    assert 0.049 < sum(alpha_at(look, 0.05) for look in range(1, 100_000)) <= 0.05


@given(st.integers(0, 200), st.integers(1, 200), st.integers(0, 50))
def test_two_looks_give_mcnemars_test(down, up, same):
    before = np.array([1] * down + [0] * up + [1] * same)
    after = np.array([0] * down + [1] * up + [1] * same)
    hits = exact_p(after, np.ones_like(after), before + after, 2 * np.ones_like(after))
    assert hits == pytest.approx(stats.binomtest(down, down + up).pvalue, abs=1e-12)


def test_weighted_counts_match_all_swaps_of_two_looks():
    weights, after = np.array([16, 16, 9, 5, 5, 2, 1, 1]), np.array([0, 0, 0, 1, 0, 1, 1, 0])
    distances = abs(np.array(list(product((0, 1), repeat=8))) @ weights - weights.sum() / 2)
    expected = np.mean(distances >= abs(after @ weights - weights.sum() / 2))
    ones = np.ones_like(after)
    assert exact_p(after, ones, ones, 2 * ones, weights) == pytest.approx(expected)


def test_one_slip_of_a_steady_item_is_as_rare_as_its_look():
    assert exact_p(*np.array([[0], [1], [79], [80]])) == pytest.approx(1 / 80)


@pytest.mark.parametrize("model", MODELS[2:])
def test_an_unchanged_noisy_model_seldom_raises_an_alarm(model):
    # The first looks spend three quarters of alpha. The benchmark runs the whole years.
    assert false_alarm_rate(model, years=300, days=8, margin=0) <= 0.05


@pytest.mark.parametrize(
    ("model", "looks"), [(MODELS[0], 3), (MODELS[1], 5), (MODELS[3], 3), (MODELS[4], 7)]
)
@pytest.mark.parametrize("day", [7, 300])
def test_a_ten_point_drop_is_found_within_a_few_looks(model, looks, day):
    assert median_delay(model, day, trials=21) <= looks


def test_a_small_drop_is_dated_before_its_alarm():
    rng = np.random.default_rng(0)
    chances = np.vstack([np.full((40, 200), 0.8), np.full((40, 200), 0.745)])
    results = (first_alarm(rng.binomial(1, chances) * 1.0, 40, margin=0) for _ in range(31))
    alarms, starts = zip(*results, strict=True)
    assert np.median(starts) == pytest.approx(40, abs=1)
    assert np.median(alarms) >= 43


def test_a_daily_wobble_raises_no_alarm_by_default_but_a_drop_in_it_does():
    assert [wobble_alarms(margin, watches=3) for margin in (0, None)] == [3, 0]
    assert wobble_delay(None, watches=3) <= 3
    assert wobble_delay(None, watches=3, drop=0.04) <= 20


def test_a_few_items_that_fall_far_are_seen_through_jitter():
    values = np.random.default_rng(0).normal(4, 0.05, (12, 300, 1))
    values[-1, :12] = 1
    change = change_in(values, alpha_at(11, 0.05))
    assert (change.first_changed, change.evidence.direction) == (11, "regressed")


def test_most_items_one_way_and_the_mean_the_other_has_no_direction():
    values = np.ones((2, 60, 1))
    values[1] += 0.01
    values[1, 0] = -5
    assert change_in(values, 0.01).evidence.direction == "changed"


@pytest.mark.parametrize("looks", [2, 3, 7])
def test_any_scores_in_a_random_order_alarm_at_most_at_the_level(looks):
    rng = np.random.default_rng(looks)
    values = rng.standard_cauchy((looks, 25, 2)) * rng.lognormal(0, 2, (25, 1))
    values[rng.random(values.shape) < 0.2] = np.nan
    shuffled = (rng.permuted(values, axis=0) for _ in range(200))
    assert np.mean([change_in(draw, 0.2) is not None for draw in shuffled]) <= 0.2


def test_new_items_move_nothing_however_they_score():
    values = np.ones((4, 60, 1))
    values[:3, 30:], values[3, 30:] = np.nan, 0
    assert change_in(values, 0.05) is None
