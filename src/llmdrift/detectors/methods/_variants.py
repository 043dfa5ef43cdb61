"""For detectors that compare a text with rewritten variants of it."""

import json
from collections.abc import Callable, Iterator, Sequence
from functools import partial

from llmdrift.detectors.detector import REGENERATION_TOKENS, Score, Scores
from llmdrift.detectors.engine.context import DetectorContext
from llmdrift.detectors.engine.token_stats import TokenStats
from llmdrift.detectors.store import Job

PERTURBATION_OPTIONS = ("scorer", "filler", "perturbations", "max_tokens", "seed")
# Bounds the statistics in memory, since each text may have a hundred variants.
_TEXTS_AT_ONCE = 64

Variants = Callable[[DetectorContext, Sequence[str]], list[list[str]]]
Contrast = Callable[[TokenStats, list[TokenStats]], float | None]


def perturbations(context: DetectorContext, texts: Sequence[str]) -> list[list[str]]:
    """Stored, so detectgpt and npr share them."""
    return _stored(context, texts, "perturbations", "filler")


def regenerations(context: DetectorContext, texts: Sequence[str]) -> list[list[str]]:
    most = context.count("max_tokens")
    return _stored(
        context, texts, "regenerations", "scorer", max_tokens=most, cap=REGENERATION_TOKENS
    )


def _stored(
    context: DetectorContext, texts: Sequence[str], kind: str, role: str, **more: int
) -> list[list[str]]:
    def job(text: str) -> dict[str, bytes]:
        from llmdrift.detectors.engine.rewriting import REWRITERS

        return {text: json.dumps(REWRITERS[kind](context, text)).encode()}

    def jobs(missing: list[str]) -> Iterator[Job]:
        return (partial(job, text) for text in missing)

    count, seed = context.count(kind), context.options.seed
    stored = context.remembered(kind, [role], texts, jobs, count=count, seed=seed, **more)
    return [json.loads(value) for value in stored]


def against(variants_of: Variants, contrast: Contrast) -> Score:
    def score(context: DetectorContext, texts: Sequence[str]) -> Scores:
        own, variants = context.tokens(texts), variants_of(context, texts)
        scores = []
        for start in range(0, len(texts), _TEXTS_AT_ONCE):
            block = slice(start, start + _TEXTS_AT_ONCE)
            measured = iter(
                context.tokens([variant for group in variants[block] for variant in group])
            )
            for stats, group in zip(own[block], variants[block], strict=True):
                others = list(filter(len, [next(measured) for _ in group]))
                scores.append(contrast(stats, others) if len(stats) and others else None)
        return scores

    return score
