"""Labels in the store. They are people's judgments, so they are deleted as a judge's are."""

from collections.abc import Iterator

import numpy as np

from llmdrift.comparison.labels.matching import Labels
from llmdrift.comparison.labels.scale import Scales, label_columns
from llmdrift.comparison.labels.sheet import labelled_attempts, reply_digest
from llmdrift.comparison.result import StudyComparison
from llmdrift.decision import Measure
from llmdrift.records import Item, Reply
from llmdrift.scoring import Attempt
from llmdrift.scoring.judge_tasks import digest
from llmdrift.store import Store

_PREFIX = "label:"


def save_labels(store: Store, labels: Labels, study: StudyComparison) -> None:
    for row, side, replies in _cells(study, scale := labels.scale):
        if (value := labels.columns[side].value(row)) is not None:
            about: list[str | Item] = [attempt.exchanges[-1].reply.text for attempt in replies]
            store.save_judgment(_key(scale, replies), Reply(repr(value)), [replies[0].item, *about])


def stored_labels(store: Store, study: StudyComparison) -> Labels | None:
    """Those on any of these very replies: scores if there are any, and else winners."""
    if study.main.measure.distance or not (stored := store.judgments_under(_PREFIX)):
        return None
    for scale in Scales.of(study.main.measure):
        values = np.full((len(study.baseline_scores.study.items), 2), np.nan)
        for row, side, replies in _cells(study, scale):
            if label := stored.get(_key(scale, replies)):
                values[row, side] = float(label.text)
        if not np.isnan(values).all():
            return Labels(label_columns(scale.fitted_to(values.flat), values), "stored")
    return None


def _cells(study: StudyComparison, scale: Measure) -> Iterator[tuple[int, int, list[Attempt]]]:
    """Each row and side, with the replies that its label is about. A win is about both."""
    for pair in study.pairs:
        row, attempts = study.baseline_scores.positions[pair.item.id], labelled_attempts(pair)
        for side, attempt in enumerate(attempts):
            yield row, side, [attempt, attempts[1 - side]] if scale.zero_sum else [attempt]


def _key(scale: Measure, replies: list[Attempt]) -> str:
    return _PREFIX + digest(scale.name, *map(reply_digest, replies))
