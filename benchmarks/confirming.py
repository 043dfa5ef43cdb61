"""Asking again: how often broken prompts are named and an unchanged model passes, and the cost.

Each draw goes through `llmdrift.baseline` and `llmdrift.compare`, with stand-ins as models.
"""

import argparse
import io
import os
import random
import re
from collections.abc import Callable, Collection, Sequence
from contextlib import redirect_stderr
from pathlib import Path
from statistics import fmean
from tempfile import TemporaryDirectory
from typing import Any

import llmdrift

RATES = {
    # One real model on 100 MATH prompts, 8 samples each.
    "math": [1] * 86 + [0] * 4 + [0.125, 0.25, 0.875, 0.375, 0.375, 0.75, 0.75, 0.5, 0.5, 0.5],
    # GPT-4o on tau-bench's 50 airline tasks, 4 trials each (Yao et al., 2024).
    "airline": [1] * 10 + [0.75] * 4 + [0.5] * 10 + [0.25] * 12 + [0] * 14,
}
CASES = ("math", "graded", "airline")


def sampler(
    seed: str, rates: Sequence[float], broken: Collection[int], graded: bool
) -> Callable[[str], str]:
    """Answers right or wrong. If `graded`, it gives a score of 0.85 or 0.25 that wavers by 0.07."""
    rng = random.Random(seed)

    def reply(prompt: str) -> str:
        number = int(re.findall(r"\d+", prompt)[0])
        passes = number not in broken and rng.random() < rates[number]
        grade = min(1, max(0, rng.gauss(0.85 if passes else 0.25, 0.07)))
        return f"{grade:.3f}" if graded else str(number + 1 if passes else -1)

    return reply


@llmdrift.measure(bounds=(0, 1))
def grade(reply: str) -> float:
    return float(reply) if re.fullmatch(r"[01]\.\d+", reply) else 0


def draw(case: str, is_stored: bool, seed: int, folder: Path) -> dict[str, float]:
    os.environ["LLMDRIFT_HOME"] = str(folder)
    rates, graded = RATES.get(case, RATES["math"]), case == "graded"
    rows = [{"id": n, "prompt": f"What is {n} + 1?", "reference": n + 1} for n in range(len(rates))]
    options: dict[str, Any] = {"metric": grade} if graded else {}
    old: Any = sampler(f"old {seed}", rates, (), graded)
    if is_stored:
        llmdrift.baseline(old, rows, folder / "baseline.jsonl", **options)
        old = f"run:{folder / 'baseline.jsonl'}"
    three = random.Random(seed).sample(range(rates.count(1)), 3)
    same, worse = (
        llmdrift.compare(
            old,
            sampler(f"new {seed} {broken}", rates, broken, graded),
            rows,
            fail_on=["broken", "regression"],
            **options,
        )
        for broken in ([], three)
    )
    once, named = len(rows) * (1 if is_stored else 2), same.studies[0].confirmed
    assert same.spent and worse.spent
    return {
        "unchanged passes": not same.tripped(),
        "names an item": bool(named.broken or named.fixed),
        "its requests": same.spent["requests"] / once,
        "all 3 named": set(map(str, three)) <= set(worse.studies[0].confirmed.broken),
        "their requests": worse.spent["requests"] / once,
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--draws", type=int, default=200)
    parser.add_argument("--case", choices=CASES, action="append")
    given = parser.parse_args()
    for case in given.case or CASES:
        for is_stored in (False, True):
            draws = []
            for seed in range(given.draws):
                with TemporaryDirectory() as folder, redirect_stderr(io.StringIO()):
                    draws.append(draw(case, is_stored, seed, Path(folder)))
            means = ", ".join(f"{name} {fmean(d[name] for d in draws):.3f}" for name in draws[0])
            print(f"{case}, {'stored' if is_stored else 'live'}: {means}", flush=True)


if __name__ == "__main__":
    main()
