"""Without references: how often damage is `regressed`, and how often a real update is.

Prints Markdown.
"""

import argparse
import random
from collections.abc import Callable, Sequence
from dataclasses import replace
from itertools import permutations
from statistics import mean

from benchmarks._process import report_targets
from llmdrift.comparison import StudyComparison, compare_scores, with_verdicts
from llmdrift.comparison.faults import compare_faults
from llmdrift.options import ScoringOptions, StudyOptions, VerdictOptions
from llmdrift.records import Reply
from llmdrift.scoring import Scorer, StudyScores, pair_up
from llmdrift.sources import get_dataset
from llmdrift.stats.tests import Design
from llmdrift.studies import Study, load_studies

PAGES = (
    "502 Bad Gateway",
    "<html><head><title>503 Service Unavailable</title></head><body>Try later.</body></html>",
    "Der Dienst ist vorübergehend nicht verfügbar. Bitte versuchen Sie es später erneut.",
    "服务器繁忙，请稍后再试。",
    "Ошибка сервера. Код запроса: {id}",
    '{{"error": {{"message": "You exceeded your current quota.", "request_id": "req_{id}"}}}}',
)
TOOL_STUDIES = ("bfcl-simple", "bfcl-multiple", "bfcl-parallel", "bfcl-relevance")
Damage = Callable[[str, str, random.Random], str]
DAMAGES: dict[str, Damage] = {
    "One of six error pages": lambda _, __, rng: rng.choice(PAGES).format(id=rng.getrandbits(32)),
    "Cut at a random place": lambda text, _, rng: text[: int(len(text) * rng.uniform(0.1, 0.8))],
    "Another prompt's reply": lambda _, other, __: other,
}


def ungraded(name: str) -> Study:
    [study] = load_studies([name], StudyOptions(full=True), ScoringOptions())
    items = [replace(item, reference=None) for item in study.items]
    return replace(study.with_spec(reference=None, metric=None), items=items)


def scored(study: Study, replies: Sequence[Reply]) -> StudyScores:
    slots = {(item.id, "", 0): reply for item, reply in zip(study.items, replies, strict=True)}
    return Scorer(study).score(slots)


def recorded(study: Study) -> dict[str, StudyScores]:
    source = get_dataset(study.spec.dataset).recorded
    assert source
    replies = source.load()
    return {m: scored(study, [replies[m][item.id] for item in study.items]) for m in source.models}


def has_faults(before: StudyScores, after: StudyScores) -> bool:
    """At half of alpha, as the test of the text has the other half."""
    tests, _ = compare_faults(pair_up(before, after).pairs, None, Design(), 0.03)
    return any((test.p_value or 0) <= 0.025 for test in tests)


def compared(before: StudyScores, after: StudyScores) -> StudyComparison:
    return with_verdicts([compare_scores(before, after, VerdictOptions())], VerdictOptions())[0]


def found(models: dict[str, StudyScores], damage: Damage, n: int, share: float, seed: int) -> bool:
    """The damage is done to a second sample of the model."""
    rng = random.Random(seed)
    items = rng.sample(list(models["gpt4"].study.items), n)
    texts = [reply.text for reply in models["gpt4"].take(items).replies().values()]
    replies = [
        Reply(damage(text, texts[at - 1], rng) if at < share * n else text)
        for at, text in enumerate(texts)
    ]
    before = models["gpt4_0314"].take(items)
    return has_faults(before, scored(before.study, replies))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--draws", type=int, default=20)
    draws = parser.parse_args().draws
    models, alarms = recorded(ungraded("alpaca-eval")), {}
    sizes = [(40, 1.0), (40, 0.3), (100, 0.3)]
    print("| Damage | " + " | ".join(f"{s:.0%} of {n}" for n, s in sizes) + " |\n|---|---|---|---|")
    for name, damage in DAMAGES.items():
        rates = (
            mean(found(models, damage, *size, seed) for seed in range(draws)) for size in sizes
        )
        print(f"| {name} | " + " | ".join(f"{rate:.0%}" for rate in rates) + " |", flush=True)
    items = list(models["gpt4"].study.items)
    for n in (40, len(items)):
        pairs = list(permutations(models.values(), 2))
        drawn = (random.Random(seed).sample(items, n) for seed in range(len(pairs)))
        alarms[f"AlpacaEval, {n} items"] = [
            has_faults(a.take(some), b.take(some))
            for (a, b), some in zip(pairs, drawn, strict=True)
        ]
    for name in TOOL_STUDIES:
        sides = permutations(recorded(ungraded(name)).values(), 2)
        results = (compared(*pair).behaviour for pair in sides)
        alarms[name] = [any(t.verdict == "regressed" for t in tests) for tests in results]
    print("\n| Two recorded models | Pairs | Regressed |\n|---|---|---|")
    for name, raised in alarms.items():
        print(f"| {name} | {len(raised)} | {sum(raised)} |")
    prose = [raised for name, raised in alarms.items() if name not in TOOL_STUDIES]
    report_targets({"No real prose is regressed": not any(map(any, prose))})


if __name__ == "__main__":
    main()
