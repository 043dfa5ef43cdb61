"""`runs delete` takes text off the disk, and nothing that another run needs."""

import sqlite3
from contextlib import closing

import pytest

from llmdrift.files import exclusively
from llmdrift.records import Reply
from llmdrift.store import RunRecord, database, open_store
from llmdrift.studies import Study, StudySpec
from support.functions import as_model


def add_run(store, label, prompts, reply):
    rows = [{"id": str(at), "prompt": prompt} for at, prompt in enumerate(prompts)]
    study = Study.from_rows(StudySpec(name="s", dataset="s.csv"), rows)
    replies = [((item.id, "", 0), Reply(reply, sent=item.row)) for item in study.items]
    store.add_run(record := RunRecord("py:m:f", label=label), [(study, None, replies)])
    return record.id, study.items


def on_disk(home):
    return b"".join(path.read_bytes() for path in home.rglob("*") if path.is_file())


def test_no_byte_of_a_deleted_run_is_left(cli, home):
    with open_store() as store:  # held open, as by a watch, so the write-ahead log stays
        _, items = add_run(store, "private", [f"SECRET-{n} " * 900 for n in range(30)], "SECRET!")
        add_run(store, "other", ["Public?"], "Public.")
        [part] = store.parts(store.find_run("private").id)
        for reply in (Reply(error="SECRET failure " * 900), Reply("SECRET retry")):
            store.save_replies(part, [(("0", "", 1), reply)])
        store.save_judgment("a", Reply("It says SECRET"), [items[0], "SECRET!"])
        store.save_judgment("b", Reply("Asked SECRET"), [items[1], "a reply in no run"])
        assert b"SECRET" in on_disk(home)
        done = cli("runs", "delete", "private", "--json").json
        assert (done["replies"], done["items"], done["judgments"]) == (31, 30, 2)
        assert b"SECRET" not in on_disk(home)
    assert [run["label"] for run in cli("runs", "--json").json["runs"]] == ["other"]
    assert "Public." in cli("show", "other").out


def test_what_another_run_has_too_stays(cli):
    with open_store() as store:
        run, items = add_run(store, "first", ["One?", "Two?"], "Yes")
        add_run(store, "same", ["One?", "Two?"], "Yes")
        _, [unrelated] = add_run(store, "unrelated", ["Three?"], "No")
        store.save_batch_job(run, "s", {"id": "job"})
        store.save_judgment("shared", Reply("Right"), [items[0], "Yes"])
        store.save_judgment("unrelated", Reply("Right"), [unrelated, "No"])
        done = cli("runs", "delete", run)
        assert "2 replies, 0 items and 0 judgments" in done.out and "batch jobs" in done.err
        assert store.study(store.parts(store.find_run("same").id)[0]).items == items
        assert (len(store.judgments(["shared", "unrelated"])), store.batch_jobs(run)) == (2, {})
        cli("runs", "delete", "run:same")
        assert list(store.judgments(["shared", "unrelated"])) == ["unrelated"]


def test_the_same_words_in_reply_to_another_item_do_not_keep_a_judgment(cli):
    with open_store() as store:
        _, [item] = add_run(store, "first", ["One?"], "Yes")
        add_run(store, "same item", ["One?"], "No")
        add_run(store, "same words", ["Two?"], "Yes")
        store.save_judgment("key", Reply("It said yes"), [item, "Yes"])
        cli("runs", "delete", "first")
        assert store.judgments(["key"]) == {}


@pytest.mark.parametrize(
    ("names", "status", "cause"),
    [
        (["once", "twise"], 2, "Did you mean 'twice'"),
        (["once", "twice"], 2, "2 runs have the label 'twice'"),
        (["once", "busy"], 3, "Another command is filling"),
    ],
)
def test_either_all_are_deleted_or_none(cli, names, status, cause):
    with open_store() as store:
        *_, (busy, _) = (add_run(store, n, ["?"], "!") for n in ("once", "twice", "twice", "busy"))
        with exclusively(busy, ""):
            done = cli("runs", "delete", *names)
        assert (done.status, cause in done.err, len(store.runs())) == (status, True, 4), done.err


def test_text_that_a_reader_holds_goes_when_it_has_finished(cli, home, monkeypatch):
    monkeypatch.setattr(database, "_WAIT_FOR_READER_SECONDS", 0)
    with open_store() as store:
        add_run(store, "private", ["SECRET?"], "SECRET!")
    with closing(sqlite3.connect(home / "store.sqlite")) as reader:
        reader.execute("BEGIN").execute("SELECT * FROM replies").fetchall()
        done = cli("runs", "delete", "private")
        assert (done.status, "when that has ended" in done.err) == (0, True)
    assert b"SECRET" not in on_disk(home)


def test_a_judged_comparison_leaves_nothing_behind(cli, home, tmp_path):
    (tmp_path / "s.csv").write_text("prompt,reference\nSECRET question?,SECRET answer\n")
    sides = as_model(lambda prompt: "SECRET old"), as_model(lambda prompt: "SECRET new")
    judge = as_model(lambda prompt: "About the SECRET. Verdict: CORRECT")
    cli("compare", *sides, "--study", tmp_path / "s.csv", "--reader", "judge", "--judge", judge)
    assert b"About the SECRET" in on_disk(home)
    cli("runs", "delete", *(run["run"] for run in cli("runs", "--json").json["runs"]))
    assert b"SECRET" not in on_disk(home)
