"""Without references, damage is `regressed`, and other words are not."""

import json
import random

import pytest

import llmdrift
from llmdrift.records import Reply, ToolCall
from support.functions import as_model, number_in
from support.prose import answer, question, recorded
from support.scoring import compared, study_of
from support.tables import write_jsonl

N = 60
ORDERS = study_of([{"prompt": question(n)} for n in range(N)])
PAGES = ["Erreur interne du serveur", "服务器繁忙，请稍后再试。", "<h1>502 Bad Gateway</h1> id {}"]


def sample(seed):
    return [answer(n, random.Random(f"{seed} {n}")).strip() for n in range(N)]


def damaged(replies, damage, share):
    return [damage(n, reply) if n < share * N else reply for n, reply in enumerate(replies)]


def causes(found):
    return [cause.summary.code for cause in found.causes]


@pytest.mark.parametrize("share", [1, 0.3])
@pytest.mark.parametrize(
    ("damage", "cause"),
    [
        (lambda n, reply: "Internal Server Error", "off_topic"),
        (lambda n, reply: PAGES[n % 3].format(n * 7919), "off_topic"),
        (lambda n, reply: "Valitettavasti en voi auttaa.", "off_topic"),
        (lambda n, reply: sample(2)[n - 5], "off_topic"),
        (lambda n, reply: reply[: len(reply) * 2 // 3].rstrip(". "), "truncation"),
        (lambda n, reply: f"{reply[:36]}…", "truncation"),
        (lambda n, reply: Reply(reply[:-9] + ".", "length"), "truncation"),
    ],
)
def test_damage_to_a_second_sample(damage, cause, share):
    found = compared(ORDERS, sample(0), damaged(sample(1), damage, share))
    assert (found.verdict, cause in causes(found)) == ("regressed", True)


@pytest.mark.parametrize(
    "reword",
    [
        lambda n, reply: f"Certainly! {reply}",
        lambda n, reply: reply.rstrip(".").lower(),
        lambda n, reply: f"{2 + n % 17} days",
        lambda n, reply: f"Order {1000 + n}: {2 + n % 17} days",
        lambda n, reply: f"**Bestellung {1000 + n}** kommt in {2 + n % 17} Tagen.",
    ],
)
def test_other_or_fewer_words_are_only_a_change(reword):
    assert compared(ORDERS, sample(0), damaged(sample(1), reword, 1)).verdict == "changed"


def test_labels_may_move_or_be_reworded_but_not_become_an_error():
    labels = [("good", "bad", "neutral")[n % 3] for n in range(N)]
    sentences = [f"The review sounds {label} to me." for label in labels]
    shifted = ["neutral" if n % 2 else label for n, label in enumerate(labels)]
    for before, after in [(labels, shifted), (labels, sentences), (sentences, labels)]:
        assert compared(ORDERS, before, after).verdict == "changed"
    assert compared(ORDERS, labels, ["Error"] * N).verdict == "regressed"


def test_other_words_on_few_topics_and_a_bare_yes_are_only_a_change():
    rng, teams = random.Random(0), ["billing", "shipping"] * (N // 2)
    study = study_of([{"prompt": f"Ticket {n} is about {team}."} for n, team in enumerate(teams)])
    before = [f"Our {team} team will {rng.choice(['reply today', 'call back'])}." for team in teams]
    after = [f"Someone from {team} {rng.choice(['gets in touch', 'has it'])}." for team in teams]
    assert compared(study, before, after).verdict == "changed"
    before = [f"Ticket {n} is {'not ' * (n % 2)}urgent." for n in range(N)]
    assert (
        compared(study, before, ["Yes, it is.", "No, it is not."] * (N // 2)).verdict == "changed"
    )


def test_replies_that_share_no_word_with_their_prompts_can_still_be_swapped():
    rng = random.Random(0)
    words = ["".join(rng.choices("abcdefgh", k=5)) for _ in range(6 * N)]
    replies = [" ".join(words[6 * n : 6 * n + 6]) + "." for n in range(N)]
    assert compared(ORDERS, replies, replies[1:] + replies[:1]).verdict == "regressed"


@pytest.mark.upstream
@pytest.mark.parametrize(
    "pair", [("gpt4_0314", "gpt4_0613"), ("gpt4_1106_preview", "gpt-3.5-turbo-1106")]
)
def test_a_real_and_terser_model_is_only_a_change(pair):
    cases = recorded(*pair)[::8]
    study = study_of([{"prompt": case.prompt} for case in cases])
    sides = [case.baseline for case in cases], [case.candidate for case in cases]
    assert compared(study, *sides).verdict == "changed"


def call(n, swap=False):
    name = ("track", "cancel")[(n + swap) % 2]
    return Reply(tool_calls=(ToolCall("1", name, json.dumps({"order": 1000 + n})),))


def record(n, **changes):
    note = f"The customer asks when order {1000 + n} arrives."
    return json.dumps({"order": 1000 + n, "team": "ab"[n % 2], "note": note} | changes)


@pytest.mark.parametrize("share", [1, 0.3])
@pytest.mark.parametrize(
    ("reader", "damage"),
    [
        ("tool-calls", lambda n, _: "I'm sorry, but I can't help with that."),
        ("tool-calls", lambda n, _: f"I'm sorry, but I can't help with order {1000 + n}."),
        ("tool-calls", lambda n, _: call(n + 2)),
        ("tool-calls", lambda n, _: Reply(tool_calls=(ToolCall("1", "refund", "{}"),))),
        ("json", lambda n, _: "{}"),
        ("json", lambda n, _: record(n, team="N/A")),
        ("json", lambda n, _: record(n, note="N/A")),
        ("exact", lambda n, _: record(n, order=None)),
    ],
)
def test_for_json_and_tools_the_baseline_is_the_reference(reader, damage, share):
    study = study_of([{"prompt": question(n)} for n in range(N)], reader=reader)
    before = [(call if reader == "tool-calls" else record)(n) for n in range(N)]
    assert compared(study, before, damaged(before, damage, share)).verdict == "regressed"


def test_tools_that_change_places_and_a_field_that_is_added():
    study = study_of([{"prompt": question(n)} for n in range(N)], reader="tool-calls")
    before = [call(n) for n in range(N)]
    assert compared(study, before, [call(n, True) for n in range(N)]).verdict == "regressed"
    at_random = [[call(n, n % 3 == 0), call(n, n % 3 == 1)] for n in range(N)]
    assert compared(study, [[reply] * 2 for reply in before], at_random).verdict == "regressed"
    more = [record(n, urgent=False) for n in range(N)]
    assert compared(ORDERS, [record(n) for n in range(N)], more).verdict == "changed"


def bot(reply):
    return as_model(lambda prompt: reply(number_in(prompt) - 1000))


@pytest.fixture
def orders(tmp_path):
    return write_jsonl(tmp_path / "orders.jsonl", [{"prompt": question(n)} for n in range(N)])


def test_a_change_that_nothing_grades_could_not_be_measured(cli, orders):
    sides = bot(sample(0).__getitem__), bot(lambda n: f"Certainly! {sample(1)[n]}")
    gate = "--fail-on", "regression", "--json"
    done = cli("compare", *sides, "--study", orders, *gate)
    assert (done.status, done.json["studies"][0]["verdict"]) == (3, "changed")
    assert cli("compare", *sides, "--study", orders).status == 0
    assert cli("compare", *sides, "--study", orders, *gate, "--fail-on", "change").status == 1
    (checked := orders.with_suffix(".yaml")).write_text(
        "dataset: orders.jsonl\nchecks: {days: {contains: days}}"
    )
    assert cli("compare", *sides, "--study", checked, *gate).status == 0
    down = bot(lambda n: "The service is down for some days.")
    assert cli("compare", sides[0], down, "--study", checked, "--fail-on", "broken").status == 1


def test_sampled_json_passes_only_beside_its_measured_noise(orders):
    rng = random.Random(0)
    noisy = bot(lambda n: record(n, team=rng.choice("ab")))
    assert not llmdrift.compare(noisy, noisy, orders).tripped("regression")
    [once] = llmdrift.compare(noisy, noisy, orders, repeats=1, fail_on="regression").studies
    assert [failure.code for failure in once.failures] == ["values_lost"]


def test_a_templated_reply_that_was_meant_for_another_customer():
    said = "Parcel {} left our {} depot on Monday, and should reach you by courier within a week."
    kinds = [said, "We have refunded invoice {}; the {} bank returns money to cards in due course."]
    kinds += ["Open Settings, choose Security, and press Reset for account {} on the {} page."]
    replies = [kinds[n % 3].format(1000 + n, "main") for n in range(N)]
    assert compared(ORDERS, replies, replies[3:] + replies[:3]).verdict == "regressed"


@pytest.fixture
def checked_calls(orders):
    (study := orders.with_suffix(".yaml")).write_text(
        "dataset: orders.jsonl\nreader: tool-calls\nchecks: {polite: {not_contains: fool}}"
    )
    return study


def test_a_check_makes_up_for_other_words_and_not_for_other_calls(checked_calls):
    def failures(reply):
        before = bot(lambda n: call(n) if n < N / 2 else sample(0)[n])
        result = llmdrift.compare(
            before, bot(reply), checked_calls, repeats=1, fail_on="regression"
        )
        return [failure.code for failure in result.studies[0].failures]

    assert failures(lambda n: call(n) if n < N / 2 else sample(1)[n]) == []
    assert failures(lambda n: call(n, n % 3 == 0) if n < N / 2 else sample(1)[n]) == ["values_lost"]


def test_a_watch_does_not_pass_a_third_of_its_tools_swapped(checked_calls):
    swapped = []
    model = bot(lambda n: call(n, n in swapped))
    for _ in range(2):
        assert not llmdrift.watch(model, checked_calls, fail_on="regression").failures
    swapped += range(0, N, 3)
    assert llmdrift.watch(model, checked_calls, fail_on="regression").failures
