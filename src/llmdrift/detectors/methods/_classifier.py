"""Any sequence classifier as a detector: the probability of its machine class."""

import json
import re
from collections.abc import Iterator, Sequence
from functools import partial
from typing import Any

import numpy as np

from llmdrift.detectors.detector import Detector, Scores
from llmdrift.detectors.engine.context import DetectorContext
from llmdrift.detectors.store import Job
from llmdrift.errors import UsageError
from llmdrift.models.local.loading import CLASSIFIER, load_config

MAX_TOKENS = 512
_MACHINE_WORDS = {"fake", "machine", "ai", "llm", "gpt", "chatgpt", "generated", "synthetic"}
_HUMAN_WORDS = {"real", "human", "not", "non"}


def classifier(
    summary: str, checkpoint: str, card_class: int | None = None, fixed: bool = False
) -> Detector:
    """`card_class` is the machine class by the model's card, for a config that names none."""
    defaults = {"classifier": checkpoint, "max_tokens": MAX_TOKENS}
    return Detector(
        summary,
        partial(_score, card_class),
        uses=("classifier", "machine_label", "max_tokens"),
        presets={"laptop": defaults, "paper": defaults},
        fixed={"classifier": checkpoint} if fixed else {},
    )


def machine_class(labels: Sequence[str], asked: str | None, card_class: int | None) -> int:
    if asked is not None:
        names = {str(at): at for at in range(len(labels))}
        names |= {label.lower(): at for at, label in enumerate(labels)}
        if asked.lower() not in names:
            raise UsageError(f"The classifier has no class '{asked}'. It has: {', '.join(labels)}.")
        return names[asked.lower()]
    words = [set(re.findall("[a-z]+", label.lower())) for label in labels]
    others = [at for at, in_label in enumerate(words) if not in_label & _HUMAN_WORDS]
    named = [at for at in others if words[at] & _MACHINE_WORDS]
    for candidates in (named, others, [] if card_class is None else [card_class]):
        if len(candidates) == 1:
            return candidates[0]
    raise UsageError(
        f"Cannot tell which of the classifier's classes means machine: {', '.join(labels)}. "
        "Look it up in the model's card, and pass --machine-label."
    )


def _score(card_class: int | None, context: DetectorContext, texts: Sequence[str]) -> Scores:
    def jobs(missing: list[str]) -> Iterator[Job]:
        names = context.cached("classifier", "config", load_config).id2label
        labels = [names[at] for at in sorted(names)]
        machine_class(labels, context.options.machine_label, card_class)  # fails before any pass
        return _batches(context, missing, labels)

    def probability(text: str, stored: dict[str, Any]) -> float:
        if stored["cut"]:
            context.truncated.add(text)
        chosen = machine_class(stored["labels"], context.options.machine_label, card_class)
        # A lone logit is the log odds of its class.
        logits = stored["logits"] if len(stored["logits"]) > 1 else [*stored["logits"], 0]
        return float(np.exp(logits[chosen] - np.logaddexp.reduce(logits)))

    most = context.count("max_tokens")
    worded = [text for text in texts if text.strip()]
    stored = context.remembered("classes", ["classifier"], worded, jobs, max_tokens=most)
    by_text = dict(zip(worded, map(json.loads, stored), strict=True))
    return [probability(text, by_text[text]) if text in by_text else None for text in texts]


def _batches(context: DetectorContext, texts: list[str], labels: list[str]) -> Iterator[Job]:
    """Batches of similar length, the longest first."""
    from llmdrift.models.local.classifier import SequenceClassifier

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
