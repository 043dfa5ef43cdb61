"""How often the text test finds a real update, and how often it cries wolf. Prints Markdown."""

import argparse
import random
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from functools import cache
from itertools import pairwise
from statistics import mean, median

from benchmarks._process import report_targets
from llmdrift.sources import get_dataset
from llmdrift.text.compare import compare
from llmdrift.text.records import Case
from llmdrift.text.sequential import SequentialTest
from llmdrift.text.sketch import Sketch, compare_sketches

UPDATES = (
    ("gpt4_0314", "gpt4_0613"),
    ("gpt4_1106_preview", "gpt-4-0125-preview"),
    ("gpt-4-0125-preview", "gpt-4-turbo-2024-04-09"),
    ("gpt-4o-2024-05-13", "gpt-4o-mini-2024-07-18"),
    ("gpt-3.5-turbo-0301", "gpt-3.5-turbo-1106"),
)
SAME_MODEL = ("gpt4_0314", "gpt4")
OTHER_MAKERS = ("claude-sonnet", "claude-haiku", "llama3", "qwen", "gemini")
PLANTED = "as our policy clearly states"
ALPHA, LOOK_ALPHA = 0.05, 0.001
_PREFIX_WORDS = 20
Targets = dict[str, bool]


@cache
def recorded(baseline: str, candidate: str) -> list[Case]:
    dataset = get_dataset("alpaca-eval")
    assert dataset.recorded
    before, after = (dataset.recorded.load()[model] for model in (baseline, candidate))
    return [
        Case(row["id"], row["prompt"], [before[row["id"]].text], [after[row["id"]].text])
        for row in dataset.rows()
    ]


def draws(cases: Sequence[Case], size: int, count: int, swap: bool = False) -> Iterator[list[Case]]:
    for seed in range(count):
        rng = random.Random(f"{seed} {size} {swap} {cases[0].candidate}")
        yield [
            case._replace(baseline=case.candidate, candidate=case.baseline)
            if swap and rng.random() < 0.5
            else case
            for case in rng.sample(cases, size)
        ]


def rates(cases: Sequence[Case], size: int, count: int, swap: bool = False) -> tuple[float, float]:
    """The shares of draws that are called changed, and that list a difference."""
    found = [compare(drawn, ALPHA) for drawn in draws(cases, size, count, swap)]
    return mean(each.verdict == "changed" for each in found), mean(
        bool(each.differences) for each in found
    )


def row(name: str, *shares: float) -> None:
    print(f"| {name} | " + " | ".join(f"{share:.1%}" for share in shares) + " |", flush=True)


def header(*names: str) -> None:
    print(f"\n| {' | '.join(names)} |\n|{'---|' * len(names)}")


def updates(count: int) -> Targets:
    header("Update", "Found in 20", "Found in 50", "Swapped: called", "Swapped: listed")
    table = []
    for models in UPDATES:
        cases = recorded(*models)
        found = [rates(cases, size, count)[0] for size in (20, 50)]
        swapped = [rates(cases, size, count, swap=True) for size in (20, 50)]
        table.append([*found, *map(mean, zip(*swapped, strict=True))])
        row(" → ".join(models), *table[-1])
    in_20, in_50, called, listed = map(mean, zip(*table, strict=True))
    row("Mean", in_20, in_50, called, listed)
    same = compare(recorded(*SAME_MODEL))
    print(f"\nTwo samples of one model: p = {same.p_value:.2f}. {same.summary}")
    return {
        "updates are found in 75% of draws of 20": in_20 >= 0.75,
        "updates are found in 98% of draws of 50": in_50 >= 0.98,
        "at most 5% of swapped draws are called changed": called <= ALPHA,
        "at most 5% of swapped draws list a difference": listed <= ALPHA,
        "two samples of one model are not called changed": same.verdict != "changed",
    }


