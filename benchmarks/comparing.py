"""How many times as fast this checkout compares stored replies as another checkout does.

Each checkout stores the same replies in a store of its own. The two then take turns to run
`llmdrift compare run:old run:new --json`, on this Python and its packages.

    python -m benchmarks.comparing ../llmdrift-at-another-commit
"""

import argparse
import json
import sys
from collections.abc import Callable
from pathlib import Path
from statistics import median
from tempfile import TemporaryDirectory

from benchmarks._process import Timing, report_targets, time_process
from benchmarks.readers_agreement import GSM8K_REPLIES
from benchmarks.scale import write_log
from llmdrift.sources import fetch

HERE = Path(__file__).resolve().parents[1]
SIDES = {"old": "175b_verification", "new": "175b_finetuning"}
LEAST_RATIO = 2.5


def yes_or_no(path: Path, count: int) -> None:
    write_log(path, count, "table")


def worked_sums(path: Path, count: int) -> None:
    """GSM8K's published solutions. Each copy is numbered, so that no two items share a text."""
    published = [json.loads(line) for line in fetch(GSM8K_REPLIES).read_text().splitlines()]
    with path.open("w") as stream:
        for at in range(count):
            problem = published[at % len(published)]
            row = {
                "id": f"q{at}",
                "prompt": f"Problem {at}. {problem['question']}",
                "reference": problem["ground_truth"].rpartition("A: ")[2],
                "reply": f"Problem {at}.\n{problem[SIDES[path.stem]]['solution']}",
            }
            stream.write(json.dumps(row) + "\n")


WORKLOADS: dict[str, Callable[[Path, int], None]] = {"yes-no": yes_or_no, "gsm8k": worked_sums}


def llmdrift(checkout: Path, folder: Path, *arguments: str | Path) -> Timing:
    command = [sys.executable, "-m", "llmdrift", *arguments]
    return time_process(command, folder, {"PYTHONPATH": str(checkout / "src")})


def measure(workload: str, checkouts: list[Path], count: int, rounds: int) -> list[float]:
    """The median CPU seconds of each checkout."""
    with TemporaryDirectory() as scratch:
        logs = [Path(scratch, f"{side}.jsonl") for side in SIDES]
        for log in logs:
            WORKLOADS[workload](log, count)
        stores = [(checkout, Path(scratch, str(at))) for at, checkout in enumerate(checkouts)]
        for checkout, folder in stores:
            folder.mkdir()
            for log in logs:
                llmdrift(checkout, folder, "import", log)
        timings = [
            [llmdrift(*store, "compare", "run:old", "run:new", "--json") for store in stores]
            for _ in range(rounds)
        ]
    return [median(timing.cpu_seconds for timing in own) for own in zip(*timings, strict=True)]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("other", type=Path, help="the root of the other checkout")
    parser.add_argument("--items", type=int, default=100_000)
    parser.add_argument("--rounds", type=int, default=3)
    parser.add_argument("--workloads", nargs="+", choices=WORKLOADS, default=list(WORKLOADS))
    given = parser.parse_args()
    if not (given.other / "src" / "llmdrift").is_dir():
        parser.error(f"{given.other} is no checkout of llmdrift")
    targets = {}
    for workload in given.workloads:
        other, own = measure(workload, [given.other.resolve(), HERE], given.items, given.rounds)
        figures = f"{other:.1f} against {own:.1f} CPU seconds, {other / own:.2f} times as fast"
        targets[f"{workload}, {given.items:,} items: {figures}"] = other >= LEAST_RATIO * own
    report_targets(targets)


if __name__ == "__main__":
    main()
