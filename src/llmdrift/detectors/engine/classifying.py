"""Runs a sequence classifier over texts, in batches of similar length."""

import json
from collections.abc import Iterator
from functools import partial

from llmdrift.detectors.engine.context import DetectorContext
from llmdrift.detectors.engine.memo import Job
from llmdrift.models.local.classifier import SequenceClassifier
from llmdrift.models.local.loading import CLASSIFIER


def classifier_jobs(context: DetectorContext, texts: list[str], labels: list[str]) -> Iterator[Job]:
    tokenizer = context.tokenizer("classifier")
    classifier = context.cached(
        "classifier",
        "classifier",
        lambda _: SequenceClassifier(context.fresh_model("classifier", CLASSIFIER), tokenizer),
    )
    most = min(context.count("max_tokens"), tokenizer.model_max_length)
    lengths = dict(zip(texts, map(len, tokenizer(texts, verbose=False)["input_ids"]), strict=True))

    def classify(batch: list[str]) -> dict[str, bytes]:
        rows = [tokenizer(text, truncation=True, max_length=most) for text in batch]
        return {
            text: json.dumps(
                {"labels": labels, "logits": row, "cut": lengths[text] > most}
            ).encode()
            for text, row in zip(batch, classifier.logits(rows).tolist(), strict=True)
        }

    waiting = sorted(texts, key=lambda text: -lengths[text])
    while waiting:
        rows = classifier.rows_within(context.budget, min(lengths[waiting[0]], most))
        yield partial(classify, waiting[:rows])
        del waiting[:rows]
