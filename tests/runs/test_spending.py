import random
import re

import pytest

import llmdrift
from support.functions import Counted, adds_one, as_model
from support.tables import sums_study


@pytest.fixture
def study(tmp_path):
    return sums_study(tmp_path, 400)


def test_a_dry_run_asks_and_stores_nothing(cli, study):
    model = Counted()
    prices = ["--price-in", 1000, "--price-out", 2000, "--max-tokens", 5]
    found = cli(
        "compare", model.spec, model.spec, "--study", study, "--dry-run", "--json", *prices
    ).json
    assert (found["requests"], found["reply_tokens"], model.asked) == (800, 4000, [])
    assert found["cost"] == pytest.approx(found["prompt_tokens"] / 1000 + 8)
    assert 0.05 < found["studies"][0]["detectable"] < 0.08
    assert "400 requests, none sent" in cli("run", model.spec, "--study", study, "--dry-run").out
    assert cli("runs", "--json").json["runs"] == []


@pytest.mark.parametrize(
    "cap",
    [["--max-requests", 500], ["--max-total-tokens", 900], ["--max-cost", 1, "--price-out", 9000]],
)
def test_a_budget_stops_a_comparison_that_resumes_without_asking_twice(cli, study, cap):
    first, second = Counted(), Counted()
    command = ["compare", first.spec, second.spec, "--study", study]
    stopped = cli(*command, *cap)
    assert stopped.status == 3
    assert 0 < len(first.asked) + len(second.asked) <= 500
    done = cli(*command, "--resume", re.search(r"--resume (\S+)", stopped.err)[1], "--json")
    assert done.json["studies"][0]["n"] == len(first.asked) == len(second.asked) == 400


def test_early_stop_asks_in_seeded_order_and_stops_on_a_change(study):
    asked = {}
    for name, seed in (("first", 1), ("again", 1), ("other", 2)):
        model = Counted(lambda _: "0")
        [found] = llmdrift.compare(
            Counted().spec, model.spec, study, early_stop=True, seed=seed
        ).studies
        assert (found.verdict, found.difference.n) == ("regressed", len(model.asked))
        asked[name] = model.asked
    assert asked["first"] == asked["again"] != asked["other"]
    assert len(asked["first"]) <= 18


def test_early_stop_stops_on_equivalence(study):
    [found] = llmdrift.compare(Counted().spec, Counted().spec, study, early_stop=True).studies
    assert (found.verdict, found.stopped_early_of) == ("equivalent", 400)


def test_early_stop_seldom_calls_noise_a_change(tmp_path):
    rng, study = random.Random(0), sums_study(tmp_path, 60)
    noisy = as_model(lambda prompt: adds_one(prompt) if rng.random() < 0.6 else "0")
    found = [llmdrift.compare(noisy, noisy, study, early_stop=True, seed=n) for n in range(40)]
    assert sum(bool(each.tripped("change")) for each in found) <= 2


def test_early_stop_gives_up_on_a_broken_model(study):
    broken = Counted(lambda _: 1 / 0)
    [found] = llmdrift.compare(Counted().spec, broken.spec, study, early_stop=True).studies
    assert found.verdict == "invalid"
    assert len(broken.asked) < 60
