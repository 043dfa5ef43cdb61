"""Without references: how often the field tests cry wolf, and how often they find a shift."""

import argparse
import json
import random
from collections.abc import Callable
from typing import Any

from llmdrift.fields.compare import compare_fields
from llmdrift.fields.settling import with_shared_rules
from llmdrift.records import Reply
from llmdrift.scoring import Scorer, StudyScores
from llmdrift.scoring.pairs import pair_up
from llmdrift.stats.tests import Design
from llmdrift.studies import Study, StudySpec

ITEMS, ALPHA = 100, 0.05
Invoice = dict[str, Any]

# Each change, and the share of replies that it befalls.
CHANGES: dict[str, tuple[Callable[[Invoice], Invoice], float]] = {
    "none": (dict, 0),
    "an amount 100 times too large": (lambda v: v | {"amount": 100 * v["amount"]}, 0.4),
    "a field left out": (lambda v: {k: v[k] for k in v if k != "status"}, 0.15),
    "another date format": (lambda v: v | {"due": v["due"].replace("-", "/")}, 0.15),
}


def sampled(item: int, rng: random.Random) -> Invoice:
    """Each field differs between two samples on about a third of the items."""

    def slip() -> int:
        return rng.choice((-1, 1)) if rng.random() < 0.2 else 0

    status = ("paid", "open", "late")[(item + slip()) % 3]
    return {"amount": 10 + item + slip(), "status": status, "due": f"2024-05-{15 + slip()}"}


def scores(scorer: Scorer, change: str, rng: random.Random) -> StudyScores:
    edit, share = CHANGES[change]
    values = (sampled(item, rng) for item in range(ITEMS))
    texts = (json.dumps(edit(value) if rng.random() < share else value) for value in values)
    return scorer.score({(str(item), "", 0): Reply(text) for item, text in enumerate(texts)})


def alarms(scorer: Scorer, change: str, seed: int) -> bool:
    rng = random.Random(seed)
    sides = with_shared_rules(scores(scorer, "none", rng), scores(scorer, change, rng))
    fields = compare_fields(sides, pair_up(*sides).pairs, Design(ALPHA, seed), margin=0.03)
    return fields is not None and fields.evidence.is_significant(ALPHA)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--trials", type=int, default=300)
    trials = parser.parse_args().trials
    spec = StudySpec.model_validate({"name": "invoices", "dataset": "-", "reader": "json"})
    rows = ({"id": item, "prompt": f"Invoice {item}"} for item in range(ITEMS))
    scorer = Scorer(Study.from_rows(spec, rows))
    print("| Change | On this share of replies | A field is flagged |\n|---|---|---|")
    for change, (_, share) in CHANGES.items():
        rate = sum(alarms(scorer, change, seed) for seed in range(trials)) / trials
        print(f"| {change.capitalize()} | {share:.0%} | {rate:.1%} |")


if __name__ == "__main__":
    main()
