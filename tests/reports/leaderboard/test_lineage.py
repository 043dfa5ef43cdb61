"""Which version comes before which, and what the leaderboard's tags then say."""

import datetime
import itertools
import random

import pytest

import llmdrift
from llmdrift.errors import UsageError
from llmdrift.reports.leaderboard.lineage import lineage_of
from llmdrift.store import open_store
from support.samples import quiz, right_on, store_run
from support.sites import Shown

OLD, NEW = "openai:m-2024-05-13", "openai:m-2024-11-20"
ROWS = [{"prompt": f"Is {i} a number?", "reference": "yes"} for i in range(40)]


def agrees(prompt):
    return "Yes"


def disagrees(prompt):
    return "No"


@pytest.mark.parametrize(
    ("older", "newer"),
    [
        ("openai:gpt-4o-2024-05-13", "responses:gpt-4o-2024-11-20@http://host:8000/v1"),
        ("anthropic:claude-3-5-sonnet-20240620", "anthropic:claude-3-5-sonnet-20241022"),
        ("openai:sonnet-20240620-v1:0", "openai:sonnet-20241022-v2:0"),
        ("openai:claude-sonnet@20240620", "openai:claude-sonnet@20241022"),
        ("file:june/replies-2024-06-01.csv", "file:july/replies-2024-07-01.csv"),
        ("file:2023_12_31_bot.jsonl", "file:2024_01_01_bot.jsonl"),
        ("file:2024-03.csv", "file:2024-06.csv"),
        ("file:bot_v2.csv", "file:bot_v10.csv"),
        ("py:models:bot_20240101", "py:models:bot_20240601"),
        ("openai:gpt-4-1106-preview", "openai:gpt-4-0125-preview"),
        ("recorded:gpt4_0613", "openai:gpt-4-1106-preview"),
        ("openai:command-r-03-2024", "openai:command-r-08-2024"),
        ("openai:mistral-large-2411", "openai:mistral-large-2502"),
        ("gemini:gemini-1.5-pro-001", "gemini:gemini-1.5-pro-002"),
        ("hf:org/m-7B-v0.2", "hf:org/m-7B-v0.10"),
        ("hf:org/m@step512", "hf:org/m@step1000"),
        ("hf:/runs/a/checkpoint-1210", "hf:/runs/a/checkpoint-2405"),
        ("hf:/runs/a/checkpoint-2405", "hf:/runs/a/checkpoint-10000"),
    ],
)
def test_a_name_tells_the_order(older, newer):
    assert lineage_of(older).precedes(lineage_of(newer))
    assert not lineage_of(newer).precedes(lineage_of(older))


@pytest.mark.parametrize(
    ("one", "other"),
    [
        ("openai:gpt-4o-2024-05-13", "openai:gpt-4o-mini-2024-07-18"),
        ("hf:org/m-1b", "hf:org/m-7b"),
        ("hf:/runs/a/checkpoint-500", "hf:/runs/b/checkpoint-1000"),
        ("openai:m-1106", "openai:m-0125"),
        ("hf:org/m@main", "hf:org/m@dev"),
        ("openai:m-2023-02-29", "openai:m-2024-02-29"),
    ],
)
def test_no_order_is_made_up(one, other):
    assert not lineage_of(one).precedes(lineage_of(other))
    assert not lineage_of(other).precedes(lineage_of(one))


def test_a_second_run_keeps_the_change_from_the_version_before():
    for spec, right in ((OLD, 38), (NEW, 12), (NEW, 12)):
        store_run(spec, quiz(), right_on(right))
    shown = Shown()
    assert shown.tags(NEW)[0] == "-65.0 regressed"
    assert [link.match.relation for link in shown.cell(NEW).links] == ["version", "rerun"]
    assert [dot.value for dot in shown.charts[0].dots] == [0.95, 0.3]


def test_comparing_new_with_old_does_not_tag_the_old_one():
    store_run(NEW, quiz(), right_on(12), id="x", partner="y", options={"side": "baseline"})
    store_run(OLD, quiz(), right_on(38), id="y", partner="x", options={"side": "candidate"})
    shown = Shown()
    assert (shown.tags(OLD), shown.tags(NEW)) == ([], ["-65.0 regressed"])


