"""Time and peak memory of import, compare and report, at 100,000 and 1,000,000 items.

python -m benchmarks.scale
"""

import argparse
import json
import os
import random
import subprocess
import sys
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryDirectory
from time import perf_counter
from typing import Any

from benchmarks._process import LLMDRIFT, report_targets

ACCURACY = {"old": 0.84, "new": 0.80}
MOST_BYTES = 1.5e9
# Allows for caches and a busy machine. Quadratic growth would show as 10.
MOST_GROWTH_PER_ITEM = 1.25


@dataclass(frozen=True)
class Cost:
    seconds: float
    cpu_seconds: float
    peak_bytes: int


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--items", type=int, nargs=2, default=[100_000, 1_000_000])
    parser.add_argument("--format", choices=["table", "lm-eval"], default="table")
    given = parser.parse_args()
    few, many = given.items
    print(f"{'items':>10}  {'step':20}{'seconds':>8}{'CPU':>8}{'peak MB':>9}")
    small, large = (measure(count, given.format) for count in given.items)
    most = MOST_GROWTH_PER_ITEM * many / few
    targets = {}
    for step, cost in large.items():
        time = cost.cpu_seconds / small[step].cpu_seconds
        memory = cost.peak_bytes / small[step].peak_bytes
        growth = f"{many / few:g} x the items, {time:.1f} x the CPU time, {memory:.1f} x the memory"
        targets[f"{step}: {growth}"] = max(time, memory) <= most
        targets[f"{step}: under 1.5 GB"] = cost.peak_bytes < MOST_BYTES
    report_targets(targets)


def measure(count: int, layout: str) -> dict[str, Cost]:
    with TemporaryDirectory() as scratch:
        folder = Path(scratch)
        scores = [write_log(folder / f"{name}.jsonl", count, layout) for name in ACCURACY]
        costs = {"import": run(folder, "import old.jsonl")}
        run(folder, "import new.jsonl")
        costs["compare and report"] = run(folder, "compare run:old run:new --json --html r.html")
        [found] = json.loads((folder / "out").read_text())["studies"]
        if [found["n"], found["baseline"], found["candidate"]] != [count, *scores]:
            sys.exit(f"The comparison should give {scores} on {count} items, but gave: {found}")
    for step, cost in costs.items():
        figures = f"{cost.seconds:8.1f}{cost.cpu_seconds:8.1f}{cost.peak_bytes / 1e6:9,.0f}"
        print(f"{count:10,}  {step:20}{figures}", flush=True)
    return costs


def write_log(path: Path, count: int, layout: str) -> float:
    """No two items share a text. The logs agree on about 70% of replies. Returns the accuracy."""
    chance, right = random.Random(path.stem), 0
    with path.open("w") as stream:
        for at in range(count):
            number, is_right = 1000 + at, chance.random() < ACCURACY[path.stem]
            reference = "no" if number % 3 else "yes"
            answer = "Yes" if (reference == "yes") == is_right else "No"
            row: dict[str, Any] = {
                "id": f"q{at}",
                "prompt": f'Is {number} a multiple of 3? Think, then answer "[Yes]" or "[No]".',
                "reference": reference,
                "reply": f"I added up the digits of {number}, and divided the sum by 3. [{answer}]",
            }
            stream.write(json.dumps(row if layout == "table" else as_sample(row, at, is_right)))
            stream.write("\n")
            right += is_right
    return right / count


def as_sample(row: dict[str, Any], at: int, is_right: bool) -> dict[str, Any]:
    return {
        "doc_id": at,
        "target": row["reference"],
        "arguments": {"gen_args_0": {"arg_0": row["prompt"], "arg_1": {"temperature": 0}}},
        "resps": [[row["reply"]]],
        "metrics": ["exact_match"],
        "exact_match": float(is_right),
    }


def run(folder: Path, arguments: str) -> Cost:
    environment = {**os.environ, "LLMDRIFT_HOME": str(folder / "home")}
    command, started = [str(LLMDRIFT), *arguments.split()], perf_counter()
    with (folder / "out").open("w") as out, (folder / "err").open("w") as err:
        process = subprocess.Popen(command, cwd=folder, env=environment, stdout=out, stderr=err)
        _, process.returncode, usage = os.wait4(process.pid, 0)
    if process.returncode:
        sys.exit(f"llmdrift {arguments} failed:\n{(folder / 'err').read_text()[-3000:]}")
    unit = 1 if sys.platform == "darwin" else 1024
    return Cost(perf_counter() - started, usage.ru_utime + usage.ru_stime, usage.ru_maxrss * unit)


if __name__ == "__main__":
    main()
