"""Two sides' scores on the same items, side by side: item by item, and column by column."""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

from llmdrift.decision import Better
from llmdrift.records import Item
from llmdrift.scoring.attempt import Scored
from llmdrift.scoring.scores import StudyScores, mean_of
from llmdrift.stats.column import Column

Sides = tuple[StudyScores, StudyScores]
"""The baseline's scores, and a candidate's."""


class Pair:
    """One item: each side's repeats, and their mean score."""

    __slots__ = ("_after", "_before", "baseline", "candidate")

    def __init__(
        self,
        before: tuple[Scored, ...],
        after: tuple[Scored, ...],
        baseline: float,
        candidate: float,
    ) -> None:
        # A tuple around each single repeat would take more memory than the pair itself.
        self._before = before[0] if len(before) == 1 else before
        self._after = after[0] if len(after) == 1 else after
        self.baseline, self.candidate = baseline, candidate

    @property
    def before(self) -> tuple[Scored, ...]:
        return (self._before,) if isinstance(self._before, Scored) else self._before

    @property
    def after(self) -> tuple[Scored, ...]:
        return (self._after,) if isinstance(self._after, Scored) else self._after

    @property
    def item(self) -> Item:
        return self.before[0].attempt.item

    @property
    def delta(self) -> float:
        return round(self.candidate - self.baseline, 12)

    def regressed(self, better: Better) -> bool:
        """Where neither way is better, a fall counts as a regression."""
        return self.delta > 0 if better == "lower" else self.delta < 0

    def unsure_sides(self) -> list[str]:
        """The sides whose score rests on a reading that the reader was unsure of."""
        sides = {"baseline": self.before, "candidate": self.after}
        return [name for name, side in sides.items() if any(s.score.unsure for s in side)]

    def contrast(self) -> tuple[Scored, Scored]:
        """One attempt of each side, chosen to show the difference."""
        low, high = (min, max) if self.delta >= 0 else (max, min)
        return low(self.before, key=_value), high(self.after, key=_value)


@dataclass(frozen=True)
class Pairing:
    pairs: Sequence[Pair]
    errors: int
    """Items left out because a side has only failures on them."""
    unscored: int
    """Items left out because the metric gave a side no score, such as an unreadable pair."""


def pair_up(baseline: StudyScores, candidate: StudyScores) -> Pairing:
    pairs: list[Pair] = []
    left_out: Counter[str] = Counter()
    for before, after in zip(baseline.by_item(), candidate.by_item(), strict=True):
        assert before[0].attempt.item.id == after[0].attempt.item.id
        first, second = _scored(before), _scored(after)
        if first and second:
            pairs.append(Pair(first, second, _mean(first), _mean(second)))
        else:
            failed = any(all(s.outcome == "error" for s in side) for side in (before, after))
            left_out["errors" if failed else "unscored"] += 1
    return Pairing(pairs, left_out["errors"], left_out["unscored"])


def paired_columns(
    baseline: StudyScores, candidate: StudyScores
) -> Iterator[tuple[Column, Column]]:
    """The study's score first. The two columns of a measure share one scale."""
    yield _on_one_scale(baseline.score_column, candidate.score_column)
    for name, column in {**candidate.columns, **baseline.columns}.items():
        yield _on_one_scale(
            *(
                side.columns.get(name) or column.emptied(side.shape)
                for side in (baseline, candidate)
            )
        )


def _on_one_scale(before: Column, after: Column) -> tuple[Column, Column]:
    before = before.fitted(after)
    return before, replace(after, measure=before.measure)


def _scored(repeats: tuple[Scored, ...]) -> tuple[Scored, ...]:
    if len(repeats) == 1:
        return () if repeats[0].value is None else repeats
    return tuple(scored for scored in repeats if scored.value is not None)


def _value(scored: Scored) -> float:
    return scored.value or 0.0


def _mean(repeats: Sequence[Scored]) -> float:
    return _value(repeats[0]) if len(repeats) == 1 else mean_of([s.value for s in repeats]) or 0.0
