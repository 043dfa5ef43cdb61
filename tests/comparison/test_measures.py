"""Scores on any scale, several checks, and time, tokens and cost."""

import random
import time

import numpy as np
import pytest

import llmdrift
from llmdrift.records import Reply
from llmdrift.stats import paired
from support.functions import adds_one, as_model
from support.scoring import compared, study_of
from support.tables import sums_study

SIMULATIONS = 1000
ROWS = [{"prompt": f"What is {n} + 1?"} for n in range(200)]


def ratings(rng, n, shift):
    before = rng.choice([1, 2, 3, 4, 5], n, p=[0.1, 0.2, 0.4, 0.3, 0])
    again = np.where(rng.random(n) < 0.4, rng.permutation(before), before)
    return before, again + (rng.random(n) < shift), shift


def costs(rng, n, shift):
    size = rng.lognormal(-6, 1, n)
    before, after = (size * rng.lognormal(0, 0.5, n) for _ in range(2))
    return before, after * (1 + shift), shift * np.exp(-6 + 1.25 / 2)


@pytest.mark.parametrize("n", [50, 300])
@pytest.mark.parametrize("shift", [0, 0.3])
@pytest.mark.parametrize(("draw", "bounds"), [(ratings, (1, 5)), (costs, None)])
def test_false_alarms_and_coverage(draw, bounds, shift, n, monkeypatch):
    monkeypatch.setattr(paired, "_RESAMPLES", 999)
    rng, alarms, covered = np.random.default_rng(n), 0, 0
    for seed in range(SIMULATIONS):
        before, after, truth = draw(rng, n, shift)
        found = paired.difference(before.astype(float), after.astype(float), bounds, seed=seed)
        covered += found["ci"][0] <= truth <= found["ci"][1]
        alarms += found["p_value"] <= 0.05 and not found["ci"][0] <= 0 <= found["ci"][1]
    assert covered >= 0.94 * SIMULATIONS
    assert shift or alarms <= 0.05 * SIMULATIONS


def test_five_equal_candidates_with_three_checks_seldom_raise_any_alarm():
    rng, trials = random.Random(0), 60
    checks = {letter: {"contains": letter} for letter in "xyz"}
    study = study_of([{"reference": "a"}] * 60, checks=checks, reader="regex:^(.)")

    def side():
        return ["".join(rng.choice([c, "-"]) for c in "axyz") for _ in study.items]

    found = (compared(study, *(side() for _ in range(6))) for _ in range(trials))
    alarms = sum(any(s.verdict != "inconclusive" for s in studies) for studies in found)
    assert alarms <= 0.05 * trials


def test_a_check_alone_makes_a_regression():
    study = study_of(
        [{"reference": "a"}] * 200, checks={"polite": {"not_contains": "fool"}}, reader="regex:^(.)"
    )
    found = compared(study, ["a"] * 200, ["a, you fool"] * 30 + ["a"] * 170)
    assert (found.verdict, found.main.verdict) == ("regressed", "equivalent")
    polite = next(each for each in found.to_dict()["measures"] if each["name"] == "polite")
    assert (polite["verdict"], polite["candidate"]) == ("regressed", 0.85)
    assert len(list(found.changed())) == 30


@pytest.mark.parametrize(("cost", "verdict"), [("0.006", "regressed"), ("0.002", "equivalent")])
def test_the_margin_of_a_measure_without_bounds_is_relative(cost, verdict):
    result = llmdrift.compare(
        lambda _: "0.002", lambda _: cost, ROWS, metric=lambda reply: float(reply), better="lower"
    )
    assert result.studies[0].verdict == verdict
    assert "0.00200 →" in str(result)


@pytest.mark.parametrize(
    ("margin", "verdict"), [(None, "regressed"), (8, "equivalent"), ("10%", "equivalent")]
)
def test_a_given_margin_is_in_the_unit_or_a_share(margin, verdict):
    result = llmdrift.compare(
        lambda _: "80", lambda _: "75", ROWS, metric=lambda reply: float(reply), margin=margin
    )
    assert result.studies[0].verdict == verdict


@pytest.mark.parametrize(("bounds", "stops"), [((1, 5), True), (None, False)])
def test_early_stop_works_on_a_rating_or_says_why_not(bounds, stops, capsys):
    stars = llmdrift.measure(bounds=bounds)(lambda reply: int(reply))
    [found] = llmdrift.compare(
        lambda _: "5", lambda _: "2", ROWS, metric=stars, early_stop=True
    ).studies
    assert (found.verdict, found.difference.n < 30) == ("regressed", stops)
    assert ("it has no bounds" in capsys.readouterr().err) != stops


def test_tokens_and_cost_are_shown_and_gate_only_when_asked(cli, tmp_path):
    brief, wordy = (
        as_model(lambda p, n=n: Reply(adds_one(p), "stop", prompt_tokens=10, completion_tokens=n))
        for n in (2, 202)
    )
    command = ("compare", brief, wordy, "--study", sums_study(tmp_path, 200), "--price-out", 1e6)
    done = cli(*command, "--candidate-price-out", 2e6, "--fail-on", "regression", "--json")
    [found] = done.json["studies"]
    cost = next(each for each in found["measures"] if each["name"] == "cost")
    assert (done.status, found["verdict"], cost["verdict"]) == (0, "equivalent", "regressed")
    assert (cost["baseline"], cost["sides"]["candidate"]["p95"]) == (2, 404)
    assert done.json["spent"]["cost"] == 200 * 406
    done = cli(*command, "--fail-on", "reply_tokens")
    assert (done.status, "101.0 times the reply tokens" in done.out) == (1, True)


def test_a_server_that_slows_down_is_no_slower_candidate(tmp_path, monkeypatch):
    clock, order = [0.0], []
    monkeypatch.setattr(time, "perf_counter", lambda: clock[0])

    def served(side):
        def ask(prompt):
            order.append(side)
            clock[0] += len(order)
            return adds_one(prompt)

        return as_model(ask)

    result = llmdrift.compare(served("a"), served("b"), sums_study(tmp_path), fail_on="seconds")
    assert "".join(order[:8]) == "abbaabba"
    assert not result.tripped()
