import json
import pickle
from dataclasses import replace

from hypothesis import given
from hypothesis import strategies as st

from llmdrift.codec import decode_reply, encode_reply
from llmdrift.records import Reply, ToolCall
from llmdrift.store import Database, RunRecord, open_store
from llmdrift.studies import Study, StudySpec
from llmdrift.tables import offload

any_text = st.text(st.characters(exclude_categories=()), max_size=20)
replies = st.builds(
    Reply,
    text=any_text,
    finish_reason=st.none() | any_text,
    error=st.none() | any_text,
    model=st.none() | any_text,
    completion_tokens=st.none() | st.integers(0, 10**9),
    reasoning_tokens=st.none() | st.integers(0, 10**9),
    tool_calls=st.lists(st.builds(ToolCall, st.text(), st.text(), st.text()), max_size=2).map(
        tuple
    ),
    seconds=st.none() | st.floats(0, 1e6),
    sent=st.none() | st.fixed_dictionaries({"prompt": st.text(max_size=20)}),
)
SLOT = ("a", "", 0)


def new_part(store, rows=({"id": "a", "prompt": "?"},)):
    record, study = RunRecord("py:m:f"), Study.from_rows(StudySpec(name="s", dataset="s.csv"), rows)
    store.add_run(record, [(study, None, ())])
    return store.parts(record.id)[0]


@given(st.dictionaries(st.tuples(any_text, any_text, st.integers(0, 3)), replies, max_size=5))
def test_any_reply_comes_back_as_it_went_in(saved):
    with open_store() as store:
        part = new_part(store)
        store.save_replies(part, saved.items())
    with open_store() as store:
        assert dict(store.replies(part, with_sent=True)) == saved


@given(
    st.lists(
        st.text(max_size=9) | st.sampled_from(["007", "\0", "\ud800"]), min_size=1, unique=True
    )
)
def test_items_come_back_in_order_and_as_text(ids):
    rows = [{"id": key, "prompt": key} for key in ids]
    with open_store() as store:
        assert [item.row for item in store.study(new_part(store, rows)).items] == rows


def test_a_failure_gives_way_but_a_reply_does_not():
    with open_store() as store:
        part = new_part(store)
        for reply in (Reply(error="outage"), Reply("first"), Reply("second"), Reply(error="late")):
            store.save_replies(part, [(SLOT, reply)])
        assert dict(store.replies(part)) == {SLOT: Reply("first")}


def test_an_older_file_is_migrated_in_place(tmp_path):
    first = ["CREATE TABLE t (a)", "INSERT INTO t VALUES (1)"]
    Database(tmp_path / "db", [first]).connection.close()
    newer = Database(tmp_path / "db", [first, ["ALTER TABLE t ADD b DEFAULT 2"]]).connection
    assert newer.execute("SELECT * FROM t").fetchall() == [(1, 2)]
    assert newer.execute("PRAGMA user_version").fetchone() == (2,)


def test_a_damaged_store_is_named_and_left_alone(cli, home):
    (home / "store.sqlite").write_bytes(b"not a database" * 100)
    done = cli("runs")
    assert (done.status, "damaged" in done.err) == (3, True)
    assert (home / "store.sqlite").read_bytes() == b"not a database" * 100


@given(replies)
def test_the_codec_keeps_any_reply_through_json(reply):
    assert decode_reply(json.loads(json.dumps(encode_reply(reply)))) == reply


@given(replies)
def test_an_offloaded_reply_equals_its_original_and_can_be_copied(monkeypatch, reply):
    monkeypatch.setattr(offload, "CHARACTERS_IN_MEMORY", 0)
    reply = replace(reply, text=reply.text + "long enough to be moved")
    moved = offload.Offloader()(reply)
    assert type(moved) is offload.OffloadedReply
    assert moved == reply == replace(moved) == pickle.loads(pickle.dumps(moved))
