"""The items, as the data that the page's script draws. A number stands for a text."""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from llmdrift.comparison.gates import must_pass
from llmdrift.fields.metric import FieldMetric
from llmdrift.records import Message, text_of
from llmdrift.reports.html import scores
from llmdrift.reports.html.entry import Entry
from llmdrift.reports.html.field_diffs import FieldRow, field_diffs
from llmdrift.reports.html.selection import (
    SAME_SCORE,
    Chosen,
    Limits,
    Selection,
    select,
    shown_text,
)
from llmdrift.reports.html.text_table import TextTable, as_label
from llmdrift.scoring import Attempt, Exchange, Pair, Scored
from llmdrift.scoring.summary import TokenTrace
from llmdrift.studies.template import as_text

_MOST_FIELDS = 30


@dataclass(frozen=True)
class HeldItems:
    selection: Selection
    data: Mapping[str, Any]
    cut_at: int | None
    """The length to which the longest texts were cut, if any were."""
    tags: Mapping[int, set[tuple[str, str]]]
    """By an entry's position: each filter, with each value that finds an item."""


def held_items(entries: Sequence[Entry], limits: Limits) -> HeldItems:
    selection, texts = select(entries, limits), TextTable()
    writers = [_ItemWriter(at, entry, texts) for at, entry in enumerate(entries)]
    items = [
        item
        for writer, chosen in zip(writers, selection.chosen, strict=True)
        for item in writer.items(chosen)
    ]
    # The changed items of every study come before any whose score stayed.
    items.sort(key=lambda item: item["direction"] == SAME_SCORE)
    fitted, cut_at = texts.fitted(limits.characters, limits.characters_of_a_text)
    data = {
        "studies": [_study(each) for each in entries],
        "items": items,
        "texts": fitted,
        "labels": texts.labels,
    }
    tags = {entry.position: each.tags for entry, each in zip(entries, writers, strict=True)}
    return HeldItems(selection, data, cut_at, tags)


def _study(entry: Entry) -> dict[str, Any]:
    study, metric = entry.study.baseline_scores.study, entry.study.baseline_scores.metric
    return {
        "name": as_label(study.name),
        "candidate": entry.candidate and as_label(entry.candidate),
        "display": study.spec.display,
        "references": isinstance(metric, FieldMetric) and metric.has_references,
        "oneReply": entry.is_distance,
    }


