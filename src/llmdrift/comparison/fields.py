"""Which fields of JSON replies, or which arguments of tool calls, moved between two models."""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from statistics import fmean
from typing import Literal, NamedTuple

import numpy as np

from llmdrift.answers.readers.tool_calls import raw_calls_text
from llmdrift.answers.structured.calls import TOOL
from llmdrift.answers.structured.diff import Diff
from llmdrift.answers.structured.rules import FieldRules
from llmdrift.comparison.differences import PairedTest
from llmdrift.comparison.field_rules import with_shared_rules
from llmdrift.comparison.field_shifts import (
    Shift,
    Sides,
    Values,
    beyond_noise,
    by_cluster,
    clearest_shift,
)
from llmdrift.comparison.field_wording import Wording, wordings
from llmdrift.comparison.findings import Cause, Difference
from llmdrift.comparison.pairs import Pair, pair_up
from llmdrift.comparison.unread_fields import read_with, reader_for_unread_fields
from llmdrift.scoring import Scored, StudyScores
from llmdrift.scoring.fields import HOPELESS, HOW_TO_RELAX, WHOLE, FieldMetric
from llmdrift.stats import paired
from llmdrift.stats.mismatch import between, within
from llmdrift.tables.cells import some
from llmdrift.terminal import excerpt

__all__ = ["FieldComparison", "compare_fields", "with_shared_rules"]

MOST_FIELDS = 100
_MOST_FLAGS = 3
_HIDES_MOVES = 0.2
"""From this share of items wrong on both sides, the study's score can miss a field's move."""
_NO_CALL, _REFUSAL, _UNUSABLE = "no call", "a refusal", "no usable reply"


@dataclass(frozen=True)
class FieldComparison:
    fields: Sequence[Difference]
    """Clearest first. With references, the share of items on which the field is right; without,
    on which it agrees with the baseline. Free text only has to be there."""
    causes: Sequence[Cause]
    """Flags, for the clear moves that the study's score does not show."""
    warnings: Sequence[str]
    p_value: float | None
    """That no field moved. None where the study's score tests the same."""
    direction: Literal["regressed", "improved", "changed"]
    items: int
    hopeless: Sequence[str] = ()
    """The fields that both sides nearly always get wrong."""
    wordings: Sequence[Wording] = ()
    mismatch: float = 0.0
    """Without references: the share of answers that differ in any field that is compared."""

    def doubt(self, margin: float, alpha: float) -> str | None:
        """Why the two sides cannot be called equivalent, whatever their scores."""
        moved = [
            field.name
            for field in self.fields
            if abs(field.delta) * (1 if field.p_adjusted <= alpha else field.n / self.items)
            > margin
        ]
        if moved:
            return f"The scores are alike, but these fields moved: {some(moved)}."
        if self.mismatch > margin:
            return "The answers differ, and nothing shows that they are alike."
        if self.hopeless:
            return f"The scores cannot show a change in {some(self.hopeless)}."
        if drifted := next((each for each in self.wordings if each.drifted(margin, alpha)), None):
            return (
                f"The free text in {excerpt(drifted.name, 60)} changed: {drifted.what} fell from "
                f"{drifted.baseline:.0%} to {drifted.candidate:.0%}. Read some replies; to accept "
                "any wording, name the field in the reader's `free_text` or `ignore`."
            )
        return None


class _Field(NamedTuple):
    name: str
    clusters: Sequence[int]
    before: Sequence[float]
    after: Sequence[float]
    shift: Shift

    @classmethod
    def of_scores(
        cls, name: str, scores: Sequence[tuple[int, float, float]], seed: int
    ) -> "_Field":
        """From each item's cluster and its two scores."""
        moves = by_cluster((cluster, b - a) for cluster, a, b in scores if a != b)
        clusters, before, after = zip(*scores, strict=True)
        return cls(
            name,
            clusters,
            before,
            after,
            Shift(paired.permutation_p(moves, seed) if moves else 1.0),
        )

    @property
    def net(self) -> float:
        return sum(self.after) - sum(self.before)


Clustered = Sequence[tuple[int, Pair]]


