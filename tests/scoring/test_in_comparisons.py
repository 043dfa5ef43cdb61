"""Checks and own metrics, from the command to the gate."""

import pytest

import llmdrift
from support.functions import as_model
from support.tables import read_jsonl, replies_file

FINE = [f"Reply {n} is here." for n in range(200)]


@pytest.fixture
def compare(cli, study_file, tmp_path):
    def run(yaml, after, *flags):
        study = study_file(yaml, [{}] * len(FINE))
        sides = [replies_file(tmp_path / f"{n}.jsonl", s) for n, s in enumerate((FINE, after))]
        return cli("compare", *sides, "--study", study, "--json", *flags)

    return run


def verdicts(done):
    [study] = done.json["studies"]
    return {each["name"]: each["verdict"] for each in study["measures"]}


def test_a_check_trips_the_gate_without_references(compare, tmp_path):
    yaml = "checks: {polite: {not_contains: stupid}, short: {max_words: 50}}"
    after, items = ["Stupid question."] * 30 + FINE[30:], tmp_path / "items.jsonl"
    done = compare(yaml, after, "--fail-on", "regression", "--items", items)
    assert (done.status, done.json["studies"][0]["verdict"]) == (1, "regressed")
    assert (verdicts(done)["polite"], verdicts(done)["short"]) == ("regressed", "equivalent")
    assert "contains 'stupid'" in read_jsonl(items)[0].values()


def test_empty_replies_pass_the_checks_and_not_the_gate(compare):
    done = compare(
        "checks: {polite: {not_contains: stupid}}", [""] * 200, "--fail-on", "regression"
    )
    assert done.status != 0


def test_a_check_that_crashes_on_the_candidate_never_passes(compare):
    function = as_model(lambda reply: int(reply.split()[1]) >= 0)
    after = ["Reply none is here."] * 16 + FINE[16:]
    done = compare(f"checks: {{it: {{py: '{function}'}}}}", after, "--fail-on", "regression")
    assert verdicts(done)["it"] != "equivalent"
    assert done.json["studies"][0]["verdict"] != "equivalent"


def test_a_judge_that_fails_as_a_check_never_passes(compare):
    judge = as_model(lambda question: "Hm.")
    done = compare("checks: {it: {judge: Is kind.}}", FINE, "--judge", judge, "--fail-on", "change")
    assert (done.status, verdicts(done)["it"]) == (3, "invalid")


def test_a_small_cost_that_triples_is_a_regression():
    @llmdrift.measure(better="lower", unit="USD")
    def cost(reply):
        return 0.002 * len(reply)

    rows = [{"prompt": f"Question {n}"} for n in range(30)]
    result = llmdrift.compare(lambda prompt: "a", lambda prompt: "abc", rows, metric=cost)
    [study] = result.to_dict()["studies"]
    assert (study["verdict"], study["measure"]) == ("regressed", "cost")
    assert study["delta"] == pytest.approx(0.004)


def test_a_rubric_stops_early(compare):
    judge = as_model(lambda question: "Score: 1" if "Useless" in question else "Score: 5")
    done = compare("metric: rubric", ["Useless."] * 200, "--judge", judge, "--early-stop")
    [study] = done.json["studies"]
    assert (study["verdict"], study["baseline"], study["candidate"]) == ("regressed", 5, 1)
    assert done.json["spent"]["requests"] < 60
