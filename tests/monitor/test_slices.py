"""A watch tests each slice, so gains and losses that cancel are seen."""

import pytest

from support.functions import Counted, adds_one, number_in
from support.tables import sums_study


@pytest.fixture
def look(cli, tmp_path):
    model, study = Counted(), sums_study(tmp_path, 120)

    def taken(even, odd, *flags, rule="regression"):
        """The model misses this many even items, and this many odd ones."""

        def reply(prompt):
            pair, is_odd = divmod(number_in(prompt), 2)
            return "-1" if pair < (even, odd)[is_odd] else adds_one(prompt)

        model.function = reply
        done = cli("watch", model.spec, "--study", study, "--fail-on", rule, "--json", *flags)
        return done.status, {(a["slice"], a["verdict"]) for a in done.json["unresolved"]}, done.json

    return taken


@pytest.mark.parametrize("rule", ["regression", "slice"])
def test_a_slice_that_falls_under_a_steady_total_alarms_until_it_recovers(look, rule):
    look(30, 0)  # a history from before the slices were named serves too
    moved = {("odd = 0", "improved"), ("odd = 1", "regressed")}
    status, standing, result = look(0, 30, "--slice", "odd", rule=rule)
    assert (status, standing) == (1, moved)
    assert result["failures"] == ["sums: accuracy where odd = 1 regressed."]
    assert "30 got a worse answer" in result["alarms"][1]["causes"][0]
    assert look(0, 30, "--slice", "odd", "--html", "t.html", rule=rule)[:2] == (1, moved)
    assert look(30, 0, "--slice", "odd", rule=rule)[:2] == (0, set())


def test_a_fall_of_the_whole_is_one_alarm_and_accepting_it_accepts_its_slices(look):
    flags = "--slice", "odd"
    look(0, 0, *flags)
    assert look(25, 25, *flags)[:2] == (1, {(None, "regressed")})
    look(25, 25, *flags, "--accept")
    assert [look(25, 25, *flags)[:2] for _ in range(2)] == [(0, set())] * 2
    assert ("odd = 1", "regressed") in look(0, 50, *flags)[1]


def test_the_slice_rule_sees_a_slice_that_takes_the_whole_down_with_it(look):
    look(0, 0, "--slice", "odd", rule="slice")
    assert look(0, 50, "--slice", "odd", rule="slice")[0] == 1


def test_a_sensitive_value_names_no_slice(cli, tmp_path):
    sums_study(tmp_path)
    (tmp_path / "s.yaml").write_text("dataset: sums.jsonl\nsensitive: true\nslices: [prompt]")
    result = cli("watch", Counted().spec, "--study", "s.yaml", "--json").out
    assert ("where prompt = hidden value 1" in result, "What is" in result) == (True, False)
