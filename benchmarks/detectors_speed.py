"""Six detectors on the GPT-4o family's xsum texts, against two yardsticks in the same run.

The baseline is the usual script: a forward pass for each detector and text, and a sort for ranks.
The bare pass computes each text's logits and nothing else. Both get a loaded model with the kernels
and threads that llmdrift uses, while llmdrift's own time includes loading its model, its store and
the bootstrap. GPT-2, float32, CPU. Exits with 1 if a target is missed.

With `--device cuda` the model is in half precision, and the bare pass is batched.
"""

import argparse
import os
import tempfile
import time
from collections.abc import Callable
from functools import partial
from typing import Any
from unittest.mock import patch

import torch

from benchmarks._process import report_targets
from llmdrift.detectors.api import detect
from llmdrift.detectors.data.selection import select
from llmdrift.detectors.engine.context import DetectorContext
from llmdrift.detectors.options import DetectorOptions, Selection
from llmdrift.models.local import loading

SETTINGS: dict[str, Any] = {"scorer": "hf:openai-community/gpt2", "device": "cpu"}
FASTER_THAN_BASELINE = 12
SHARE_OF_BARE_PASS = 0.75
ROWS_ON_A_GPU = 64


def log_p(logits: Any, targets: Any) -> Any:
    return logits.log_softmax(-1).gather(1, targets)


def ranks(logits: Any, targets: Any) -> Any:
    return (logits.argsort(descending=True) == targets).nonzero()[:, 1].float() + 1


def entropy(logits: Any, _: Any) -> Any:
    every = logits.log_softmax(-1)
    return -(every.exp() * every).sum(-1).mean()


def curvature(logits: Any, targets: Any) -> Any:
    every, p = logits.log_softmax(-1), logits.softmax(-1)
    mean = (p * every).sum(-1)
    variance = (p * every.square()).sum(-1) - mean.square()
    return (every.gather(1, targets).sum() - mean.sum()) / variance.sum().sqrt()


PLAIN: dict[str, Callable[[Any, Any], Any]] = {
    "likelihood": lambda *both: log_p(*both).mean(),
    "rank": lambda *both: -ranks(*both).mean(),
    "logrank": lambda *both: -ranks(*both).log().mean(),
    "entropy": entropy,
    "lrr": lambda *both: -log_p(*both).mean() / ranks(*both).log().mean(),
    "fast-detectgpt": curvature,
}


@torch.inference_mode()
def each_text(model: Any, encoded: list[Any], score: Callable[[Any, Any], Any]) -> list[float]:
    return [
        float(score(model(ids, use_cache=False).logits[0, :-1], ids[0, 1:, None]))
        for ids in encoded
    ]


@torch.inference_mode()
def in_batches(model: Any, encoded: list[Any]) -> None:
    rows = sorted((ids[0] for ids in encoded), key=len)
    for start in range(0, len(rows), ROWS_ON_A_GPU):
        batch = torch.nn.utils.rnn.pad_sequence(rows[start : start + ROWS_ON_A_GPU], True)
        logits = model(batch, use_cache=False).logits
    float(logits[0, 0, 0])  # waits for the device


def timed(label: str, work: Callable[[], Any]) -> tuple[float, Any]:
    started = time.perf_counter()
    result = work()
    seconds = time.perf_counter() - started
    print(f"{label:24}{seconds:9.2f} s", flush=True)
    return seconds, result


def measure(limit: int | None, with_baseline: bool) -> dict[str, bool]:
    files, _ = select(Selection(("gpt-4o",), domain=("xsum",), limit=limit))
    texts = [text for file in files for pair in file.pairs for text in (pair.human, pair.machine)]
    scorer = DetectorContext(DetectorOptions(**SETTINGS)).causal("scorer")
    encoded = [torch.tensor([ids], device=scorer.device) for ids, _ in scorer.encode(texts, 10**9)]
    tokens = sum(ids.numel() for ids in encoded)
    print(f"{len(texts):,} texts, {tokens:,} tokens, {torch.get_num_threads()} threads")
    each_text(scorer.model, encoded[:2], curvature)

    def run() -> Any:
        return detect("gpt-4o", list(PLAIN), domain="xsum", limit=limit, **SETTINGS)

    cold, result = timed("llmdrift, cold store", run)
    with patch.object(loading, "load_model", wraps=loading.load_model) as load:
        timed("llmdrift, second run", run)
    one_by_one = partial(each_text, score=lambda *_: 0)
    bare_pass = one_by_one if scorer.device.type == "cpu" else in_batches
    bare, _ = timed("bare forward pass", lambda: bare_pass(scorer.model, encoded))
    targets = {
        "the second run loads no model": not load.called,
        f"{cold / bare:.2f} of a bare pass (at most {SHARE_OF_BARE_PASS})": cold / bare
        <= SHARE_OF_BARE_PASS,
    }
    if with_baseline:
        plain, scores = timed(
            "one detector at a time",
            lambda: [
                each for score in PLAIN.values() for each in each_text(scorer.model, encoded, score)
            ],
        )
        both = zip(result.items(), scores, strict=True)
        worst = max(abs(row["score"] - score) / max(1, abs(score)) for row, score in both)
        faster = plain / cold
        targets[f"the scores agree to {worst:.0e} (at most 1e-03)"] = worst <= 1e-3
        targets[f"{faster:.1f} times the baseline's speed (at least {FASTER_THAN_BASELINE})"] = (
            faster >= FASTER_THAN_BASELINE
        )
    return targets


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--limit", type=int, help="pairs of each file; all 150 take hours")
    parser.add_argument("--no-baseline", action="store_true", help="skip the slow baseline")
    parser.add_argument("--device", default=SETTINGS["device"])
    arguments = parser.parse_args()
    SETTINGS["device"] = arguments.device
    with tempfile.TemporaryDirectory() as folder:
        os.environ["LLMDRIFT_HOME"] = folder
        targets = measure(arguments.limit, not arguments.no_baseline)
    report_targets(targets)


if __name__ == "__main__":
    main()
