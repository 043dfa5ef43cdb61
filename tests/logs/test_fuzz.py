"""Whatever is done to a file, it is read or refused with a message. FUZZ_ROUNDS goes deeper."""

import json
import os
import random
from contextlib import suppress
from pathlib import Path

import pytest

from llmdrift.errors import LlmdriftError
from llmdrift.logs import export_run, import_logs
from llmdrift.runs import score_stored
from llmdrift.store import open_store
from llmdrift.studies import load_studies
from llmdrift.tables import write_rows

ROUNDS = int(os.environ.get("FUZZ_ROUNDS", "40"))
SAMPLES = Path(__file__).parent / "samples"
ROWS = [
    {"id": n, "prompt": f'Say "é", {n}', "reference": "yes", "reply": "Yes\nno"} for n in (1, 2)
]
YAML = (
    "dataset: t.csv\nprompt: [{role: user, content: &a 'Q: {prompt}'}]\ndescription: *a\n"
    "slices: [reference]\nreader: {name: yes-no}\ngeneration:\n  extra: {stop: [a, 1]}\n"
)
SPLINTERS = [b"\0", b'"', b"\n", b"\r", b",", b"\t", b"{", b"[", b"}", b": ", b"\xff", b"\\ud800"]
VALUES = [None, True, -1, 2**70, 1e308, float("nan"), "", "\ud800", "py:x:y", [], [[]], [{}], {}]


def with_other_bytes(data, chance):
    for _ in range(chance.randint(1, 3)):
        at = chance.randrange(len(data) + 1)
        data = data[:at] + chance.choice([b"", *SPLINTERS]) + data[at + chance.choice([0, 1, 9]) :]
    return data[: chance.randrange(len(data))] if chance.random() < 0.1 else data


def places(value):
    keys = value if isinstance(value, dict) else range(len(value) if type(value) is list else 0)
    for key in keys:
        if key not in ("events", "events_data"):
            yield value, key
            yield from places(value[key])


def with_another_value(lines, chance):
    lines = json.loads(json.dumps(lines))
    holder, key = chance.choice(list(places(lines)))
    holder[key] = chance.choice(VALUES)
    if chance.random() < 0.2:
        del holder[key]
    return "\n".join(map(json.dumps, lines)).encode()


def import_and_score(path):
    with suppress(LlmdriftError), open_store() as store:
        for record in import_logs([path]):
            json.dumps(score_stored(store, record).to_dict(), allow_nan=False)


@pytest.mark.parametrize("suffix", ["csv", "tsv", "jsonl", "json", "xlsx", "parquet", "yaml"])
def test_a_damaged_study_never_crashes(tmp_path, suffix):
    path, chance = tmp_path / f"study.{suffix}", random.Random(suffix)
    write_rows(tmp_path / "t.csv", ROWS)
    path.write_text(YAML) if suffix == "yaml" else write_rows(path, ROWS)
    assert len(load_studies([str(path)])[0].items) == 2
    clean = path.read_bytes()
    for _ in range(ROUNDS):
        path.write_bytes(with_other_bytes(clean, chance))
        with suppress(LlmdriftError):
            load_studies([str(path)])


def test_a_damaged_archive_never_crashes(tmp_path):
    clean, chance = (SAMPLES / "inspect/old.eval").read_bytes(), random.Random(0)
    for _ in range(ROUNDS):
        at = chance.randrange(len(clean))
        (tmp_path / "a.eval").write_bytes(clean[:at] + chance.randbytes(1) + clean[at + 1 :])
        import_and_score(tmp_path / "a.eval")


def sample_lines(kind, folder):
    if kind == "inspect":
        return [json.loads((SAMPLES / "inspect/old.json").read_text())]
    if kind == "promptfoo document":
        return [json.loads((SAMPLES / "promptfoo/tools.json").read_text())]
    if kind == "table":
        return [{**row, "score": 1, "repeat": 0, "study": "s", "model": "m"} for row in ROWS]
    if kind == "batch":
        body = {"created": 1, "choices": [{"message": {"content": "Yes"}}], "usage": {}}
        return [{"custom_id": "a", "response": {"status_code": 200, "body": body}, "error": None}]
    if kind == "export":
        export_run(import_logs([SAMPLES / "inspect/old.json"])[0].id, folder / "run.jsonl")
    [path] = [folder / "run.jsonl"] if kind == "export" else SAMPLES.glob(f"{kind}/*.jsonl")
    return [json.loads(line) for line in path.read_text().splitlines()[:7]]


@pytest.mark.parametrize(
    "kind",
    [
        "lm-eval/old",
        "lm-eval/dummy",
        "inspect",
        "promptfoo",
        "promptfoo document",
        "batch",
        "table",
        "export",
    ],
)
def test_a_log_with_a_wrong_value_never_crashes(tmp_path, kind):
    lines, chance = sample_lines(kind, tmp_path), random.Random(kind)
    for _ in range(ROUNDS):
        (tmp_path / "log.jsonl").write_bytes(with_another_value(lines, chance))
        import_and_score(tmp_path / "log.jsonl")
