"""A second `llmdrift report` against a warm comparison, by CPU time.

python -m benchmarks.leaderboard
"""

import argparse
import os
from pathlib import Path
from statistics import median
from tempfile import TemporaryDirectory

from benchmarks._process import LLMDRIFT, report_targets, time_process
from benchmarks.startup import COMPARE

MOST_RATIO = 3
MODELS = """
import zlib

def version(percent_yes):
    return lambda prompt: "[Yes]" if zlib.crc32(prompt.encode()) % 100 < percent_yes else "[No]"

bot_v1, bot_v2, bot_v3 = version(50), version(60), version(80)
"""
ORDINARY_RUNS = (
    "compare py:models:bot_v1 py:models:bot_v2 --study primes --margin 0.1",
    "run py:models:bot_v3 --study primes",
    "run py:models:bot_v3 --study happy-numbers",
)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--rounds", type=int, default=5)
    rounds = parser.parse_args().rounds
    mirror = Path(os.environ.get("LLMDRIFT_MIRROR") or os.devnull)
    env = {"LLMDRIFT_MIRROR": str(mirror.resolve())} if mirror.is_dir() else {}
    ratios = {}
    with TemporaryDirectory() as name:
        folder = Path(name)
        (folder / "models.py").write_text(MODELS)

        def seconds(command: str) -> float:
            return time_process([LLMDRIFT, *command.split()], folder, env).cpu_seconds

        seconds(COMPARE)  # downloads and compiles
        for store, commands in (("an empty store", ()), ("four stored runs", ORDINARY_RUNS)):
            for command in commands:
                seconds(command)
            first = seconds("report")
            timings = [(seconds("report"), seconds(COMPARE)) for _ in range(rounds)]
            report, compare = map(median, zip(*timings, strict=True))
            ratios[store] = report / compare
            print(
                f"With {store}: first report {first:.1f} s, later ones {report:.2f} s, "
                f"compare {compare:.2f} s, ratio {ratios[store]:.2f}"
            )
    target = f"a second report takes at most {MOST_RATIO} comparisons"
    report_targets({f"with {store}, {target}": r <= MOST_RATIO for store, r in ratios.items()})


if __name__ == "__main__":
    main()