def compare_fields(
    pairs: Sequence[Pair], baseline: StudyScores, candidate: StudyScores, test: PairedTest
) -> FieldComparison | None:
    """The scores come from `with_shared_rules`. None if the replies hold no JSON and no calls."""
    labels = range(len(pairs)) if test.clusters is None else test.clusters.tolist()
    items: Clustered = list(zip(labels, pairs, strict=True))
    metric, sensitive = baseline.metric, baseline.study.spec.sensitive
    if isinstance(metric, FieldMetric):
        return _compared(items, metric, test, sensitive) if pairs else None
    if not (reader := reader_for_unread_fields(pairs, baseline)):
        return None
    sides = with_shared_rules(read_with(reader, baseline), read_with(reader, candidate))
    again = {pair.item.id: pair for pair in pair_up(*sides).pairs}
    items = [(cluster, again[pair.item.id]) for cluster, pair in items]
    metric = sides[0].metric
    assert isinstance(metric, FieldMetric)
    # The study has no measure of validity, so here it is one more field.
    scores = [(cluster, pair.baseline, pair.candidate) for cluster, pair in items]
    validity = _Field.of_scores(metric.validity, scores, test.seed)
    return _compared(items, metric, test, sensitive, validity if validity.net else None)


def _compared(
    items: Clustered,
    metric: FieldMetric,
    test: PairedTest,
    sensitive: bool,
    validity: _Field | None = None,
) -> FieldComparison:
    pairs = [pair for _, pair in items]
    rules, graded = metric.rules_for(()), metric.has_references
    found = list((_graded if graded else _agreement)(items, metric, rules, test.seed))
    found += [validity] if validity else []
    wholes = [] if graded else [_whole_answers(*item) for item in items]
    p_values = [
        each.p_value for each in (*(f.shift for f in found), *beyond_noise(wholes, test.seed))
    ]
    adjusted = paired.holm(p_values)
    ranked = sorted(zip(adjusted, found, strict=False), key=lambda f: (f[0], -abs(f[1].net)))
    fields = [_difference(field, p, test) for p, field in ranked[:MOST_FIELDS]]
    clear = [
        (field, each) for field, (p, each) in zip(fields, ranked, strict=False) if p <= test.alpha
    ]
    hidden = sum(not pair.baseline and not pair.candidate for pair in pairs) / len(pairs)
    decides = not graded or hidden >= _HIDES_MOVES
    hopeless = [field.name for field in found if graded and _is_hopeless(field, len(pairs))]
    attempts = (each.attempt for pair in pairs for each in (*pair.before, *pair.after))
    warnings = list(metric.notes(attempts, rules))
    if hopeless:
        warnings.append(f"Both sides nearly always fail on {some(hopeless)}. {HOW_TO_RELAX}")
    worse = any(field.delta < 0 for field, each in clear if graded or each is validity)
    flags = [_flag(field, each.shift, sensitive) for field, each in clear[:_MOST_FLAGS]]
    return FieldComparison(
        fields,
        flags if decides else [],
        warnings,
        min(adjusted) if decides and adjusted else None,
        "regressed" if worse else "improved" if graded and clear else "changed",
        len(pairs),
        hopeless,
        list(wordings(pairs, metric, rules, test.seed)),
        fmean(between(*each.texts()) for each in wholes) if wholes else 0.0,
    )


def _graded(
    items: Clustered, metric: FieldMetric, rules: FieldRules, seed: int
) -> Iterator[_Field]:
    """A field counts on the items where both sides have an answer, and made its tool's call."""
    scores: dict[str, list[tuple[int, float, float]]] = defaultdict(list)
    for cluster, pair in items:
        answered = {s.attempt.answer: s.attempt for s in (*pair.before, *pair.after)}
        diffs = {answer: metric.diff(attempt, rules) for answer, attempt in answered.items()}
        marks = {answer: _Marks.of(diff) for answer, diff in diffs.items() if diff is not None}
        first, second = (
            [marks[s.attempt.answer] for s in side if s.attempt.answer in marks]
            for side in (pair.before, pair.after)
        )
        for path, tool in {p: t for each in marks.values() for p, t in each.fields.items()}.items():
            old = [path not in each.wrong for each in first if tool in each.tools]
            new = [path not in each.wrong for each in second if tool in each.tools]
            if old and new:
                scores[path].append((cluster, sum(old) / len(old), sum(new) / len(new)))
    return (_Field.of_scores(path or WHOLE, found, seed) for path, found in scores.items())