def test_where_no_order_is_known_a_comparison_keeps_its_sides():
    old, new = "hf:org/m@main", "hf:org/m@tuned"
    store_run(new, quiz(), "No")
    store_run(old, quiz(), "Yes", id="x", partner="y", options={"side": "baseline"})
    store_run(new, quiz(), "No", id="y", partner="x", options={"side": "candidate"})
    shown = Shown()
    assert (shown.tags(old), shown.tags(new)[0]) == ([], "-100.0 regressed")
    assert "version before" not in shown.cell(new).links[0].against


def test_dated_files_fall_whichever_was_stored_first():
    store_run("file:bot-2024-06-01.csv", quiz(), right_on(20), None)
    store_run("file:bot-2024-01-01.csv", quiz(), "Yes", None)
    assert Shown().tags("file:bot-2024-06-01.csv") == ["-50.0 regressed"]


def test_a_second_server_keeps_a_version_on_its_timeline():
    store_run(f"{NEW}@http://a/v1", quiz(name="other"), "Yes")
    store_run(f"{NEW}@http://b/v1", quiz(), right_on(12))
    store_run(f"{OLD}@http://a/v1", quiz(), right_on(38))
    shown = Shown()
    assert shown.tags(f"{NEW} (2)") == ["-65.0 regressed"]
    assert [label for _, label in shown.charts[0].labels] == ["2024-05-13", "2024-11-20"]


def test_the_order_and_number_of_runs_never_change_a_tag():
    days, rng = ["2023-12-31", "2024-01-02", "2024-10-01"], random.Random(0)
    for trial in range(5):
        runs = [0, 1, 2, *rng.choices(range(3), k=2)]
        for at in rng.sample(runs, len(runs)):
            study = quiz(20, f"quiz{trial}")
            store_run(f"openai:m{trial}-{days[at]}", study, right_on((20, 5, 15)[at]))
    shown = Shown()
    for trial, (day, change) in itertools.product(range(5), [(1, "-75.0"), (2, "+50.0")]):
        assert shown.tags(f"openai:m{trial}-{days[day]}")[0].startswith(change)


def test_family_and_released_order_any_names():
    llmdrift.compare(disagrees, agrees, ROWS, family="bot", released=["2024-06-01", "2024-01-01"])
    llmdrift.run(disagrees, ROWS)
    shown = Shown()
    [new] = {result.model for result in shown.results if result.figures.score.value == 0}
    assert shown.tags(new)[0] == "-100.0 regressed"
    assert shown.charts[0].series == ["bot"]


def test_one_name_with_two_dates_is_two_versions():
    store_run("openai:prod", quiz(), "No", options={"released": "2024-06-01"})
    store_run("openai:prod", quiz(), "Yes", options={"released": "2024-01-01"})
    assert Shown().tags("openai:prod (2024-06-01)") == ["-100.0 regressed"]


def test_a_stored_run_is_given_its_lineage_later_but_not_by_a_dry_run(cli):
    run = llmdrift.run(agrees, ROWS, released=datetime.date(2024, 1, 1))

    def stored(*flags):
        assert cli("run", f"run:{run.id}", *flags).status == 0
        with open_store() as store:
            return [store.find_run(run.id).options.get(tag) for tag in ("family", "released")]

    assert stored("--family", "bot", "--dry-run") == [None, "2024-01-01"]
    assert stored("--family", "bot", "--released", "2024-02-02") == ["bot", "2024-02-02"]


@pytest.mark.parametrize(
    ("given", "message"),
    [
        ({"released": "June"}, "a date such as"),
        ({"released": "2024-06-01"}, "once for each model"),
        ({"family": " "}, "needs a name"),
    ],
)
def test_a_bad_lineage_is_refused(given, message):
    with pytest.raises(UsageError, match=message):
        llmdrift.compare(agrees, disagrees, ROWS, **given)