class _ItemWriter:
    def __init__(self, position: int, entry: Entry, texts: TextTable) -> None:
        self._position, self._entry, self._study, self._texts = position, entry, entry.study, texts
        self.tags: set[tuple[str, str]] = set()
        self._questions = {q.role: q for q in self._study.baseline_scores.study.questions}
        traces = self._study.pair_summary.traces
        self._traces = {trace.item_id: trace for trace in reversed(traces)}
        self._differences = defaultdict(list)
        for difference in self._study.differences:
            for key in difference.items:
                self._differences[key].append(difference.summary)

    def items(self, chosen: Sequence[Chosen]) -> Iterator[dict[str, Any]]:
        self.tags.update(("direction", each.direction) for each in chosen)
        diffs = field_diffs(self._study, [each.pair for each in chosen])
        return map(self._item, chosen, diffs)

    def _item(self, chosen: Chosen, fields: Sequence[FieldRow]) -> dict[str, Any]:
        pair, add = chosen.pair, self._texts.add
        before, after = pair.contrast()
        for first, second in zip(before.attempt.exchanges, after.attempt.exchanges, strict=False):
            self._texts.contrast(shown_text(first.reply), shown_text(second.reply))
        trace = self._traces.get(pair.item.id)
        optional = {
            "checks": list(self._checks(pair, before, after)),
            "fields": [[*map(add, row[1:-1]), *row.fails] for row in fields[:_MOST_FIELDS]],
            "moreFields": max(0, len(fields) - _MOST_FIELDS),
            "tokens": trace and _tokens(trace),
        }
        return {
            "study": self._position,
            "direction": chosen.direction,
            "id": self._texts.label(pair.item.id),
            "reference": None if self._entry.is_distance else add(pair.item.reference),
            "tags": self._tags(chosen, fields),
            "sides": [
                self._side(before, pair.baseline, len(pair.before)),
                self._side(after, pair.candidate, len(pair.after)),
            ],
            **{name: value for name, value in optional.items() if value},
        }

    def _tags(self, chosen: Chosen, fields: Sequence[FieldRow]) -> dict[str, list[int]]:
        study, item = self._study, chosen.pair.item
        columns = study.baseline_scores.study.spec.slices
        checks = study.moved_checks(chosen.pair) if len(study.gating) > 1 else []
        tags = {
            "cause": [chosen.cause] if chosen.cause else [],
            "slice": [f"{name} = {as_text(item.row.get(name))}" for name in columns],
            "check": [*checks, "must pass"] if must_pass(item, self._entry.gate) else checks,
            "field": [row.path for row in fields if row.baseline != row.candidate],
            "text": self._differences.get(item.id, []),
        }
        self.tags.update((name, value) for name, values in tags.items() for value in values)
        label = self._texts.label
        return {name: [*map(label, dict.fromkeys(own))] for name, own in tags.items() if own}

    def _side(self, scored: Scored, score: float, repeats: int) -> dict[str, Any]:
        study, add = self._study, self._texts.add
        side: dict[str, Any] = {
            "turns": [self._turn(scored, each) for each in scored.attempt.exchanges],
            "repeats": repeats if repeats > 1 else None,
            "detail": add(scored.score.detail),
            "reason": add(scored.score.reason),
        }
        # Without references the score only says that there was an answer.
        in_the_detail = study.main.measure.needs_both_sides and scored.score.detail
        if study.main and not study.silence_regresses and not in_the_detail:
            worded = scores.of_score(score, study.main.measure)
            side["score"] = [self._texts.label(worded.text), worded.mark]
        return {name: value for name, value in side.items() if value is not None}

    def _turn(self, scored: Scored, exchange: Exchange) -> list[Any]:
        add, several = self._texts.add, len(scored.attempt.exchanges) > 1
        answer = exchange.reading.answer if several else scored.answer
        repeats_the_reply = self._study.reads_whole_replies and scored.score.answer is None
        chat = self._conversation(scored.attempt, exchange.role)
        return [
            self._texts.label(exchange.role),
            [[m["role"], add(_said(m))] for m in chat] if chat else add(exchange.prompt),
            add(shown_text(exchange.reply)),
            None if repeats_the_reply else add(answer),
            exchange.outcome if several else scored.outcome,
        ]

    def _conversation(self, attempt: Attempt, role: str) -> Sequence[Message]:
        """Empty if the last user turn is all there is."""
        question, answers = self._questions.get(role), {}
        if question and question.needs:
            answers = {each.role: each.reading.answer for each in attempt.exchanges}
        values = question and question.values(attempt.item, answers)
        chat = question.messages(values) if question and values else ()
        return chat if len(chat) > 1 or any(not isinstance(m["content"], str) for m in chat) else ()

    def _checks(self, pair: Pair, before: Scored, after: Scored) -> Iterator[list[Any]]:
        """Those that moved, or that have something to say of a side."""
        study = self._study
        if not (checks := [each for each in study.measures if each.kind != "usage"]):
            return
        values = study.scores_of(pair)
        said = (
            study.baseline_scores.check_details(before),
            study.candidate_scores.check_details(after),
        )
        for check in checks:
            details = [each.get(check.name) for each in said]
            if any(details) or len({*values[check.name]}) > 1:
                worded = (scores.of_check(value, check.measure) for value in values[check.name])
                sides = zip(worded, map(self._texts.add, details), strict=True)
                yield [check.name, *([*words, detail] for words, detail in sides)]


def _tokens(trace: TokenTrace) -> list[list[Any]]:
    return [[each.text, float(f"{each.kl:.3g}"), each.instead] for each in trace.tokens]


def _said(message: Message) -> str:
    content = message["content"]
    parts = () if isinstance(content, str) else content
    others = (f"[{part.get('type', 'part')}]" for part in parts if "text" not in part)
    functions = (call.get("function", call) for call in message.get("tool_calls", ()))
    calls = (f"{each.get('name')}({as_text(each.get('arguments'))})" for each in functions)
    return "\n".join(filter(None, [text_of(content), *others, *calls]))
