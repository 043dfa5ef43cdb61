import copy
import json
import pickle

from llmdrift.notes import Note, Quote, as_note, joined

NOTE = Note("lost", "{count:,} lost: {ids}", count=1200, ids=Quote("{a}, b", "id"))


def test_a_note_is_its_sentence():
    assert NOTE == "1,200 lost: {a}, b"
    assert json.loads(json.dumps([NOTE])) == [NOTE]


def test_only_quotes_of_the_named_sources_are_hidden():
    assert NOTE.without({"content", "setup"}) == NOTE
    assert NOTE.without({"id"}) == "1,200 lost: [hidden]"


def test_quotes_are_hidden_inside_other_notes():
    outer = joined("both", [Note("side", "Baseline: {note}", note=NOTE), Quote("x", stand_in="-")])
    assert outer.without({"id", "content"}) == "Baseline: 1,200 lost: [hidden] -"


def test_a_plain_string_is_hidden_whole():
    assert as_note("The reply was {secret}") == "The reply was {secret}"
    assert "secret" not in as_note("The reply was {secret}").without({"content"})


def test_a_copy_keeps_the_marks():
    for copied in (copy.deepcopy(NOTE), pickle.loads(pickle.dumps(NOTE))):
        assert (copied.code, copied.without({"id"})) == ("lost", "1,200 lost: [hidden]")
