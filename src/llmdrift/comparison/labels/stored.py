"""Labels in the store. They are people's judgments, so they are deleted as a judge's are."""

import json
from collections.abc import Iterator

import numpy as np

from llmdrift.comparison.labels.matching import Labels
from llmdrift.comparison.labels.scale import Scales, label_columns
from llmdrift.comparison.labels.sheet import labelled_attempts, reply_digest
from llmdrift.comparison.result import StudyComparison
from llmdrift.decision import Measure
from llmdrift.records import Reply
from llmdrift.scoring import Attempt
from llmdrift.scoring.judges.tasks import digest
from llmdrift.store import Store

_PREFIX = "label:"


def save_labels(store: Store, labels: Labels, study: StudyComparison) -> None:
    for key, (row, side), attempts in _cells(study, labels.scale):
        if (value := labels.columns[side].value(row)) is not None:
            replies = (attempt.exchanges[-1].reply.text for attempt in attempts)
            store.save_judgment(key, Reply(repr(value)), [attempts[0].item, *replies])


def stored_labels(store: Store, study: StudyComparison) -> Labels | None:
    """The stored labels on exactly these replies: scores if there are any, or else winners."""
    if study.main.measure.distance or not (stored := store.judgments_under(_PREFIX)):
        return None
    for scale in Scales.of(study.main.measure):
        values = np.full((len(study.baseline_scores.study.items), 2), np.nan)
        for key, cell, _ in _cells(study, scale):
            if key in stored:
                values[cell] = float(stored[key].text)
        if not np.isnan(values).all():
            return Labels(label_columns(scale, values), "stored")
    return None


def _cells(
    study: StudyComparison, scale: Measure
) -> Iterator[tuple[str, tuple[int, int], list[Attempt]]]:
    """Each label's key, its row and side, and the replies that it is about. A win is about both.

    The metric's settings are in the key, as a grade on one criterion is none on another.
    """
    scores = study.baseline_scores
    asked = json.dumps([scale.name, dict(scores.metric.settings)], default=str)
    for pair in study.pairs:
        attempts = labelled_attempts(pair)
        for side, attempt in enumerate(attempts):
            about = [attempt, attempts[1 - side]] if scale.zero_sum else [attempt]
            key = _PREFIX + digest(asked, *map(reply_digest, about))
            yield key, (scores.positions[pair.item.id], side), about
