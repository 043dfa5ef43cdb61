"""A sequence classifier, whose likeliest class stands for one of a study's replies."""

import math
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from llmdrift.errors import UsageError, suggest
from llmdrift.models.backends.hf import prompts
from llmdrift.models.backends.hf.batcher import Batcher, Job, Loaded, Unanswerable
from llmdrift.models.base import Deliver
from llmdrift.models.local.classifier import Features, SequenceClassifier
from llmdrift.records import Request


@dataclass(eq=False)
class _Example(Job):
    features: Features
    replies: list[str]


class Classifier(Batcher[_Example]):
    def __init__(
        self, loaded: Loaded, batch_size: int | None, label_map: Mapping[str, Any]
    ) -> None:
        config = loaded.model.config
        if config.num_labels < 2:
            raise UsageError(f"hf:{loaded.name} gives a score, not a class. Name a classifier.")
        super().__init__(loaded, batch_size or (16 if loaded.device == "cpu" else 64))
        self._classifier = SequenceClassifier(loaded.model, loaded.tokenizer)
        classes = [str(config.id2label[place]) for place in range(config.num_labels)]
        self._classes = rename_classes(classes, label_map)

    def _prepare(self, request: Request) -> _Example:
        replies = replies_for(self._classes, request.labels)
        texts = request.inputs or (request.prompt,)
        if len(texts) > 2:
            raise UsageError(f"A classifier takes one text or a pair, not {len(texts)}.")
        # A literal "</s>" stays text: BART needs as many real ones in every row of a batch.
        features = prompts.tokenize(self.loaded.tokenizer, *texts, split_special_tokens=True)
        if not features["input_ids"]:
            raise Unanswerable("The text is empty.")
        prompts.check_length(features["input_ids"], self.loaded.context)
        return _Example(request, features["input_ids"], {"inputs": list(texts)}, features, replies)

    def _rows_within(self, tokens: int, longest: int) -> int:
        return self._classifier.rows_within(tokens, longest)

    def _step(self, deliver: Deliver) -> None:
        examples = self._start_similar()
        logits = self._classifier.logits([example.features for example in examples])
        for example, row in zip(examples, logits.log_softmax(-1).tolist(), strict=True):
            self._finish(example, deliver, **self._verdict(example, row))

    def _verdict(self, example: _Example, logprobs: list[float]) -> dict[str, Any]:
        if not all(map(math.isfinite, logprobs)):
            return {"error": self._not_a_number}
        ranked = sorted(range(len(logprobs)), key=lambda place: -logprobs[place])
        extra: dict[str, Any] = {"class": self._classes[ranked[0]]}
        if count := example.request.settings.top_logprobs:
            top = ranked[:count]
            extra["top_logprobs"] = {self._classes[place]: logprobs[place] for place in top}
        text = example.replies[ranked[0]]
        return {"text": text, "finish_reason": "stop", "completion_tokens": 0, "extra": extra}


def rename_classes(classes: Sequence[str], label_map: Mapping[str, Any]) -> list[str]:
    """`label_map` names a class as the checkpoint does, or by its number."""
    places = {str(place): place for place in range(len(classes))}
    places |= {_plain(name): place for place, name in enumerate(classes)}
    renamed = list(classes)
    for old, new in label_map.items():
        if (place := places.get(_plain(str(old)))) is None:
            raise UsageError(f"--label-map names no class '{old}'. {suggest(str(old), classes)}")
        if not isinstance(new, str) or not new.strip():
            raise UsageError(f"--label-map must give '{old}' a name in quotes, not {new!r}.")
        renamed[place] = new
    return renamed


def replies_for(classes: Sequence[str], labels: Mapping[str, Sequence[str]] | None) -> list[str]:
    """The reply that each class stands for. Every class needs one, and every reply a class."""
    if not labels:
        return list(classes)
    known = {_plain(reply): reply for reply in labels}
    known |= {_plain(name): reply for reply, names in labels.items() for name in names}
    replies = [known.get(_plain(name), "") for name in classes]
    if set(replies) != set(labels):
        wanted = "; ".join(f"{reply} ({', '.join(names)})" for reply, names in labels.items())
        example = next((name for names in labels.values() for name in names), next(iter(labels)))
        raise UsageError(
            f"The classifier's classes ({', '.join(classes)}) do not match this study's answers: "
            f"{wanted}. If they mean the same, rename them, as in "
            f"""--label-map '{{"{classes[0]}": "{example}"}}'. """
            "If not, name a classifier that was trained for this task."
        )
    return replies


def _plain(name: str) -> str:
    return re.sub(r"[\s_-]+", " ", name).strip().casefold()
