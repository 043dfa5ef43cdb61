import pytest

import llmdrift
from support.chat_server import BAD_KEY, ChatServer
from support.functions import Counted, adds_one, as_model, number_in
from support.tables import read_jsonl, sums_study, write_jsonl

GOOD = as_model(adds_one)


def wrong_below(count):
    return as_model(lambda prompt: "0" if number_in(prompt) < count else adds_one(prompt))


def failing_below(count):
    return as_model(lambda prompt: adds_one(prompt) if number_in(prompt) >= count else 1 / 0)


@pytest.fixture
def study(tmp_path):
    return sums_study(tmp_path)


def test_the_json_contract(cli, study):
    [found] = cli("compare", GOOD, wrong_below(10), "--study", study, "--json").json["studies"]
    assert {key: found[key] for key in ("study", "n", "baseline", "candidate", "delta")} == {
        "study": "sums",
        "n": 40,
        "baseline": 1,
        "candidate": 0.75,
        "delta": -0.25,
    }
    assert (found["regressed"], found["improved"], found["mismatch"]) == (10, 0, 0.25)
    assert found["p_value"] == found["p_adjusted"] == pytest.approx(2 / 2**10)
    assert found["ci"][0] < -0.25 < found["ci"][1] < 0
    assert found["causes"][0].keys() >= {"kind", "summary"}


@pytest.mark.parametrize(
    ("sides", "flags", "status"),
    [
        ((GOOD, wrong_below(10)), [], 0),
        ((GOOD, wrong_below(10)), ["--fail-on", "regression"], 1),
        ((GOOD, wrong_below(10)), ["--fail-on", "regression", "--margin", 0.5], 0),
        ((GOOD, wrong_below(10)), ["--fail-on", "regression", "--better", "lower"], 0),
        ((wrong_below(10), GOOD), ["--fail-on", "regression"], 0),
        ((wrong_below(10), GOOD), ["--fail-on", "change"], 1),
        ((GOOD, GOOD), ["--fail-on", "change"], 0),
        ((GOOD, failing_below(10)), [], 3),
        ((GOOD, failing_below(40)), ["--fail-on", "regression"], 3),
    ],
)
def test_exit_status(cli, study, sides, flags, status):
    assert cli("compare", *sides, "--study", study, *flags).status == status


def test_a_failure_is_never_a_score(cli, study):
    [few] = cli("compare", GOOD, failing_below(3), "--study", study, "--json").json["studies"]
    assert (few["n"], few["candidate"], few["left_out"]["errors"]) == (37, 1, 3)
    assert any("ZeroDivisionError" in warning for warning in few["warnings"])
    [all_] = cli("compare", GOOD, failing_below(40), "--study", study, "--json").json["studies"]
    assert (all_["verdict"], all_["n"], all_["candidate"]) == ("invalid", 0, None)


def test_several_studies_are_corrected_together(tmp_path):
    studies = [sums_study(tmp_path, name=name) for name in ("one", "two", "three")]
    assert llmdrift.compare(GOOD, wrong_below(6), studies[0]).studies[0].verdict == "regressed"
    for each in llmdrift.compare(GOOD, wrong_below(6), studies).studies:
        assert each.difference.p_adjusted == pytest.approx(3 * each.difference.p_value)
        assert each.verdict == "inconclusive"


def test_each_side_has_its_own_settings_and_the_difference_is_named(cli, study):
    seen = set()

    def model(prompt, system=None, temperature=None):
        seen.add((system, temperature))
        return adds_one(prompt)

    spec = as_model(model)
    done = cli(
        "compare", spec, spec, "--study", study, "--temperature", 0.5, "--candidate-system", "Hi"
    )
    assert seen == {(None, 0.5), ("Hi", 0.5)}
    assert 'differ in system: unset against "Hi"' in done.out
    assert "differ in temperature" not in done.out


