"""`--metric log-likelihood`, side by side with lm-evaluation-harness on the same file.

Both commands score a multiple-choice table with SmolLM2-135M-Instruct, in float32 on the CPU, and
are timed as whole processes. Exits with 1 if a value differs, or if llmdrift is the slower.
"""

import argparse
import json
import os
import random
import resource
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from typing import Any

from transformers import __version__

from benchmarks._peers import peer
from benchmarks._process import report_targets
from benchmarks.local_generation import COUNTRIES, MODEL, PEER_ENVIRONMENT
from llmdrift.store import open_store

TOLERANCE = 1e-3
CAPITALS = (
    "Paris Tokyo Nairobi Lima Bamako Cairo Suva Delhi Santiago Accra Rome Kathmandu Havana Baghdad "
    "Madrid Vientiane"
)
# The answer is a word, a sentence, and a word after a prompt that ends in a space.
FORMS = [
    ("Question: What is the capital of {country}?\nAnswer:", "{city}"),
    ("A visitor to {country} asks where its government sits.", "It sits in {city}, the capital."),
    ("The capital of {country} is ", "{city}"),
]
TASK = {
    "task": "capitals",
    "dataset_path": "json",
    "test_split": "test",
    "output_type": "multiple_choice",
    "doc_to_text": "prompt",
    "doc_to_choice": "choices",
    "doc_to_target": "reference",
    "metric_list": [{"metric": "acc"}, {"metric": "acc_norm"}],
}


def questions() -> list[dict[str, Any]]:
    rng, cities = random.Random(0), CAPITALS.split()
    rows: list[dict[str, Any]] = []
    for country, capital in zip(COUNTRIES.split(), cities, strict=True):
        for prompt, answer in FORMS:
            offered = rng.sample([city for city in cities if city != capital], 3)
            offered.insert(right := rng.randrange(4), capital)
            choices = [answer.format(city=city) for city in offered]
            asked = prompt.format(country=country)
            rows.append({"id": len(rows), "prompt": asked, "choices": choices, "reference": right})
    return rows


def timed(command: list[Any], cpu_time: bool, environment: dict[str, str]) -> tuple[float, str]:
    def clock() -> float:
        used = resource.getrusage(resource.RUSAGE_CHILDREN)
        return used.ru_utime + used.ru_stime if cpu_time else time.perf_counter()

    start = clock()
    done = subprocess.run(command, env=environment, capture_output=True, text=True, check=False)
    if done.returncode:
        sys.exit(done.stderr)
    return clock() - start, done.stdout


def by_lm_eval(table: Path, size: int, cpu_time: bool) -> tuple[float, list[Any], list[float]]:
    """The seconds, each item's log-likelihoods, and the two accuracies."""
    folder, output = table.parent, table.parent / f"lm-eval-{size}"
    task = TASK | {"dataset_kwargs": {"data_files": {"test": str(table)}}}
    (folder / "capitals.yaml").write_text(json.dumps(task))
    program = peer("lm-eval", "hf", also=(f"transformers=={__version__}",)) / "lm_eval"
    command = [program, "--model", "hf", "--model_args", f"pretrained={MODEL},dtype=float32"]
    command += ["--tasks", folder / "capitals.yaml", "--device", "cpu", "--batch_size", str(size)]
    offline = {"HF_HUB_OFFLINE": "1", "HF_DATASETS_CACHE": str(folder / "datasets")}
    seconds, _ = timed(
        [*command, "--log_samples", "--output_path", output], cpu_time, PEER_ENVIRONMENT | offline
    )
    lines = next(output.rglob("samples_*.jsonl")).read_text().splitlines()
    samples = sorted(map(json.loads, lines), key=lambda sample: sample["doc_id"])
    values = [[float(each[0]) for each in sample["filtered_resps"]] for sample in samples]
    means = [sum(each[name] for each in samples) / len(samples) for name in ("acc", "acc_norm")]
    return seconds, values, means


def by_llmdrift(table: Path, cpu_time: bool) -> tuple[float, list[Any], list[float]]:
    command = [sys.executable, "-m", "llmdrift", "run", f"hf:{MODEL}", "--study", table, "--json"]
    command += ["--metric", "log-likelihood", "--device", "cpu"]
    seconds, printed = timed(command, cpu_time, dict(os.environ))
    run = json.loads(printed)
    with open_store() as store:
        (part,) = store.parts(run["run"])
        replies = sorted(store.replies(part), key=lambda found: int(found[0][0]))
    values = [(reply.extra or {})["log_likelihoods"] for _, reply in replies]
    return seconds, values, [run["studies"][0]["score"], run["studies"][0]["also"]["accuracy_norm"]]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--cpu-time", action="store_true", help="for one thread of a busy machine")
    parser.add_argument("--batch-sizes", type=int, nargs="+", default=[8, 32])
    args = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        os.environ["LLMDRIFT_HOME"] = folder
        table = Path(folder, "capitals.jsonl")
        table.write_text("\n".join(map(json.dumps, questions())))
        ours, values, accuracies = by_llmdrift(table, args.cpu_time)
        runs = {size: by_lm_eval(table, size, args.cpu_time) for size in args.batch_sizes}
    print(f"llmdrift                 {ours:6.1f} s")
    for size, (seconds, _, _) in runs.items():
        print(f"lm-eval, batch size {size:<4} {seconds:6.1f} s")
    best, theirs, their_accuracies = min(runs.values())
    items = zip(values, theirs, strict=True)
    worst = max(abs(a - b) for item in items for a, b in zip(*item, strict=True))
    report_targets(
        {
            f"the values agree to {worst:.0e} (at most {TOLERANCE})": worst <= TOLERANCE,
            f"the same acc and acc_norm: {accuracies}": accuracies == their_accuracies,
            f"{ours / best:.2f} of lm-eval's time (at most 1)": ours <= best,
        }
    )


if __name__ == "__main__":
    main()
