"""Which fields of JSON replies, or which arguments of tool calls, moved between two models."""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from statistics import fmean
from typing import Literal, NamedTuple

from llmdrift.answers.structured.calls import TOOL
from llmdrift.answers.structured.diff import Diff
from llmdrift.answers.structured.rules import FieldRules
from llmdrift.answers.structured.values import canonical
from llmdrift.comparison.differences import PairedTest
from llmdrift.comparison.field_rules import with_shared_rules
from llmdrift.comparison.field_shifts import Shift, Sides, Values, clearest_shift
from llmdrift.comparison.field_wording import Wording, wordings
from llmdrift.comparison.findings import Cause, Difference
from llmdrift.comparison.pairs import Pair, pair_up
from llmdrift.options import ScoringOptions
from llmdrift.scoring import Scored, Scorer, StudyScores
from llmdrift.scoring.fields import HOPELESS, HOW_TO_RELAX, WHOLE, FieldMetric, free_text_note
from llmdrift.stats import paired
from llmdrift.stats.mismatch import between, within
from llmdrift.studies.runner import Choice, Paper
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
    before: Sequence[float]
    after: Sequence[float]
    shift: Shift

    @property
    def net(self) -> float:
        return sum(self.after) - sum(self.before)


def compare_fields(
    pairs: Sequence[Pair], baseline: StudyScores, candidate: StudyScores, test: PairedTest
) -> FieldComparison | None:
    """The scores come from `with_shared_rules`. None if the replies hold no JSON and no calls."""
    if not isinstance(metric := baseline.metric, FieldMetric):
        if not (reader := _reader_for_unread_fields(pairs, baseline)):
            return None
        sides = with_shared_rules(_read_with(reader, baseline), _read_with(reader, candidate))
        return compare_fields(pair_up(*sides).pairs, *sides, test)
    if not pairs:
        return None
    rules, graded = metric.rules_for(()), metric.has_references
    found = list((_graded if graded else _agreement)(pairs, metric, rules, test.seed))
    adjusted = paired.holm([field.shift.p_value for field in found])
    ranked = sorted(zip(adjusted, found, strict=True), key=lambda f: (f[0], -abs(f[1].net)))
    fields = [_difference(field, p, test, graded) for p, field in ranked[:MOST_FIELDS]]
    clear = [
        (field, each) for field, (p, each) in zip(fields, ranked, strict=False) if p <= test.alpha
    ]
    hidden = sum(not pair.baseline and not pair.candidate for pair in pairs) / len(pairs)
    decides = not graded or hidden >= _HIDES_MOVES
    hopeless = [field.name for field in found if graded and _is_hopeless(field, len(pairs))]
    warnings = [free_text_note(sorted(rules.found_free_text))] if rules.found_free_text else []
    if hopeless:
        warnings.append(f"Both sides nearly always fail on {some(hopeless)}. {HOW_TO_RELAX}")
    worse = not clear or any(field.delta < 0 for field, _ in clear)
    sensitive = baseline.study.runner.sensitive
    flags = [_flag(field, each.shift, graded, sensitive) for field, each in clear[:_MOST_FLAGS]]
    return FieldComparison(
        fields,
        flags if decides else [],
        warnings,
        min(adjusted) if decides and adjusted else None,
        "changed" if not graded else "regressed" if worse else "improved",
        len(pairs),
        hopeless,
        list(wordings(pairs, metric, rules, test.seed)),
    )


def _graded(
    pairs: Sequence[Pair], metric: FieldMetric, rules: FieldRules, seed: int
) -> Iterator[_Field]:
    """A field counts on the items where both sides have an answer, and made its tool's call."""
    scores: dict[str, tuple[list[float], list[float]]] = defaultdict(lambda: ([], []))
    for pair in pairs:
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
                scores[path][0].append(sum(old) / len(old))
                scores[path][1].append(sum(new) / len(new))
    for path, (before, after) in scores.items():
        moves = [b - a for a, b in zip(before, after, strict=True) if a != b]
        p_value = paired.permutation_p(moves, seed) if moves else 1.0
        yield _Field(path or WHOLE, before, after, Shift(p_value))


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
    pairs: Sequence[Pair], metric: FieldMetric, rules: FieldRules, seed: int
) -> Iterator[_Field]:
    """The baseline's figure is its agreement with its own repeats: 100% if it has none."""
    items: dict[str, list[Sides]] = defaultdict(list)
    for pair in pairs:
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
                items[path].append((first, second))
    for path, found in items.items():
        texts = [([*map(canonical, a)], [*map(canonical, b)]) for a, b in found]
        before = [1 - (within(first) or 0) for first, _ in texts]
        after = [1 - between(first, second) for first, second in texts]
        yield _Field(path or WHOLE, before, after, clearest_shift(found, seed))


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


def _difference(field: _Field, p_adjusted: float, test: PairedTest, graded: bool) -> Difference:
    found = PairedTest(test.alpha, "higher", test.seed).of_scores(*field[:3])
    name = found.test if graded else "paired tests of a shift in the values"
    return replace(found, p_value=field.shift.p_value, p_adjusted=p_adjusted, test=name)


def _is_hopeless(field: _Field, items: int) -> bool:
    common = len(field.before) >= max(5, items / 10)
    return common and max(fmean(field.before), fmean(field.after)) <= 1 - HOPELESS + 1e-9


def _flag(field: Difference, shift: Shift, graded: bool, sensitive: bool) -> Cause:
    name = excerpt(field.name, 60)
    if graded:
        summary = f"The field {name} went from {field.baseline:.0%} to {field.candidate:.0%} right."
    else:
        how = "" if sensitive and shift.quotes else f": {shift.summary}"
        summary = (
            f"The field {name} differs on {1 - field.candidate:.0%} of {field.n:,} items{how}."
        )
    return Cause("content", summary, p_value=field.p_adjusted)


def _reader_for_unread_fields(pairs: Sequence[Pair], baseline: StudyScores) -> str | None:
    """Calls that the study's reader does not see, or JSON that it takes as one text."""
    study = baseline.study
    if len(study.questions) != 1:
        return None
    replies = (s.attempt.exchanges[0].reply for p in pairs for s in (*p.before, *p.after))
    if any(reply.tool_calls for reply in replies):
        return "tool-calls" if study.runner.reader.name != "tool-calls" else None
    if not study.open_ended or study.runner.reader.name != "exact":
        return None
    texts = [pair.before[0].attempt.exchanges[0].reply.text.lstrip() for pair in pairs]
    objects = sum(text.startswith(("{", "[", "```json")) and '":' in text for text in texts)
    return "json" if objects > len(texts) / 2 else None


def _read_with(reader: str, scores: StudyScores) -> StudyScores:
    """The same replies, as those of a study without references."""
    plain: dict[str, object] = {
        "reference": None,
        "metric": None,
        "checks": {},
        "paper": Paper(),
        "prompts": {},
    }
    runner = scores.study.runner.model_copy(update=plain | {"reader": Choice(name=reader)})
    study = replace(scores.study, runner=runner)
    study = study.with_items([replace(item, reference=None) for item in study.items])
    attempts = [each.attempt for each in scores.scored]
    replies = {(each.item.id, "", each.repeat): each.exchanges[0].reply for each in attempts}
    repeats = 1 + max(each.repeat for each in attempts)
    return Scorer(study, ScoringOptions()).score(replies, repeats)
