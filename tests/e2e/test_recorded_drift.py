"""The main job on the replies that the drift study published."""

from statistics import median

import pytest

import llmdrift

pytestmark = pytest.mark.upstream
GPT4 = ("recorded:gpt-4-0314", "recorded:gpt-4-0613")


def test_gpt4_on_primes_by_the_papers_rule(cli):
    [study] = cli("compare", *GPT4, "--study", "primes", "--scoring", "paper", "--json").json[
        "studies"
    ]
    assert (study["baseline"], study["candidate"], study["n"]) == (0.84, 0.511, 1000)
    assert (study["regressed"], study["improved"], study["verdict"]) == (476, 147, "regressed")
    assert study["p_value"] == pytest.approx(2.1e-41, rel=0.03, abs=0)
    assert study["mismatch"] == 0.626
    assert {s["name"]: s["candidate"] for s in study["slices"]} == {
        "prime": 0.024,
        "composite": 0.998,
    }


@pytest.mark.parametrize("scoring", ["default", "paper"])
def test_it_names_answer_bias_and_the_collapse_in_length_on_one_screen(cli, scoring):
    done = cli("compare", *GPT4, "--study", "primes", "--scoring", scoring)
    assert "answer bias" in done.out
    assert "collapsed from 638 to 4 characters" in done.out
    assert len(done.out.splitlines()) <= 40


@pytest.mark.parametrize("scoring", ["default", "paper"])
def test_opinions_were_lost_to_refusal(scoring):
    [study] = llmdrift.compare(*GPT4, "opinion", scoring=scoring).studies
    assert (study.verdict, study.causes[0].kind, study.difference.n) == ("changed", "refusal", 1506)


def test_a_model_against_itself():
    [study] = llmdrift.compare(GPT4[0], GPT4[0], "primes").studies
    assert (study.difference.p_value, study.verdict, list(study.causes)) == (1, "equivalent", [])


def test_a_limit_takes_both_kinds_of_number():
    [study] = llmdrift.compare(*GPT4, "primes", limit=20).studies
    assert [each.n for each in study.slices] == [10, 10]


def test_early_stop_calls_the_drift_after_a_few_dozen_items():
    found = [
        llmdrift.compare(*GPT4, "primes", early_stop=True, seed=n).studies[0] for n in range(15)
    ]
    assert {each.verdict for each in found} == {"regressed"}
    assert median(each.difference.n for each in found) <= 60


def test_recorded_replies_are_not_copied_to_fake_repeats(cli):
    done = cli("compare", *GPT4, "--study", "primes", "--limit", 10, "--repeats", 3, "--json")
    assert done.json["studies"][0]["noise_floor"] is None
    assert "holds 1 of the 3 repeats" in done.err


def test_reproduce_matches_what_it_can_fetch_and_passes_nothing_else(cli):
    done = cli("reproduce", "drift", "--json")
    checks = done.json["reproductions"][0]["checks"]
    assert done.status == 0
    assert sum(check["status"] == "match" for check in checks) >= 46
    for check in checks:
        assert (check["recomputed"] is None) == (check["status"] == "not available")