def test_stored_runs_pair_on_the_item_and_ask_nothing(cli, study, tmp_path):
    model = Counted()
    cli("run", model.spec, "--study", study, "--label", "old", "--max-tokens", 9)
    write_jsonl(study, reversed(read_jsonl(study)[5:]))
    cli("run", model.spec, "--study", study, "--label", "new")
    model.asked.clear()
    [found] = cli("compare", "run:old", "run:new", "--json").json["studies"]
    assert (found["n"], found["mismatch"], model.asked) == (35, 0, [])
    assert "5 item(s) are not in run:new" in " ".join(found["warnings"])
    assert "max_tokens: 9 against unset" in " ".join(found["warnings"])


def test_a_reworded_prompt_is_reported(cli, study):
    cli("run", GOOD, "--study", study, "--label", "old")
    done = cli("compare", "run:old", GOOD, "--study", study, "--template", "Now: {prompt}")
    assert "40 item(s) had a different prompt in run:old" in done.out


def test_any_column_is_a_slice(study):
    odd_wrong = as_model(lambda prompt: "0" if number_in(prompt) % 2 else adds_one(prompt))
    [found] = llmdrift.compare(GOOD, odd_wrong, study, slice="odd").studies
    assert {each.name: each.delta for each in found.slices} == {"0": 0, "1": -1}


def test_escapes_and_markup_stay_text(cli, study):
    done = cli("compare", GOOD, as_model(lambda _: "\x1b[2J[bold]0[/x]\ud800"), "--study", study)
    assert "\x1b" not in done.out
    assert r"\x1b[2J[bold]0[/x]" in done.out


@pytest.mark.parametrize(
    ("args", "says"),
    [
        ([GOOD, "gpt-4", "--study", "primes-fresh"], "openai:gpt-4o"),
        ([GOOD, GOOD, "--study", "primes-frsh"], "Did you mean 'primes-fresh'"),
        ([GOOD, GOOD], "--study"),
        ([GOOD, "openai:gpt-4o", "--study", "primes-fresh"], "needs a key"),
        ([GOOD, "recorded:gpt-4-0315", "--study", "primes-fresh"], "Did you mean 'gpt-4-0314'"),
        ([GOOD, "recorded:gpt-4-0314", "--study", "primes-fresh"], "It has replies to"),
        ([GOOD, "py:no_such_module:f", "--study", "primes-fresh"], "no_such_module"),
        ([GOOD, "run:nothing"], "llmdrift runs"),
        ([GOOD, GOOD, "--study", "primes-fresh", "--limit", 0], "at least 1"),
        ([GOOD, GOOD, "--study", "primes-fresh", "--scoring", "papre"], "Did you mean 'paper'"),
        ([GOOD, GOOD, "--study", "primes-fresh", "--extra", "top_p=1"], "JSON object"),
        ([GOOD, GOOD, "--study", "primes-fresh", "--reader", "judge"], "--judge"),
        (
            [GOOD, GOOD, "--study", "primes-fresh", "--reader", "number"],
            "cannot read the reference",
        ),
        ([GOOD, GOOD, "--study", "primes-fresh", "--html", "."], "Cannot write"),
        ([GOOD, GOOD, "--study", "primes-fresh", "--max-cost", 1], "--price-in"),
    ],
)
def test_bad_usage_is_explained_before_anything_is_asked(cli, args, says):
    done = cli("compare", *args)
    assert (done.status, done.out) == (2, "")
    assert says in done.err
    assert cli("runs", "--json").json == {"runs": []}


def test_a_wrong_candidate_shows_before_the_baseline_is_paid_for(cli, study):
    with ChatServer(lambda _: "1") as good, ChatServer(lambda _: BAD_KEY) as bad:
        done = cli("compare", good.spec("a"), bad.spec("b"), "--study", study)
    assert (done.status, len(good.bodies), len(bad.bodies)) == (3, 0, 1)


def test_python_names_the_nearest_option(study):
    with pytest.raises(llmdrift.UsageError, match="Did you mean 'max_tokens'"):
        llmdrift.compare(GOOD, GOOD, study, max_token=3)
