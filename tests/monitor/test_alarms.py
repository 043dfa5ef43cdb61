"""After an alarm, the watch keeps saying how the model stands."""

import random

import pytest

import llmdrift
from support.functions import Counted, adds_one, number_in
from support.tables import sums_study, write_jsonl


def wrong_on(first):
    return lambda prompt: "-1" if number_in(prompt) < first else adds_one(prompt)


@pytest.fixture
def model():
    return Counted()


@pytest.fixture
def look(cli, model, tmp_path):
    study = sums_study(tmp_path, 100)

    def taken(wrong, *flags):
        model.function = wrong_on(wrong)
        return cli("watch", model.spec, "--study", study, "--fail-on", "regression", *flags)

    return taken


def course(look, *wrong):
    return [(done.json["status"], done.status) for done in (look(n, "--json") for n in wrong)]


def test_it_fails_the_gate_until_the_model_recovers(look):
    assert course(look, 0, 0, 29, 29, 29) == [
        ("baseline", 0),
        ("steady", 0),
        ("alarm", 1),
        ("unresolved", 1),
        ("unresolved", 1),
    ]
    said = look(29, "--history")
    assert "accuracy is 71.0%, against 100.0% in the accepted baseline (-29.0 points)" in said.out
    assert (said.status, "llmdrift compare run:" in said.out) == (1, True)
    back = look(0, "--json")
    assert (back.status, back.json["alarms"], back.json["events"]) == (0, [], ["recovered"])
    assert course(look, 0, 29) == [("steady", 0), ("alarm", 1)]


def test_part_of_the_way_back_is_no_recovery_and_a_further_fall_alarms(look):
    assert course(look, 0, 0, 40, 12, 12, 70)[2:] == [
        ("alarm", 1),
        ("unresolved", 1),
        ("unresolved", 1),
        ("alarm", 1),
    ]
    [standing] = look(70, "--json").json["unresolved"]
    assert (standing["baseline"], standing["now"]) == (1, pytest.approx(0.3))


def test_a_fall_after_an_improvement_fails_the_gate(look):
    assert course(look, 30, 30, 0, 0, 60, 60)[2:] == [
        ("alarm", 0),
        ("unresolved", 0),
        ("alarm", 1),
        ("unresolved", 1),
    ]


def test_accepting_asks_nothing_and_the_next_look_is_tested_against_that_level(look, model):
    assert look(0, "--accept").status == 2
    course(look, 0, 0)
    assert "nothing to accept" in look(0, "--accept").err
    course(look, 29)
    asked = len(model.asked)
    assert (look(29, "--accept").status, len(model.asked)) == (0, asked)
    [alarm] = look(60, "--json").json["alarms"]
    assert (alarm["before"], alarm["after"]) == pytest.approx((0.71, 0.4))
    look(60, "--accept")
    assert course(look, 60, 60) == [("steady", 0), ("steady", 0)]


def test_a_look_without_the_broken_items_is_no_recovery(look, model):
    course(look, 0, 0)
    model.function = lambda prompt: "-1" if number_in(prompt) >= 70 else adds_one(prompt)
    study = llmdrift.watch(model.spec, "sums.jsonl").latest
    assert study.status == "alarm"
    assert llmdrift.watch(model.spec, "sums.jsonl", limit=50).latest.status == "unresolved"


def test_a_noisy_model_that_stays_down_does_not_recover_by_luck(model, tmp_path):
    rng, skill, study = random.Random(0), [0.85], sums_study(tmp_path, 150)
    model.function = lambda prompt: adds_one(prompt) if rng.random() < skill[0] else "-1"

    def statuses(count):
        return [llmdrift.watch(model.spec, study).latest.status for _ in range(count)]

    assert "alarm" not in statuses(5)
    skill[0] = 0.72
    down = statuses(14)
    assert set(down[down.index("alarm") + 1 :]) == {"unresolved"}
    skill[0] = 0.85
    assert statuses(8)[-1] == "steady"


