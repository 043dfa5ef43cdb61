"""A history outlasts edited prompts, another reader, deleted runs and an upgrade."""

import json
import sqlite3
from contextlib import closing

import pytest

import llmdrift
from llmdrift.store import Store
from support.functions import Counted, adds_one, number_in
from support.tables import sums_study, write_jsonl


def sums(numbers, **changes):
    rows = ({"prompt": f"What is {n} + 1?", "reference": n + 1} for n in numbers)
    return [{"id": at, **row, **changes.get(f"at{at}", {})} for at, row in enumerate(rows)]


def as_format_1(home):
    """Leaves what the first format kept."""
    released = ("run", "created", "status", "studies", "served", "alarms", "notices")
    with closing(sqlite3.connect(home / "watches.sqlite")) as db, db:
        for run, text in db.execute("SELECT run, look FROM looks").fetchall():
            look = {key: json.loads(text)[key] for key in released}
            look["status"] = look["status"].replace("unresolved", "steady")
            look["alarms"] = [dict(list(alarm.items())[:8]) for alarm in look["alarms"]]
            db.execute("UPDATE looks SET look = ? WHERE run = ?", (json.dumps(look), run))
        for table in ("watches", "scores", "sketches"):
            db.execute(f"DROP TABLE {table}")
        db.execute("PRAGMA user_version = 1")


@pytest.fixture
def model():
    return Counted()


@pytest.fixture
def look(model, tmp_path):
    def taken(rows, **options):
        return llmdrift.watch(model.spec, write_jsonl(tmp_path / "p.jsonl", rows), **options)

    return taken


@pytest.mark.parametrize("upgraded", [False, True])
def test_edited_prompts_carry_on_with_the_shared_items(look, model, home, upgraded):
    look(sums(range(30)))
    if upgraded:
        as_format_1(home)
    edited = sums([99, *range(30)], at5={"prompt": "And 4 + 1?"})  # every id moves
    timeline = look(edited)
    assert (len(timeline.looks), timeline.latest.status) == (2, "steady")
    [notice] = timeline.latest.notices
    assert "1 item edited, 1 item added" in notice
    assert "29 shared items" in notice
    assert look(edited).latest.notices == []
    model.function = lambda _: "-1"
    assert look(sums(range(20))).latest.status == "alarm"


def test_hard_new_items_are_no_changed_model(look, model):
    model.function = lambda prompt: adds_one(prompt) if number_in(prompt) < 30 else "-1"
    statuses = [look(sums(range(n))).latest.status for n in (30, 30, 60, 60)]
    assert statuses == ["baseline", "steady", "steady", "steady"]


EDITS = [{"system": "Be brief."}, {"temperature": 1}, {"template": "Q: {prompt}"}]


@pytest.mark.parametrize("edit", EDITS)
def test_a_new_history_is_never_begun_in_silence(look, edit):
    look(sums(range(30)))
    look(sums(range(30)))
    timeline = look(sums(range(30)), **edit)
    assert (len(timeline.looks), timeline.latest.events) == (1, ["history"])


@pytest.mark.parametrize("upgraded", [False, True])
@pytest.mark.parametrize("edit", EDITS)
def test_no_edit_clears_a_standing_alarm(look, model, home, edit, upgraded):
    look(sums(range(30)))
    model.function = lambda _: "-1"
    look(sums(range(30)))
    if upgraded:
        as_format_1(home)
    for taken in (3, 4):
        timeline = look(sums(range(30)), fail_on="regression", **edit)
        assert (len(timeline.looks), timeline.failures) == (taken, ["p: accuracy regressed."])
    assert look(sums(range(30)), label="apart", **edit).latest.status == "baseline"


def test_a_system_prompt_that_mends_the_model_is_a_recovery(look, model):
    look(sums(range(30)))
    model.function = lambda _: "-1"
    look(sums(range(30)))
    model.function = adds_one
    assert look(sums(range(30)), system="Add one.").latest.events == ["history", "recovered"]


def test_leaving_a_study_out_keeps_its_alarm(model, tmp_path):
    studies = [sums_study(tmp_path, name=name) for name in "ab"]
    llmdrift.watch(model.spec, studies)
    model.function = lambda _: "-1"
    llmdrift.watch(model.spec, studies)
    for named in (studies[:1], studies):
        failures = llmdrift.watch(model.spec, named, fail_on="regression").failures
        assert len(failures) == len(named)


def test_a_look_reads_no_old_reply(look, monkeypatch):
    read, replies = [], Store.replies
    monkeypatch.setattr(Store, "replies", lambda *a: read.append(a[1].id) or replies(*a))
    for number in range(1, 5):
        read.clear()
        look(sums(range(30)))
        assert set(read) == {number}