def faults(count: int) -> Targets:
    """Each is put into a second sample of the baseline's own model."""
    cases, rng = recorded(*SAME_MODEL), random.Random(0)

    def plant(reply: str) -> str:
        words = reply.split(" ")
        words.insert(rng.randint(0, len(words)), PLANTED)
        return " ".join(words)

    broken: dict[str, Callable[[str], str]] = {
        "A planted phrase": plant,
        "Another prompt's reply": lambda _: rng.choice(cases).candidate[0],
        "Cut off half way": lambda reply: reply[: len(reply) // 2],
        "Words shuffled": lambda reply: " ".join(rng.sample(reply.split(), len(reply.split()))),
    }
    header("Fault in 200 replies", "Called in 5%", "In 10%", "In 25%", "Called equivalent")
    planted, green = [], []
    for name, fault in broken.items():
        called = []
        for faulty in (10, 20, 50):
            found = [
                compare(
                    [c._replace(candidate=[fault(c.candidate[0])]) for c in d[:faulty]] + d[faulty:]
                )
                for d in draws(cases, 200, count // 10)
            ]
            called.append(mean(each.verdict == "changed" for each in found))
            green.append(mean(each.within_margin for each in found))
        if fault is plant:
            planted = [any(PLANTED in d.summary for d in each.differences[:3]) for each in found]
        row(name, *called, mean(green[-3:]))
    return {
        "a phrase in a quarter of the replies is among the first three": all(planted),
        "no broken candidate is called equivalent": not any(green),
    }


def other_makers(count: int) -> Targets:
    """EvoBench's versions continued the same news openings."""
    header("Family", "Found in 20", "Found in 50", "Swapped: called")
    false_alarms = []
    for family in OTHER_MAKERS:
        texts: dict[str, dict[int, tuple[str, str]]] = defaultdict(dict)
        for each in get_dataset("evobench").rows(family):
            if each["domain"] == "xsum" and each["role"] != "repeat":
                opening = " ".join(each["human"].split()[:_PREFIX_WORDS])
                texts[each["version"]][each["index"]] = opening, each["machine"]
        table = []
        for old, new in pairwise(texts.values()):
            cases = [Case(str(i), old[i][0], [old[i][1]], [new[i][1]]) for i in old if i in new]
            found = [rates(cases, size, count // 4)[0] for size in (20, 50)]
            table.append([*found, rates(cases, 50, count // 4, swap=True)[0]])
            false_alarms.append(table[-1][-1])
        row(f"{family} ({len(table)} steps)", *map(mean, zip(*table, strict=True)))
    return {"at most 5% of other makers' swapped draws are called": mean(false_alarms) <= ALPHA}


def items_until_alarm(cases: Sequence[Case]) -> int | None:
    test, asked = SequentialTest(), 0
    while asked < len(cases):
        step = cases[asked : asked + max(6, asked // 10)]
        test.add(step)
        asked += len(step)
        if test.p_value <= ALPHA:
            return asked
    return None


def look_p(cases: Sequence[Case], alpha: float) -> float:
    before = Sketch.of({case.id: (case.prompt, case.baseline[0]) for case in cases})
    now = Sketch.of({case.id: (case.prompt, case.candidate[0]) for case in cases})
    return compare_sketches(before, now, alpha).p_value


def over_time(count: int) -> Targets:
    header("Update", "Median items to an alarm", f"One look at 100 items, alpha {LOOK_ALPHA}")
    early, looks = [], []
    for models in UPDATES:
        cases, few = recorded(*models), count // 5
        stops = median(items_until_alarm(drawn) or 300 for drawn in draws(cases, 300, few))
        seen = mean(look_p(drawn, LOOK_ALPHA) <= LOOK_ALPHA for drawn in draws(cases, 100, few))
        print(f"| {' → '.join(models)} | {stops:.0f} | {seen:.0%} |", flush=True)
        for drawn in draws(cases, 100, few, swap=True):
            early.append(items_until_alarm(drawn) is not None)
            looks.append(look_p(drawn, ALPHA) <= ALPHA)
    print(f"\nSwapped, at 5%: {mean(early):.1%} ever alarm, and {mean(looks):.1%} of looks do.")
    return {"at most 5% of swapped runs ever stop": mean(early) <= ALPHA}


PARTS = {
    part.__name__.replace("_", "-"): part for part in (updates, faults, other_makers, over_time)
}

if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--draws", type=int, default=200)
    parser.add_argument("--only", choices=PARTS, action="append")
    given = parser.parse_args()
    targets: Targets = {}
    for name in given.only or PARTS:
        targets |= PARTS[name](given.draws)
    print()
    report_targets(targets)
