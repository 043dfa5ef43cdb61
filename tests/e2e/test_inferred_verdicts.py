"""Verdicts on a user's table, with no reader named."""

from support.functions import as_model
from support.tables import read_jsonl, replies_file, sums_study, write_jsonl


def quiz(tmp_path):
    rows = ({"id": f"q{n}", "prompt": f"Who is {n}?", "reference": f"Anna{n}x"} for n in range(40))
    return write_jsonl(tmp_path / "quiz.jsonl", rows)


def compared(cli, tmp_path, study, before, after, *options):
    sides = [replies_file(tmp_path / f"{n}.jsonl", each) for n, each in enumerate((before, after))]
    return cli("compare", *sides, "--study", study, "--json", *options)


def test_one_odd_reference_does_not_hide_a_regression(cli, tmp_path):
    rows = read_jsonl(sums_study(tmp_path, 300))
    rows[7]["reference"] = "n/a"
    right, wrong = ([f"It is {n + step}." for n in range(300)] for step in (1, 2))
    done = compared(cli, tmp_path, write_jsonl(tmp_path / "sums.jsonl", rows), right, wrong)
    assert done.json["studies"][0]["verdict"] == "regressed"
    assert "'n/a' (item q7)" in done.err


def test_a_wordier_but_better_model_has_improved(cli, tmp_path):
    terse = [f"Anna{n}x" if n % 2 else "Bob" for n in range(40)]
    wordy = [f"That would be Anna{n}x, I think." for n in range(40)]
    [study] = compared(cli, tmp_path, quiz(tmp_path), terse, wordy).json["studies"]
    assert study["verdict"] == "improved"
    assert not any("wording" in each for each in study["warnings"])


def test_a_difference_that_may_be_wording_points_to_the_judge(cli, tmp_path):
    terse = [f"Anna{n}x" for n in range(40)]
    for after, warned in (([f"It is {each}." for each in terse], True), (["Bob"] * 40, False)):
        done = compared(cli, tmp_path, quiz(tmp_path), terse, after, "--reader", "exact")
        assert (
            any("mere wording" in each and "--judge" in each for each in done.json["warnings"])
            == warned
        )


def test_a_reader_that_returns_false_points_to_the_metric(cli, tmp_path):
    study = write_jsonl(tmp_path / "open.jsonl", [{"prompt": "Hi"}])
    reader = as_model(lambda reply: "please" in reply)
    done = cli("run", as_model(lambda _: "No."), "--study", study, "--reader", reader, "--json")
    assert any(f"--metric {reader}" in each for each in done.json["studies"][0]["warnings"])