def test_another_reader_or_reference_is_no_changed_model(look, model):
    model.function = lambda prompt: f"It is {adds_one(prompt)}."
    rows = sums(range(30))
    assert look(rows, reader="exact").latest.studies[0]["score"] == 0
    first, read = look(rows).looks
    assert first.studies[0]["score"] == 1
    assert (read.status, read.studies[0]["score"], read.events) == ("steady", 1, ["scoring"])
    corrected = look([{**row, "reference": -row["reference"]} for row in rows]).latest
    assert (corrected.status, corrected.studies[0]["score"]) == ("steady", 0)


def test_a_kinder_reader_does_not_hide_a_worse_model(look, model):
    model.function = lambda prompt: f"It is {adds_one(prompt)}."
    look(sums(range(30)), reader="exact")
    model.function = lambda _: "-1"
    assert look(sums(range(30))).latest.alarms[0].verdict == "regressed"


def test_a_metric_that_changed_unseen_is_no_changed_model(look):
    strict = []

    def metric(reply):
        return not strict

    assert [look(sums(range(30)), metric=metric).latest.status for _ in range(2)][1] == "steady"
    strict.append(True)
    latest = look(sums(range(30)), metric=metric).latest
    assert (latest.status, latest.events[0]) == ("steady", "scoring")


def test_it_carries_on_when_its_runs_are_deleted(cli, look, model):
    runs = [look(sums(range(30))).latest.run for _ in range(2)]
    assert cli("runs", "delete", *runs).status == 0
    model.function = lambda _: "-1"
    [alarm] = look(sums(range(30))).latest.alarms
    assert (alarm.before, alarm.after, alarm.compare) == (1, 0, None)


def test_deleted_runs_that_another_reader_scored_are_left_out(cli, look, model):
    model.function = lambda prompt: f"It is {adds_one(prompt)}."
    cli("runs", "delete", look(sums(range(30)), reader="exact").latest.run)
    latest = look(sums(range(30))).latest
    assert (latest.status, latest.events) == ("baseline", ["scoring", "history"])
    assert look(sums(range(30))).latest.notices == []


def test_deleting_leaves_no_text(cli, look, model, home):
    def fails(prompt):
        raise ValueError(prompt)

    rows = [{"id": f"MARK{n}", "prompt": f"MARK {n}", "vital": 1} for n in range(30)]
    for function in (str, str, lambda _: "Sure, MARKED " * 9, fails):
        model.function = function
        timeline = look(rows, must_pass="vital")
    assert [each.status for each in timeline.looks] == ["baseline", "steady", "alarm", "invalid"]
    assert b"MARK" not in (home / "watches.sqlite").read_bytes()
    as_format_1(home)
    with closing(sqlite3.connect(home / "watches.sqlite")) as db, db:
        db.execute("UPDATE looks SET look = replace(look, '(ValueError)', ?)", ["MARK 0 " * 900])
    assert cli("runs", "delete", *(each.run for each in timeline.looks)).status == 0
    assert not any(b"MARK" in path.read_bytes() for path in home.rglob("*") if path.is_file())


def test_an_alarm_of_the_first_format_still_stands(look, model, home):
    for function in (adds_one, adds_one, lambda _: "-1", lambda _: "-1"):
        model.function = function
        look(sums(range(30)))
    as_format_1(home)
    timeline = look(sums(range(30)), fail_on="regression")
    assert (len(timeline.looks), timeline.failures) == (5, ["p: accuracy regressed."])
    before, after = timeline.looks[1:3]
    assert after.alarms[0].compare == f"llmdrift compare run:{before.run} run:{after.run}"
    model.function = adds_one
    assert look(sums(range(30))).latest.events == ["recovered"]


def test_a_watch_that_was_named_after_a_credential_is_found(cli, model, home, tmp_path):
    from llmdrift.monitor.identity import watch_keys
    from llmdrift.options import ModelOptions, ScoringOptions, StudyOptions
    from llmdrift.runs.requests import effective_settings
    from llmdrift.studies import load_studies

    path, extra = sums_study(tmp_path, 4), {"api_key": "made-up-0123456789"}
    llmdrift.watch(model.spec, path, extra=extra)
    as_format_1(home)
    [study] = load_studies([str(path)], StudyOptions(), ScoringOptions())
    settings = effective_settings(study, ModelOptions()) | {"extra": extra}
    with closing(sqlite3.connect(home / "watches.sqlite")) as db, db:
        db.execute("UPDATE looks SET watch = ?", watch_keys(model.spec, None, [(study, settings)]))
    assert len(llmdrift.watch(model.spec, path, extra=extra).looks) == 2


def test_tools_that_the_first_format_never_sent_are_no_changed_model(server, home, tmp_path):
    tools = [{"type": "function", "function": {"name": "add", "parameters": {"type": "object"}}}]
    study = write_jsonl(tmp_path / "p.jsonl", ({**row, "tools": tools} for row in sums(range(30))))
    llmdrift.watch(server.spec(), study, reader="number")
    as_format_1(home)
    server.respond = lambda _: "-1"
    timeline = llmdrift.watch(server.spec(), study, reader="number")
    assert [each.status for each in timeline.looks] == ["baseline", "baseline"]
    assert timeline.latest.events[0] == "history"
