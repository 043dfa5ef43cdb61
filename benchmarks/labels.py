"""Whether 30 labels make a judge's comparison true, on SummEval: 480 comparisons and six judges.

python -m benchmarks.labels [--draws 2] [--labels 30]

It also runs `ppi-python` on the same draws, in an environment of its own.
"""

import argparse
import json
import subprocess
import sys
from collections import defaultdict
from collections.abc import Iterator, Mapping
from itertools import combinations

import numpy as np
from scipy.stats import t

from benchmarks._peers import peer
from llmdrift.decision import Measure
from llmdrift.sources.download import Source, fetch
from llmdrift.stats.column import Column
from llmdrift.stats.paired import Floats
from llmdrift.stats.prediction_powered import PredictionPoweredTest
from llmdrift.stats.tests import Design, PairedTest

_ALT_TEST = "nitaytech/AltTest", "18428b1f4f34ac61c4978bc180263b90111e7337"
EXPERTS = Source(
    *_ALT_TEST,
    "data/summeval/human_annotations.json",
    "sha256:2e641f502678ea8c7344ed137bca58a12525bfcf69bc068e580b236ce2b17519",
)
JUDGES = Source(
    *_ALT_TEST,
    "data/summeval/llm_annotations.json",
    "sha256:a6200543db890e4691eca3620ad6f1627fc7a22fee5a0139bc9805e388fb1d90",
)
GRADE = Measure("grade", unit="", bounds=(1, 5))
_PEER = """
import json, sys, numpy, ppi_py
for line in sys.stdin:
    print(float(ppi_py.ppi_mean_pointestimate(*map(numpy.array, json.loads(line)))[0]))
"""

Ratings = dict[tuple[str, str], Floats]
"""By criterion and system: a rating for each document."""


def ratings_of(source: Source) -> dict[str, Ratings]:
    """By rater."""

    def by_system(ratings: Mapping[str, float]) -> Ratings:
        lists = defaultdict(list)
        for key in sorted(ratings):
            _, system, criterion = key.split("__")
            lists[criterion, system].append(ratings[key])
        return {key: np.array(values, float) for key, values in lists.items()}

    return {name: by_system(own) for name, own in json.loads(fetch(source).read_bytes()).items()}


def comparisons(
    judge: Ratings, experts: Ratings, labels: int, rng: np.random.Generator
) -> Iterator[tuple[PredictionPoweredTest, float]]:
    """Each two systems on each criterion, with the experts' difference on all the documents."""
    for sides in combinations(experts, 2):
        if sides[0][0] == sides[1][0]:
            size = len(experts[sides[0]])
            is_drawn = rng.permutation(size) < labels
            before, after = (Column.of(GRADE, "score", judge[side]) for side in sides)
            first, second = (
                Column.of(GRADE, "score", np.where(is_drawn, experts[side], np.nan))
                for side in sides
            )
            truth = float(np.mean(experts[sides[1]] - experts[sides[0]]))
            yield PredictionPoweredTest(before, after, Design(), (first, second)), truth


def figures(test: PredictionPoweredTest, truth: float) -> dict[str, float]:
    corrected, alone = test.estimate(), test.labels.estimate()
    judged = PairedTest(test.before, test.after, test.design).estimate()
    assert corrected and alone and judged
    moves = test.labels.moves[test.labelled]
    half = t.ppf(0.975, len(moves) - 1) * moves.std(ddof=1) / np.sqrt(len(moves))
    return {
        "judge covers": judged.ci[0] <= truth <= judged.ci[1],
        "judge wrong": judged.p_value <= 0.05 and judged.delta * truth < 0,
        "covers": corrected.ci[0] <= truth <= corrected.ci[1],
        "wrong": corrected.p_value <= 0.05 and corrected.delta * truth < 0,
        "hand-picked": test.looks_hand_picked(),
        "width": corrected.ci[1] - corrected.ci[0],
        "labels alone": alone.ci[1] - alone.ci[0],
        "plain t": 2 * half,
    }


def largest_gap_to_peer(tests: list[PredictionPoweredTest]) -> float:
    """It divides by the variance of the judge's differences, so it needs some."""
    tests = [test for test in tests if np.ptp(test.moves)]
    arrays = ((x.labels.moves[x.labelled], x.moves[x.labelled], x.moves[x.others]) for x in tests)
    lines = "\n".join(json.dumps([part.tolist() for part in own]) for own in arrays)
    python = peer("ppi-python") / "python"
    theirs = subprocess.check_output([python, "-c", _PEER], input=lines, text=True).split()
    return max(abs(test.delta - float(other)) for test, other in zip(tests, theirs, strict=True))


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--draws", type=int, default=2)
    parser.add_argument("--labels", type=int, default=30)
    options, rng = parser.parse_args(), np.random.default_rng(0)
    raters = list(ratings_of(EXPERTS).values())
    experts = {key: np.mean([rater[key] for rater in raters], axis=0) for key in raters[0]}
    tests, met = [], True
    for at, (name, judge) in enumerate(ratings_of(JUDGES).items()):
        draws = (comparisons(judge, experts, options.labels, rng) for _ in range(options.draws))
        drawn = [comparison for draw in draws for comparison in draw]
        rows = [figures(*comparison) for comparison in drawn]
        means = {key: float(np.mean([row[key] for row in rows])) for key in rows[0]}
        if not at:
            print(" " * 14, *(f"{key:>12}" for key in means))
        print(f"{name:<14}", *(f"{mean:>12.4f}" for mean in means.values()))
        met &= means["covers"] >= 0.94 and means["wrong"] <= 0.005
        met &= means["width"] <= means["labels alone"]
        tests += [test for test, _ in drawn]
    print(f"Largest gap to ppi-python's estimate: {(gap := largest_gap_to_peer(tests)):.1e}")
    return 0 if met and gap < 1e-9 else 1


if __name__ == "__main__":
    sys.exit(main())
