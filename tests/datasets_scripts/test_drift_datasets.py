import csv
import hashlib
import json
import os
from collections import Counter
from dataclasses import replace
from pathlib import Path

import pytest

import llmdrift
from llmdrift.content import import_content
from llmdrift.sources import get_dataset

primes = import_content("datasets_scripts", "primes")
happy = import_content("datasets_scripts", "happy_numbers")
arc = import_content("datasets_scripts", "arc")
SIZES = {"primes": 1000, "primes-only": 500, "happy-numbers": 500, "opinion": 1506, "arc-467": 467}


@pytest.mark.upstream
@pytest.mark.parametrize(("name", "size"), SIZES.items())
def test_size_ids_and_documented_fields(name, size):
    dataset = get_dataset(name)
    rows = dataset.rows()
    assert len({row["id"] for row in rows}) == len(rows) == size
    assert rows[0].keys() == dataset.card.fields.keys()


@pytest.mark.upstream
def test_the_generators_agree_with_the_study_on_prompts_and_answers():
    for row in get_dataset("primes").rows():
        assert row["prompt"] == primes.PROMPT.format(row["number"])
        assert (primes.smallest_factor(row["number"]) == row["number"]) == (
            row["reference"] == "yes"
        )
    for row in get_dataset("happy-numbers").rows():
        assert row["prompt"] == happy.PROMPT.format(row["low"], row["high"])
        assert sum(map(happy.is_happy, range(row["low"], row["high"] + 1))) == int(row["reference"])


@pytest.mark.parametrize("name", ["primes-fresh", "happy-numbers-fresh"])
def test_a_fresh_set_follows_its_seed(name):
    dataset = get_dataset(name)
    assert dataset.rows(seed=1) == dataset.rows(seed=1) != dataset.rows(seed=2)


@pytest.mark.parametrize("seed", range(3))
def test_fresh_primes_are_balanced_and_give_nothing_away(seed):
    rows = get_dataset("primes-fresh").rows(seed=seed)
    yes, no = ([row["number"] for row in rows if row["reference"] == r] for r in ("yes", "no"))
    assert len(set(yes)) == len(set(no)) == 500
    assert all(all(n % d for d in range(2, 142)) for n in yes)
    assert all(min(d for d in range(2, 142) if n % d == 0) >= 13 for n in no)
    assert Counter(n % 10 for n in yes) == Counter(n % 10 for n in no)
    assert sum(yes) == pytest.approx(sum(no), rel=0.01)


@pytest.mark.parametrize("seed", range(3))
def test_fresh_happy_numbers_are_balanced_at_every_width(seed):
    rows = get_dataset("happy-numbers-fresh").rows(seed=seed)
    cells = Counter((row["high"] - row["low"], row["reference"]) for row in rows)
    assert (len({row["id"] for row in rows}), set(cells.values())) == (500, {25})


@pytest.mark.upstream
def test_the_pinned_arc_tasks_are_the_shortest():
    folder = Path(os.environ.get("LLMDRIFT_MIRROR", "")) / arc.REPO / arc.COMMIT / "data"
    if not folder.is_dir():
        pytest.skip("needs all 800 ARC tasks in a local LLMDRIFT_MIRROR")
    cells = {path.stem: arc.cell_count(json.loads(path.read_text())) for path in folder.glob("*/*")}
    assert {row["id"] for row in get_dataset("arc-467").rows()} == set(
        sorted(cells, key=cells.get)[:467]
    )


def test_arc_paper_reads_the_studys_layout(tmp_path, monkeypatch):
    study = import_content("datasets_scripts", "_drift_study")
    path = tmp_path / study.REPO / arc.PAPER_FILE.commit / "generation" / arc.PAPER_FILE.name
    path.parent.mkdir(parents=True)
    with path.open("w", newline="") as stream:
        rows = csv.writer(stream)
        rows.writerow(["model", "id", "query", "ref_answer", "answer", "max_tokens", "latency"])
        for model in study.MODELS:
            reply = "Output: [[1, 2], [3, 4]]" if model.endswith("0613") else "[[1, 2], [3, 4]]"
            rows.writerow([f"openaichat/{model}", 0, "A grid?", "[[1, 2], [3, 4]]", reply, 9, 1])
    made = replace(
        arc.PAPER_FILE, checksum=f"sha256:{hashlib.sha256(path.read_bytes()).hexdigest()}"
    )
    monkeypatch.setenv("LLMDRIFT_MIRROR", str(tmp_path))
    monkeypatch.setitem(arc.PAPER_FILE.__dict__, "by_model", made.by_model)
    sides = ("recorded:gpt-4-0314", "recorded:gpt-4-0613", "arc-467-paper")
    assert llmdrift.compare(*sides).studies[0].difference.delta == 0
    assert llmdrift.compare(*sides, scoring="paper").studies[0].cause_of == {"0": "format"}
