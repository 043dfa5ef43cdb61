"""`--dry-run` states the power of the real gate."""

import numpy as np
import pytest

from llmdrift.decision import Measure, Policy, corrected, decide
from llmdrift.stats.column import Column
from llmdrift.stats.measures import compare_measure
from llmdrift.stats.tests import Design, PairedTest
from support.functions import adds_one, as_model
from support.tables import write_jsonl

MODEL, SCORE = as_model(adds_one), Measure("accuracy")


def dry_run(cli, folder, items, size=1, checks=0, candidates=1):
    rows = ({"prompt": f"{n} + 1?", "reference": n + 1, "group": n // size} for n in range(items))
    write_jsonl(folder / "s.jsonl", rows)
    named = ", ".join(f"c{n}: {{not_contains: fool}}" for n in range(checks))
    (folder / "s.yaml").write_text(f"dataset: s.jsonl\ncluster: group\nchecks: {{{named}}}")
    models = [MODEL] * (1 + candidates)
    return cli("compare", *models, "--study", folder / "s.yaml", "--dry-run", "--json").json


def evidence(rng, clusters, fall, kind):
    churn = max(0.2, fall)
    moves = rng.choice([-1, 1, 0], clusters, p=[(churn + fall) / 2, (churn - fall) / 2, 1 - churn])
    columns = (Column.of(SCORE, kind, side * 1.0) for side in (moves <= 0, moves >= 0))
    return compare_measure(PairedTest(*columns, Design()), Policy(), SCORE)


@pytest.mark.parametrize(
    ("items", "size", "checks", "candidates"),
    [(40, 1, 0, 1), (70, 10, 0, 1), (200, 1, 2, 2), (2000, 5, 0, 1), (5000, 1, 0, 1)],
)
def test_the_gate_shows_the_stated_change_four_times_in_five(
    cli, tmp_path, items, size, checks, candidates
):
    [stated] = dry_run(cli, tmp_path, items, size, checks, candidates)["studies"]
    rng, clusters, trials, caught = np.random.default_rng(0), items // size, 200, 0
    noise = [evidence(rng, clusters, 0, "check") for _ in range(20)]
    for _ in range(trials):
        others = [noise[at] for at in rng.choice(20, candidates * (1 + checks) - 1)]
        score = evidence(rng, clusters, stated["detectable"], "score")
        [[score, *_]] = corrected([[score, *others]])
        caught += decide([score], Policy()).verdict == "regressed"
    assert 0.73 <= caught / trials <= 0.88


@pytest.mark.parametrize(("items", "size", "candidates"), [(500, 100, 1), (6, 1, 2)])
def test_too_few_clusters_show_nothing(cli, tmp_path, items, size, candidates):
    assert dry_run(cli, tmp_path, items, size, 0, candidates)["studies"][0]["detectable"] is None


def test_checks_cannot_hide_that_every_cluster_fell(cli, tmp_path):
    [stated] = dry_run(cli, tmp_path, 70, 10, checks=3)["studies"]
    assert (
        stated["detectable_at_best"] < stated["detectable"] == pytest.approx(0.8 ** (1 / 7), 0.01)
    )
