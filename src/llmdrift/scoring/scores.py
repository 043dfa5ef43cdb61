"""One model's scores on one study."""

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import asdict, dataclass, field, replace
from functools import cached_property
from itertools import groupby
from typing import Any, NamedTuple

from llmdrift.records import OUTCOMES, Outcome, Scoring
from llmdrift.scoring.column import Column
from llmdrift.scoring.measure import Better, Measure
from llmdrift.scoring.metric import Attempt, Metric, Score, Summary
from llmdrift.studies import Study
from llmdrift.terminal import excerpt

HIDDEN = "[hidden: pass --show-sensitive]"
_IF_MOST: dict[Outcome, str] = {
    "truncated": "were cut off before an answer. A higher --max-tokens may help.",
    "unreadable": "have no answer that the reader can find. Check the prompt and --reader.",
}


class Scored(NamedTuple):
    attempt: Attempt
    score: Score
    outcome: Outcome

    @property
    def value(self) -> float | None:
        return self.score.value

    @property
    def answer(self) -> str | None:
        return self.attempt.answer if self.score.answer is None else self.score.answer

    @property
    def length(self) -> int:
        return sum(len(each.reply.text) for each in self.attempt.exchanges)


def mean_of(values: Sequence[float | None]) -> float | None:
    """Of the values that exist. No values means no score, not 0."""
    present = [value for value in values if value is not None]
    return sum(present) / len(present) if present else None