class _Marks(NamedTuple):
    fields: dict[str, str]
    """Each path, with the tool whose argument it is."""
    wrong: set[str]
    tools: set[str]

    @classmethod
    def of(cls, diff: Diff) -> "_Marks":
        fields = {m.path: "" if m.path == TOOL else m.tool for m in diff if m.status != "ignored"}
        return cls(fields, {m.path for m in diff if m.fails}, {"", *(m.tool for m in diff)})


def _agreement(
    items: Clustered, metric: FieldMetric, rules: FieldRules, seed: int
) -> Iterator[_Field]:
    """The baseline's figure is its agreement with its own repeats: 100% if it has none."""
    by_path: dict[str, list[Sides]] = defaultdict(list)
    for cluster, pair in items:
        sides = [
            [values for each in side if (values := _values(each, metric, rules)) is not None]
            for side in (pair.before, pair.after)
        ]
        for path in dict.fromkeys(path for side in sides for values in side for path in values):
            first, second = (
                [values.get(path, ()) for values in side if _reaches(values, path, rules)]
                for side in sides
            )
            if first and second:
                by_path[path].append(Sides(cluster, first, second))
    for path, found in by_path.items():
        texts = [each.texts() for each in found]
        before = [1 - (within(first) or 0) for first, _ in texts]
        after = [1 - between(first, second) for first, second in texts]
        clusters = [each.cluster for each in found]
        yield _Field(path or WHOLE, clusters, before, after, clearest_shift(found, seed))


def _whole_answers(cluster: int, pair: Pair) -> Sides:
    """Two replies from which nothing could be read are alike only if their texts are."""

    def whole(scored: Scored) -> Values:
        reply = scored.attempt.exchanges[-1].reply
        return (scored.answer,) if scored.answer else (reply.text, raw_calls_text(reply.tool_calls))

    return Sides(cluster, [*map(whole, pair.before)], [*map(whole, pair.after)])


def _values(scored: Scored, metric: FieldMetric, rules: FieldRules) -> dict[str, Values] | None:
    if scored.answer is None:
        why = _REFUSAL if scored.outcome == "refused" else _UNUSABLE
        return {TOOL: (why,)} if rules.in_calls else None
    values = defaultdict(list)
    for path, leaf in metric.reader.leaves(scored.answer):
        values[path].append(leaf)
    if rules.in_calls and not values:
        return {TOOL: (_NO_CALL,)}
    return {path: tuple(found) for path, found in values.items()}


def _reaches(values: Mapping[str, Values], path: str, rules: FieldRules) -> bool:
    """An argument is not absent from a reply that never called its tool."""
    if not rules.in_calls or path == TOOL:
        return True
    return any(path.startswith(f"{name}.") for name in values[TOOL])


def _difference(field: _Field, p_adjusted: float, test: PairedTest) -> Difference:
    clusters = None if test.clusters is None else np.array(field.clusters)
    of_rates = PairedTest(test.alpha, "higher", test.seed, clusters)
    found = of_rates.of_scores(field.name, field.before, field.after)
    name = "paired tests of a shift in the values" if field.shift.summary else found.test
    return replace(found, p_value=field.shift.p_value, p_adjusted=p_adjusted, test=name)


def _is_hopeless(field: _Field, items: int) -> bool:
    common = len(field.before) >= max(5, items / 10)
    return common and max(fmean(field.before), fmean(field.after)) <= 1 - HOPELESS + 1e-9


def _flag(field: Difference, shift: Shift, sensitive: bool) -> Cause:
    name = excerpt(field.name, 60)
    if not shift.summary:
        summary = (
            f"Items with {name} right went from {field.baseline:.0%} to {field.candidate:.0%}."
        )
    else:
        how = "" if sensitive and shift.quotes else f": {shift.summary}"
        summary = (
            f"The field {name} differs on {1 - field.candidate:.0%} of {field.n:,} items{how}."
        )
    return Cause("content", summary, p_value=field.p_adjusted)
