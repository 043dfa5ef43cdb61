"""For JSON and tool calls: the fields of an item on which the sides differ, or fail."""

import json
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import NamedTuple

from llmdrift.answers.structured.diff import Diff, FieldMatch
from llmdrift.answers.structured.rules import FieldRules
from llmdrift.answers.structured.values import Json
from llmdrift.comparison import Pair, StudyComparison
from llmdrift.comparison.unread_fields import read_with, reader_for_unread_fields
from llmdrift.scoring import Attempt, Scored, StudyScores
from llmdrift.scoring.fields import WHOLE, FieldMetric


class FieldRow(NamedTuple):
    path: str
    location: str
    baseline: str | None
    """As JSON. None if it is missing."""
    candidate: str | None
    expected: str | None
    fails: tuple[bool, bool]


def field_diffs(study: StudyComparison, pairs: Sequence[Pair]) -> list[list[FieldRow]]:
    """For each pair."""
    metric, contrasts = study.baseline_scores.metric, [pair.contrast() for pair in pairs]
    unread = pairs and study.fields and not isinstance(metric, FieldMetric)
    if reader := unread and reader_for_unread_fields(study.pairs, study.baseline_scores):
        before, after = (
            read_with(reader, _only(study.baseline_scores, side))
            for side in zip(*contrasts, strict=True)
        )
        metric, contrasts = before.metric, list(zip(before.scored, after.scored, strict=True))
    if not isinstance(metric, FieldMetric):
        return [[] for _ in pairs]
    rules = metric.rules_for(())
    rows = _against_reference if metric.has_references else _side_against_side
    return [list(rows(metric, rules, a.attempt, b.attempt)) for a, b in contrasts]


def _only(scores: StudyScores, scored: Sequence[Scored]) -> StudyScores:
    once = [each._replace(attempt=replace(each.attempt, repeat=0)) for each in scored]
    study = scores.study.with_items([each.attempt.item for each in scored])
    return replace(scores, study=study, scored=once)


def _side_against_side(
    metric: FieldMetric, rules: FieldRules, before: Attempt, after: Attempt
) -> Iterator[FieldRow]:
    if before.answer is None or after.answer is None:
        return
    for match in metric.reader.diff(after.answer, before.answer, rules, metric.tools(after.item)):
        if match.fails:
            values = _expected(match), _actual(match), None
            yield FieldRow(match.path or WHOLE, match.location or WHOLE, *values, (False, False))


def _against_reference(
    metric: FieldMetric, rules: FieldRules, before: Attempt, after: Attempt
) -> Iterator[FieldRow]:
    first, second = (_by_place(metric.diff(each, rules) or []) for each in (before, after))
    for place in first | second:
        sides = first.get(place), second.get(place)
        if failing := next((match for match in reversed(sides) if match and match.fails), None):
            yield FieldRow(
                failing.path or WHOLE,
                failing.location or WHOLE,
                _actual(sides[0]),
                _actual(sides[1]),
                _expected(failing),
                (_fails(sides[0], failing), _fails(sides[1], failing)),
            )


def _fails(match: FieldMatch | None, other: FieldMatch) -> bool:
    """A side that lacks a field is right only if the other side added it."""
    return match.fails if match else other.status != "extra"


def _by_place(diff: Diff) -> dict[tuple[str, int], FieldMatch]:
    """Two calls of one tool have the same locations."""
    seen: Counter[str] = Counter()
    places = {}
    for match in diff:
        seen[match.location] += 1
        places[match.location, seen[match.location]] = match
    return places


def _actual(match: FieldMatch | None) -> str | None:
    return None if match is None or match.status == "missing" else _json(match.actual)


def _expected(match: FieldMatch) -> str | None:
    return None if match.status == "extra" else _json(match.expected)


def _json(value: Json) -> str:
    return json.dumps(value, ensure_ascii=False, default=str)
