"""False alarms and power of a whole command: studies, checks, slices, candidates and the pool."""

import argparse
import random

from llmdrift.comparison import Comparison, compare_scores, with_verdicts
from llmdrift.options import VerdictOptions
from llmdrift.records import Reply
from llmdrift.scoring import Scorer, StudyScores
from llmdrift.studies import Study, StudySpec

ALARMS = {"regressed", "improved", "changed"}
CASES = {
    # name: studies, items, candidates, fall
    "One study": (1, 200, 1, 0.0),
    "Three studies, two candidates": (3, 100, 2, 0.0),
    "Nine studies": (9, 100, 1, 0.0),
    "Nine studies, each 6 points worse": (9, 100, 1, 0.06),
}


def scorer_of(name: str, items: int) -> Scorer:
    """With two checks and three slices."""
    checks = {"greets": {"contains": "hi"}, "polite": {"not_contains": "fool"}}
    declared = {"reader": "regex:^(.)", "checks": checks, "slices": ["topic"]}
    spec = StudySpec.model_validate(
        {"name": name, "dataset": "s.csv", "reference": "reference", **declared}
    )
    rows = [
        {"id": str(at), "prompt": f"{name} {at}", "reference": "a", "topic": at % 3}
        for at in range(items)
    ]
    return Scorer(Study.from_rows(spec, rows))


def side(scorer: Scorer, rng: random.Random, fall: float) -> StudyScores:
    """Two equal sides score differently on 20% of the items."""

    def reply() -> Reply:
        answer = "a" if rng.random() < 0.887 - fall else "b"
        return Reply(answer + " hi" * (rng.random() < 0.8) + " fool" * (rng.random() < 0.01))

    return scorer.score({(item.id, "", 0): reply() for item in scorer.study.items})


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--draws", type=int, default=200)
    draws, options = parser.parse_args().draws, VerdictOptions()
    print("| Suite | Any alarm | Some study `regressed` | A study or the pool `regressed` |")
    for name, (studies, items, candidates, fall) in CASES.items():
        rng, scorers = random.Random(0), [scorer_of(f"s{n}", items) for n in range(studies)]
        counts = [0, 0, 0]
        for _ in range(draws):
            found = [
                compare_scores(baseline, side(scorer, rng, fall), options)
                for scorer, baseline in ((scorer, side(scorer, rng, 0)) for scorer in scorers)
                for _ in range(candidates)
            ]
            decided = with_verdicts(found, options)
            suites = (Comparison("", "", decided[at::candidates]) for at in range(candidates))
            alone = {study.verdict for study in decided}
            pooled = alone | {suite.overall.verdict for suite in suites}
            seen = bool(pooled & ALARMS), "regressed" in alone, "regressed" in pooled
            counts = [count + more for count, more in zip(counts, seen, strict=True)]
        print(f"| {name} | {' | '.join(f'{count / draws:.1%}' for count in counts)} |", flush=True)


if __name__ == "__main__":
    main()
