"""A sequence classifier, whose reply is the name of its likeliest class."""

import math
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from llmdrift.errors import UsageError
from llmdrift.models.backends.hf import prompts
from llmdrift.models.backends.hf.batcher import Batcher, Job, Unanswerable
from llmdrift.models.backends.hf.labels import rename_classes, replies_for
from llmdrift.models.backends.hf.loaded import Loaded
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