@dataclass(frozen=True)
class StudyScores:
    """One model's scores on one study."""

    study: Study
    metric: Metric
    scoring: Scoring
    scored: Sequence[Scored]
    """In item order; an item's repeats are adjacent."""
    notes: Sequence[str] = ()
    columns: Mapping[str, Column] = field(default_factory=dict)
    """Every measure beside the main one, by name."""

    def __repr__(self) -> str:
        """Without the items: a notebook would print them all, the sensitive ones too."""
        return f"StudyScores({self.study.name!r}, n={self.n}, score={self.score})"

    @cached_property
    def main(self) -> Measure:
        """The measure of `score`, as the study names and directs it."""
        spec, declared = self.study.spec, self.metric.describe()
        name, better = spec.measure or declared.name, spec.better or declared.better
        return replace(declared, name=name, better=better)

    @property
    def measure(self) -> str:
        return self.main.name

    @property
    def better(self) -> Better:
        return self.main.better

    def by_item(self) -> Iterator[tuple[Scored, ...]]:
        for _, repeats in groupby(self.scored, key=lambda each: each.attempt.item.id):
            yield tuple(repeats)

    @cached_property
    def item_values(self) -> list[float]:
        """The item is the unit: its repeats are averaged first."""
        means = (mean_of([each.value for each in repeats]) for repeats in self.by_item())
        return [mean for mean in means if mean is not None]

    @property
    def n(self) -> int:
        return len(self.item_values)

    @property
    def score(self) -> float | None:
        return mean_of(self.item_values)

    @cached_property
    def outcomes(self) -> dict[Outcome, int]:
        counts = Counter(each.outcome for each in self.scored)
        return {outcome: counts[outcome] for outcome in OUTCOMES}

    @cached_property
    def errors(self) -> list[tuple[str, int]]:
        """The commonest reasons, with their counts."""
        failed = (each for each in self.scored if each.outcome == "error")
        return Counter(each.score.detail or "unknown" for each in failed).most_common(3)

    @cached_property
    def also(self) -> dict[str, float | None]:
        names = dict.fromkeys(name for each in self.scored for name in each.score.also or ())
        return {n: mean_of([(each.score.also or {}).get(n) for each in self.scored]) for n in names}

    @cached_property
    def summary(self) -> Summary:
        measured = [each for each in self.scored if each.outcome != "error"]
        if not measured:
            return Summary()
        return self.metric.summarize([m.attempt for m in measured], [m.score for m in measured])

    @cached_property
    def warnings(self) -> list[str]:
        """The metric's own, whether the score mostly reflects settings, and the back end's."""
        of_settings = [
            f"{self.outcomes[outcome] / len(self.scored):.0%} of the replies {advice}"
            for outcome, advice in _IF_MOST.items()
            if self.outcomes[outcome] > len(self.scored) / 2
        ]
        own = self.summary.warnings
        # A metric that leaves such replies out has said so itself.
        explained = own and self.metric.conditional
        return [*own, *(() if explained else of_settings), *self._of_back_end()]

    def _of_back_end(self) -> Iterator[str]:
        said = Counter(str(text) for extra in self._extras() for text in extra.get("warnings", ()))
        total = sum(len(each.attempt.exchanges) for each in self.scored) if said else 0
        for text, count in said.most_common(5):
            yield f"{count:,} of {total:,} replies: {excerpt(text, 300)}"

    def _extras(self) -> Iterator[Mapping[str, Any]]:
        return (e.reply.extra for s in self.scored for e in s.attempt.exchanges if e.reply.extra)

    @cached_property
    def served(self) -> dict[str, list[str]]:
        """The model names and fingerprints that the server gave."""
        seen = {
            (e.reply.model, e.reply.fingerprint) for s in self.scored for e in s.attempt.exchanges
        }
        return {
            "models": sorted({model for model, _ in seen if model}),
            "fingerprints": sorted({fingerprint for _, fingerprint in seen if fingerprint}),
            "providers": sorted({str(e["provider"]) for e in self._extras() if e.get("provider")}),
        }

    def check_details(self, scored: Scored) -> dict[str, str]:
        """By check: why this attempt failed it, its error, or a judge's reasons."""
        if not (checks := {n: each for n, each in self.columns.items() if each.kind == "check"}):
            return {}
        at = self._positions[scored.attempt.item.id, scored.attempt.repeat]
        said = (
            (name, each.errors.get(at) or each.details.get(at)) for name, each in checks.items()
        )
        return {name: text for name, text in said if text}

    @cached_property
    def _positions(self) -> dict[tuple[str, int], int]:
        return {(s.attempt.item.id, s.attempt.repeat): at for at, s in enumerate(self.scored)}

    def to_dict(self) -> dict[str, Any]:
        from llmdrift.stats import mean_interval

        bounds = self.main.fitted_to(self.item_values).bounds
        return {
            "study": self.study.name,
            "n": self.n,
            "score": self.score,
            "ci": list(mean_interval(self.item_values, bounds=bounds)) if self.n else None,
            "measure": self.measure,
            "better": self.better,
            "scoring": self.scoring,
            "outcomes": self.outcomes,
            "errors": [{"reason": reason, "count": count} for reason, count in self.errors],
            "also": self.also,
            "figures": [asdict(figure) for figure in self.summary.figures],
            "served": self.served,
            "warnings": [*self.notes, *self.warnings],
            **self.summary.details,
        }

    def item_rows(self) -> Iterator[dict[str, Any]]:
        """What `--items` writes: a row for each item and repeat."""
        checks = [name for name, each in self.columns.items() if each.kind == "check"]
        further = {name: each for name, each in self.columns.items() if each.kind != "usage"}
        judged = any(each.score.reason for each in self.scored)
        for at, each in enumerate(self.scored):
            attempt, last = each.attempt, each.attempt.exchanges[-1]
            row: dict[str, Any] = {
                "study": self.study.name,
                "id": attempt.item.id,
                "repeat": attempt.repeat,
                "prompt": last.prompt,
                "reply": None if last.reply.error else last.reply.text,
                "answer": each.answer,
                "reference": attempt.item.reference,
                "score": each.value,
                "outcome": each.outcome,
                "finish_reason": last.reply.finish_reason,
                "detail": each.score.detail,
            }
            if calls := last.reply.tool_calls:
                row["tool_calls"] = [{"name": c.name, "arguments": c.arguments} for c in calls]
            if judged:
                row["reason"] = each.score.reason
            row |= {f"score.{name}": column.value(at) for name, column in further.items()}
            details = self.check_details(each)
            row |= {f"detail.{name}": details.get(name) for name in checks}
            if len(attempt.exchanges) > 1:
                row["exchanges"] = [
                    {"role": e.role, "prompt": e.prompt, "reply": e.reply.text}
                    | {"answer": e.reading.answer}
                    for e in attempt.exchanges
                ]
            yield row
