import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats

from llmdrift.content import import_content
from llmdrift.stats import mean_interval, paired

compare = import_content("metrics", "drift.scoring").compare
SIMULATIONS = 1000
scores = st.lists(st.sampled_from([0, 0.25, 0.5, 1]), min_size=1, max_size=30)


def yes_no(rng, n, down, up):
    moves = rng.choice([-1, 0, 1], n, p=[down, 1 - down - up, up])
    return (moves < 0).astype(float), (moves > 0).astype(float)


@given(st.integers(0, 300), st.integers(1, 300))
def test_mcnemar_is_the_exact_binomial_test(down, up):
    expected = stats.binomtest(down, down + up).pvalue
    assert paired.mcnemar_p(down, up) == pytest.approx(expected, rel=1e-9, abs=0)


@pytest.mark.parametrize("n", [1, 7, 1000, 1_000_000])
@pytest.mark.parametrize("rate", [0, 1e-5, 0.3, 0.5, 0.999, 1])
def test_the_binomial_tail_agrees_with_scipy(n, rate):
    for count in stats.binom.ppf([1e-100, 1e-9, 0.025, 0.5, 0.99], n, rate).astype(int):
        expected = stats.binom.cdf(count, n, rate)
        assert paired.binomial_at_most(count, n, rate) == pytest.approx(expected, rel=1e-6, abs=0)


@pytest.mark.parametrize(("n", "tolerance"), [(10, 1e-9), (60, 0.02), (900, 0.02)])
def test_permutation_agrees_with_scipy(n, tolerance):
    moves = np.random.default_rng(n).normal(1 / np.sqrt(n), 1, n)
    expected = stats.permutation_test((moves,), np.mean, permutation_type="samples", rng=0)
    assert paired.permutation_p(moves) == pytest.approx(expected.pvalue, abs=tolerance)


@pytest.mark.parametrize("n", [50, 500])
@pytest.mark.parametrize(("down", "up"), [(0.02, 0.02), (0.2, 0.2), (0.03, 0), (0.3, 0.05)])
def test_false_alarms_and_coverage_for_yes_no_scores(n, down, up):
    rng = np.random.default_rng(0)
    results = [compare(*yes_no(rng, n, down, up)) for _ in range(SIMULATIONS)]
    assert np.mean([r["ci"][0] <= up - down <= r["ci"][1] for r in results]) >= 0.94
    if down == up:
        assert np.mean([r["verdict"] in ("improved", "regressed") for r in results]) <= 0.05


@pytest.mark.parametrize("n", [50, 500])
@pytest.mark.parametrize("broken", [0, 0.02, 0.2])
def test_coverage_for_repeats_when_a_few_items_break(n, broken):
    rng = np.random.default_rng(1)
    covered = 0
    for _ in range(SIMULATIONS):
        skill = rng.beta(9, 1, n)
        after = rng.binomial(3, np.where(rng.random(n) < broken, 0, skill)) / 3
        low, high = paired.padded_t_interval(after - rng.binomial(3, skill) / 3, span=1)
        covered += low <= -0.9 * broken <= high
    assert covered >= 0.94 * SIMULATIONS


@pytest.mark.parametrize("n", [50, 500])
def test_false_alarms_for_repeats(n):
    rng = np.random.default_rng(2)
    draws = (rng.binomial(2, rng.beta(2, 1, n), (2, n)) / 2 for _ in range(SIMULATIONS))
    assert np.mean([paired.permutation_p(a - b) <= 0.05 for a, b in draws]) <= 0.05


@given(scores)
def test_scores_against_themselves_show_nothing(values):
    result = compare(values, values)
    assert (result["p_value"], result["delta"]) == (1, 0)
    assert result["ci"][0] < 0 < result["ci"][1]


@given(scores, scores)
def test_swapping_the_sides_mirrors_the_result(first, second):
    first, second = first[: len(second)], second[: len(first)]
    forward, backward = compare(first, second), compare(second, first)
    assert forward["ci"] == pytest.approx([-end for end in reversed(backward["ci"])])
    assert forward["p_value"] == backward["p_value"]
    assert -1 <= forward["ci"][0] <= forward["delta"] <= forward["ci"][1] <= 1


@pytest.mark.parametrize("n", [50, 500])
def test_the_detectable_change_is_found_about_four_times_in_five(n):
    churn, rng = 0.3, np.random.default_rng(3)
    change = paired.smallest_detectable(n, churn)
    down, up = (churn + change) / 2, (churn - change) / 2
    counts = rng.multinomial(n, [down, up, 1 - churn], SIMULATIONS)
    assert 0.75 < np.mean([paired.mcnemar_p(d, u) <= 0.05 for d, u, _ in counts]) < 0.92


def test_five_items_can_show_nothing():
    assert compare([1] * 5, [0] * 5)["detectable"] is None
    assert compare([1] * 6, [0] * 6)["verdict"] == "regressed"


def test_direction_decides_the_verdict():
    found = {b: compare([1] * 9, [0] * 9, better=b) for b in ("higher", "lower", "neither")}
    assert [r["verdict"] for r in found.values()] == ["regressed", "improved", "changed"]
    assert found["lower"]["improved"] == 9


@pytest.mark.parametrize("bad", [([], []), ([1], [1, 0]), ([1], [float("nan")])])
def test_bad_scores_are_refused(bad):
    with pytest.raises(ValueError, match=r"Give|Leave"):
        compare(*bad)


@given(st.integers(0, 40), st.integers(1, 40))
def test_one_score_gets_wilsons_interval(right, wrong):
    expected = stats.binomtest(right, right + wrong).proportion_ci(method="wilson")
    assert mean_interval([1] * right + [0] * wrong) == pytest.approx(tuple(expected), abs=1e-9)


@pytest.mark.parametrize("rates", [[0.95] * 40, [1] * 30 + [0.1] * 20 + [0] * 10])
def test_one_reply_against_a_baseline_of_eight_keeps_its_false_alarms(rates, monkeypatch):
    monkeypatch.setattr(paired, "_RESAMPLES", 499)
    rng, rates = np.random.default_rng(0), np.array(rates)[:, None]

    def p_value(rates_after):
        before, after = rng.random((len(rates), 8)) < rates, rng.random(rates.shape) < rates_after
        noise = paired.lopsided_noise(before.astype(float), after.astype(float)).sum()
        return paired.permutation_p(after.mean(axis=1) - before.mean(axis=1), noise=noise)

    assert sum(p_value(rates) <= 0.05 for _ in range(200)) <= 10
    assert p_value(rates / 2) <= 0.05
