"""What an earlier llmdrift stored opens whole. The samples in `formats/` are never rewritten."""

import sqlite3
from contextlib import closing
from pathlib import Path

import pytest

import llmdrift
from llmdrift.codec import EXPORT_FORMAT
from llmdrift.comparison.stored import StoredDecision
from llmdrift.options import ScoringOptions
from llmdrift.records import Reply, ToolCall
from llmdrift.store import FORMAT_VERSION, open_store, study_digest
from llmdrift.studies import load_studies
from support.tables import read_jsonl

SAMPLES = Path(__file__).with_name("formats")
REPLIES = [("fr", "Paris", "ok"), ("007", "Cusco \ud800", "ok"), ("de", None, "error")]


@pytest.fixture
def capitals(tmp_path, monkeypatch):
    """The files that the samples were made from."""
    monkeypatch.chdir(tmp_path)
    Path("capitals_model.py").write_text("ask = lambda prompt: 'Paris'")
    Path("capitals.csv").write_text(
        "id,prompt,reference\nfr,Capital of France?,Paris\n007,Capital of Peru?,Lima\n"
    )
    Path("chat.yaml").write_text(
        "dataset: capitals.csv\nreference: reference\nreader: exact\n"
        "prompt: [{role: system, content: Be brief.}, {role: user, content: '{prompt}'}]\n"
        "generation: {temperature: 0.5, max_tokens: 9, extra: {top_p: 0.9}}\n"
    )


def restore(home, name, version):
    with closing(sqlite3.connect(home / f"{name}.sqlite")) as database:
        database.executescript((SAMPLES / f"{name}-{version}.sql").read_text())


def replies_of(cli, run, folder):
    done = cli("show", run, "--json", "--items", folder / "items.jsonl")
    assert done.json["studies"][0]["score"] == 0.5
    return [(row["id"], row["reply"], row["outcome"]) for row in read_jsonl(folder / "items.jsonl")]


@pytest.mark.parametrize("version", range(1, FORMAT_VERSION + 1))
def test_a_store(cli, home, tmp_path, version):
    restore(home, "store", version)
    assert replies_of(cli, "first", tmp_path) == REPLIES


@pytest.mark.parametrize("version", range(1, EXPORT_FORMAT + 1))
def test_an_export_opens_and_is_written_again_byte_for_byte(cli, tmp_path, version):
    sample = SAMPLES / f"export-{version}.jsonl"
    assert replies_of(cli, sample, tmp_path) == REPLIES
    cli("import", sample)
    assert cli("export", "first").out == sample.read_text()


def test_what_format_2_added(home):
    restore(home, "store", 2)
    with open_store() as store:
        run = store.find_run("first").id
        reply = dict(store.replies(store.parts(run)[0]))["fr", "", 0]
        assert reply.tool_calls == (ToolCall("call_1", "look_up", '{"country": "fr"}'),)
        assert reply.reasoning_tokens == 7
        assert store.judgments(["key"])["key"].text == "It is Paris. Verdict: CORRECT"
        assert store.batch_jobs(run) == {"capitals": {"id": "batch_1"}}


def test_what_format_3_added(home):
    restore(home, "store", 3)
    with open_store() as store:
        [record] = store.decisions()
        assert [item.id for item in store.decided_study(record).items] == ["fr", "007", "de"]
    assert (record.name, record.verdict, record.is_current) == ("capitals", "inconclusive", True)
    stored = StoredDecision.from_json(record.decision)
    policy, score = stored.decision.policy, stored.decision.findings[0]
    assert (policy.alpha, policy.margin, policy.gate.fail_on) == (0.01, 0.1, ("inconclusive",))
    assert (score.difference.delta, score.losses.baseline) == (0.5, 1)
    assert [failure.code for failure in stored.decision.failures] == ["inconclusive"]
    assert not any("KeyError" in warning.without({"setup"}) for warning in stored.warnings)


@pytest.mark.parametrize("version", [1, 2])
def test_an_older_store_takes_decisions(cli, home, version):
    restore(home, "store", version)
    assert cli("compare", "run:first", "run:first", "--max-errors", 0.5).status == 0
    with open_store() as store:
        assert len(store.decisions()) == 1


def test_a_verdict_of_format_1_is_still_a_judgment(home):
    restore(home, "store", 1)
    with closing(sqlite3.connect(home / "store.sqlite")) as database, database:
        database.execute("INSERT INTO verdicts VALUES ('key', 'CORRECT')")
    with open_store() as store:
        assert store.judgments(["key", "other"]) == {"key": Reply("CORRECT")}


@pytest.mark.parametrize("version", [1, 2])
def test_a_watch_goes_on_from_its_history(cli, home, capitals, version):
    restore(home, "store", 1)
    restore(home, "watches", version)
    done = cli("watch", "py:capitals_model:ask", "--study", "capitals.csv", "--json")
    assert [look["status"] for look in done.json["history"]] == ["baseline", "steady"]


def test_own_evobench_versions(cli, home):
    restore(home, "evobench", 1)
    listed = cli("evobench", "list", "--json").json["versions"]
    assert [row["version"] for row in listed if row["family"] == "mine"] == ["v1", "v2"]
    cells = llmdrift.detect("mine", lambda texts: [len(text) for text in texts]).cells
    assert [(cell["n"], cell["auroc"]) for cell in cells] == [(2, 1), (2, 0.5)]


def test_detectors_results_and_measurements(home):
    from llmdrift.detectors.store import recall, stored_results

    restore(home, "evobench", 1)
    restore(home, "detectors", 1)
    [result] = stored_results()
    assert [cell["auroc"] for cell in result["cells"]] == [1, 0.5]
    setup = {"what": "tokens", "models": ["hf:tiny@0"], "dtype": "float32", "max_tokens": 8}
    assert recall(setup, ["One two.", "Three."]) == {"One two.": b"\x00\x01"}


@pytest.mark.usefixtures("capitals")
@pytest.mark.parametrize(
    ("study", "digest"),
    [
        ("chat.yaml", "3ebc6bd93069e5fdaf4fe8c4b6494ccb8db26c700fb850b253a72bfb02d6cb1e"),
        ("capitals.csv", "27d8e60dace24e93dd9bb96c022e0c32394518158baed9868ea7dcc4cddb6c35"),
    ],
)
def test_a_study_keeps_its_digest(study, digest):
    [loaded] = load_studies([study], scoring=ScoringOptions(reader="exact"))
    assert study_digest(loaded) == digest


@pytest.mark.usefixtures("capitals")
@pytest.mark.parametrize(
    ("flags", "key"),
    [
        ("--study chat.yaml", "2404798dc6d920bc"),
        ("--study capitals.csv", "9e3e6cd53957effb"),
        ("--study primes-fresh --limit 4", "85883ef3c55e350d"),
        ("--study capitals.csv --system Hi --seed 3 --label x", "3599191708d94e29"),
    ],
)
def test_a_released_watch_is_found_again_by_its_key(cli, home, flags, key):
    assert cli("watch", "py:capitals_model:ask", *flags.split()).status == 0
    with closing(sqlite3.connect(home / "watches.sqlite")) as database:
        assert database.execute("SELECT watch FROM looks").fetchall() == [(key,)]
