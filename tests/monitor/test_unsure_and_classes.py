"""Here a reply that ends in `?` is an unsure one."""

import pytest

from llmdrift.records import Reading
from support.tables import write_jsonl

LABELS = ["fraud"] * 16 + ["billing", "routine"] * 92


def read(reply):
    return Reading(reply.rstrip("?"), unsure=reply.endswith("?"))


@pytest.fixture
def look(cli, tmp_path):
    rows = [{"id": n, "prompt": f"Note {n}", "reference": r} for n, r in enumerate(LABELS)]
    study = write_jsonl(tmp_path / "notes.jsonl", rows)

    def looking(replies, *flags):
        write_jsonl(tmp_path / "r.jsonl", ({"id": n, "reply": r} for n, r in enumerate(replies)))
        return cli("watch", "file:r.jsonl", "--study", study, "--fail-on", "regression", *flags)

    return looking


def test_unsure_replies_that_lean_make_a_look_invalid_until_accepted(look):
    flags, wordy = ("--reader", f"py:{__name__}:read", "--json"), ["x?"] * 60 + LABELS[60:]
    assert look(LABELS, *flags).json["status"] == "baseline"
    done = look(wordy, *flags)
    assert (done.json["status"], done.json["events"], done.json["alarms"]) == (
        "invalid",
        ["unsure"],
        [],
    )
    assert done.status
    look(wordy, *flags, "--accept")
    assert [look(wordy, *flags).json["status"] for _ in range(2)] == ["steady"] * 2
    [alarm] = look([*wordy[:150], *"x" * 50], *flags).json["alarms"]
    assert alarm["verdict"] == "regressed"


def test_a_few_unsure_replies_never_add_up_to_an_alarm(look):
    flags = "--reader", f"py:{__name__}:read", "--json", "--margin", "0.04"
    replies = [LABELS] * 6 + [["x?"] * 7 + LABELS[7:]] * 6
    assert {look(given, *flags).json["status"] for given in replies} == {"baseline", "steady"}


def test_macro_f1_alarms_only_where_accuracy_does_not(look):
    old = [*LABELS[:16], *["routine", "billing"] * 8, *LABELS[32:]]
    for _ in range(3):
        look(old)
    lost = [look(["routine"] * 16 + LABELS[16:], "--json") for _ in range(2)]
    assert [a["measure"] for done in lost for a in done.json["alarms"]] == ["macro_f1"]
    assert lost[-1].status == 1
    look(old, "--accept")
    assert [a["measure"] for a in look(["billing"] * 200, "--json").json["alarms"]] == ["accuracy"]
