from collections.abc import Iterable, Sequence

from llmdrift.errors import UsageError
from llmdrift.records import Item
from llmdrift.scoring import Attempt, Metric, Score

_SCORES = {True: Score(1.0), False: Score(0.0)}
_NO_REFERENCE = Score(None, detail="the item has no reference")


class ExactMatch(Metric):
    measure = "accuracy"

    def prepare(self, items: Sequence[Item]) -> None:
        if all(item.reference is None for item in items):
            raise UsageError("exact_match needs right answers. Set `reference` to their column.")

    def score(self, attempts: Sequence[Attempt]) -> Iterable[Score]:
        return (
            _NO_REFERENCE if attempt.item.reference is None else _SCORES[attempt.correct]
            for attempt in attempts
        )


METRIC = ExactMatch