def test_a_margin_lets_a_small_sure_change_pass(look):
    flags = ("--margin", "15%", "--json")
    assert [look(n, *flags).status for n in (0, 0, 0, 12, 12, 12, 50)] == [0] * 6 + [1]
    assert look(0, "--margin", 3).status == 2


@pytest.mark.parametrize(("flags", "alarms"), [({}, False), ({"margin": 0}, True)])
def test_a_wobble_of_two_points_is_no_alarm_by_default(model, tmp_path, flags, alarms):
    study = sums_study(tmp_path, 600)

    def alarmed(wrong):
        model.function = wrong_on(wrong)
        return bool(llmdrift.watch(model.spec, study, **flags).latest.alarms)

    assert any(map(alarmed, [120, 132, 108, 120, 135, 105])) == alarms
    assert alarmed(190)


def test_a_check_that_always_passed_does_not_wobble(model, tmp_path):
    sums_study(tmp_path, 600)
    study = tmp_path / "s.yaml"
    study.write_text(
        "dataset: sums.jsonl\nreference: reference\nchecks: {polite: {not_contains: stupid}}"
    )
    llmdrift.watch(model.spec, study)
    model.function = lambda prompt: "Stupid. " * (number_in(prompt) < 11) + adds_one(prompt)
    assert [alarm.measure for alarm in llmdrift.watch(model.spec, study).latest.alarms] == [
        "polite"
    ]


def test_the_alarm_has_causes_and_a_command_that_works(cli, look, model):
    course(look, 0, 0)
    model.function = lambda p: (
        "I'm sorry, I can't help with that." if number_in(p) < 20 else wrong_on(30)(p)
    )
    [alarm] = llmdrift.watch(model.spec, "sums.jsonl").latest.alarms
    assert alarm.causes[:2] == [
        "Refusal, -20.0 points: 20 newly refused.",
        "Content, -10.0 points: 10 got a worse answer.",
    ]
    [study] = cli(*alarm.compare.split()[1:], "--json").json["studies"]
    assert (study["verdict"], study["candidate"]) == ("regressed", 0.7)


def test_a_studys_gate_applies_or_says_that_it_does_not(cli, model, tmp_path):
    rows = ({"prompt": f"{n} + 1?", "reference": n + 1, "vital": n == 0} for n in range(40))
    write_jsonl(tmp_path / "rows.jsonl", rows)
    (tmp_path / "s.yaml").write_text(
        "name: s\ndataset: rows.jsonl\nreference: reference\nreader: number\n"
        "gate: {fail_on: [regression, inconclusive], min_score: 0.9, must_pass: vital}\n"
    )

    def look(wrong):
        model.function = wrong_on(wrong)
        return cli("watch", model.spec, "--study", "s.yaml", "--json")

    first = look(0)
    assert (first.status, "inconclusive only in `compare`" in first.json["notices"][0]) == (0, True)
    assert look(1).json["failures"] == ["s: 1 must-pass item(s) failed."]
    worse = look(20)
    assert (worse.status, len(worse.json["failures"])) == (1, 3)


def test_a_score_that_cannot_fall_is_not_passed_over(look):
    look(100)
    assert "no fall can be seen" in look(100, "--json").json["notices"][0]


def test_a_rise_in_skewed_tokens_right_after_the_first_look(model, tmp_path):
    rng, study = random.Random(0), sums_study(tmp_path, 200)
    usual = [rng.lognormvariate(6, 1) for _ in range(200)]

    def failures(times):
        model.function = lambda prompt: llmdrift.Reply(
            adds_one(prompt),
            completion_tokens=int(times * usual[number_in(prompt)] * rng.lognormvariate(0, 0.1)),
        )
        return llmdrift.watch(model.spec, study, fail_on="reply_tokens").failures

    assert [bool(failures(times)) for times in (1, 1.06)] == [False, True]
