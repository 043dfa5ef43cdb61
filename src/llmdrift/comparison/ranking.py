"""Several candidates against one baseline."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any, overload

from llmdrift.comparison.result import Comparison, Rules, StudyComparison
from llmdrift.frames import Displayed
from llmdrift.options.verdict import FailOn
from llmdrift.scoring import mean_of


@dataclass(frozen=True)
class Comparisons(Displayed, Sequence[Comparison]):
    """One comparison for each candidate, in the order given, corrected for how many there are."""

    comparisons: Sequence[Comparison]

    @overload
    def __getitem__(self, at: int) -> Comparison: ...
    @overload
    def __getitem__(self, at: slice) -> Sequence[Comparison]: ...
    def __getitem__(self, at: int | slice) -> Comparison | Sequence[Comparison]:
        return self.comparisons[at]

    def __len__(self) -> int:
        return len(self.comparisons)

    @property
    def valid(self) -> bool:
        return all(each.valid for each in self)

    def ranked(self) -> list[Comparison]:
        """Best first: none that is invalid or regressed, then by score, then the cheapest."""
        return sorted(self, key=_rank)

    def tripped(self, fail_on: Rules = None) -> list[Comparison]:
        """The candidates that fail the gate."""
        return [each for each in self if each.tripped(fail_on)]

    def check(self, *fail_on: FailOn) -> None:
        """Raises `AssertionError` if any candidate fails the gate."""
        __tracebackhide__ = True
        failures = []
        for each in self:
            try:
                each.check(*fail_on)
            except AssertionError as failure:
                failures.append(str(failure))
        if failures:
            raise AssertionError("\n\n".join(failures))

    def to_dict(self) -> dict[str, Any]:
        return {
            "comparisons": [each.to_dict() for each in self],
            "ranking": [each.candidate for each in self.ranked()],
        }

    def item_rows(self) -> Iterator[dict[str, Any]]:
        return ({"candidate": each.candidate, **row} for each in self for row in each.item_rows())


def _rank(comparison: Comparison) -> tuple[Any, ...]:
    verdicts = [study.verdict for study in comparison.studies]
    costs = (
        measure.sides["candidate"]["mean"] or 0
        for name in ("cost", "reply_tokens")
        for measure in comparison.studies[0].measures
        if measure.name == name
    )
    gain = mean_of([_gain(study) for study in comparison.studies]) or 0
    return "invalid" in verdicts, "regressed" in verdicts, -gain, next(costs, 0)


def _gain(study: StudyComparison) -> float | None:
    """The mean over the score and its checks, as a share of each one's scale."""
    gains = []
    for each in study.gating:
        if found := each.difference:
            bounds, sign = each.measure.bounds, -1 if each.measure.better == "lower" else 1
            scale = bounds[1] - bounds[0] if bounds else abs(found.baseline) or 1
            undirected = each.measure.better == "neither" and not study.silence_regresses
            gains.append((-abs(found.delta) if undirected else sign * found.delta) / scale)
    return mean_of(gains)
