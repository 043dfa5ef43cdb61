"""The base of the metrics that score JSON and tool calls, field by field and against schemas."""

from abc import abstractmethod
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from copy import copy
from dataclasses import replace
from functools import cached_property
from itertools import islice
from typing import ClassVar, NamedTuple, Self

from llmdrift.answers import make_reader
from llmdrift.answers.readers._structured import StructuredReader
from llmdrift.answers.structured.calls import TOOL, Tools, tool_schemas
from llmdrift.answers.structured.diff import Diff
from llmdrift.answers.structured.free_text import is_free_text
from llmdrift.answers.structured.rules import FieldRules
from llmdrift.answers.structured.schemas import BadSchema, check_schema
from llmdrift.answers.structured.values import Json
from llmdrift.errors import UsageError
from llmdrift.notes import Note, Quote
from llmdrift.records import Item, text_of
from llmdrift.scoring import Attempt, Failure, Measure, Metric, Score, Summary
from llmdrift.studies.tooling import StudyTooling, Tooling
from llmdrift.tables.cells import some
from llmdrift.terminal import excerpt

WHOLE = "(whole value)"
"""The name of the field with an empty path: a reply that is one number, or a list of words."""
TEXT = "(text)"
"""The name of the field for the words of a reply that calls no tool."""
HOPELESS = 0.9
"""A field that is wrong this often sinks its items, whatever the other fields hold."""

_SAMPLE = 200
_SCHEMAS_CHECKED_AHEAD = 30  # each takes milliseconds; the others are checked as they are used
_NO_REFERENCE = Score(None, detail="the item has no reference")


class Fault(NamedTuple):
    failure: Failure
    detail: str


class FieldMetric(Metric):
    """With references, the share of replies whose every field is right. Without, of valid ones."""

    measure = "accuracy"
    reader_name: ClassVar[str]
    validity: ClassVar[str]
    """The name of the measure of validity."""
    _shared_rules: FieldRules | None = None

    @abstractmethod
    def mistake(self, diff: Diff) -> Failure | None:
        """How an answer differs from its reference."""

    @abstractmethod
    def violation(self, attempt: Attempt, tooling: Tooling) -> Fault | None:
        """Why an application could not use the reply, whether or not it is right."""

    def is_valid(self, attempt: Attempt, violation: Fault | None) -> bool:
        return attempt.answer is not None and violation is None

    def is_right(self, attempt: Attempt, diff: Diff | None) -> bool:
        return diff is not None and not any(match.fails for match in diff)

    @property
    def has_references(self) -> bool:
        return self.context.study.spec.reference is not None

    @cached_property
    def reader(self) -> StructuredReader:
        spec = self.context.study.spec
        last = list(spec.prompts.values())[-1].reader if spec.prompts else None
        if (declared := last or spec.reader).name != self.reader_name:
            raise UsageError(
                f"The metric of {spec.name} cannot score what the {declared.name} reader reads. "
                f"Use --reader {self.reader_name}, or another --metric."
            )
        reader = make_reader(declared.name, declared.options)
        assert isinstance(reader, StructuredReader)
        return reader

    @cached_property
    def tooling(self) -> StudyTooling:
        return StudyTooling(self.context.study)

    def tools(self, item: Item) -> Tools:
        return tool_schemas(self.tooling.of(item).tools)

    def describe(self) -> Measure:
        return Measure(self.measure if self.has_references else self.validity)

    def describe_also(self, name: str) -> Measure:
        """A published study is judged by its own measure alone."""
        return Measure(name, gates=not self.context.study.published)

    def prepare(self, items: Sequence[Item]) -> None:
        reader, name = self.reader, self.context.study.name
        for item in items:
            self.tooling.of(item)
            try:
                if item.reference is not None:
                    reader.expected(item.reference)
            except ValueError as error:
                raise UsageError(
                    f"{name}: the {self.reader_name} reader cannot read the reference "
                    f"'{excerpt(item.reference or '', 60)}' of item {item.id}: {error}."
                ) from None
        for item, schema in islice(self._schemas(items), _SCHEMAS_CHECKED_AHEAD):
            with self._blaming_the_schema(item):
                check_schema(schema)

    def rules_for(self, attempts: Sequence[Attempt]) -> FieldRules:
        """The declared rules, with the free text of the references, or else of these replies."""
        if self._shared_rules:
            return self._shared_rules
        if self.has_references:
            return self._rules_of_references
        return self._with_free_text(
            (attempt.item, attempt.answer) for attempt in attempts if not attempt.repeat
        )

    def under(self, rules: FieldRules) -> Self:
        """The same metric, with rules that a comparison has settled for both sides."""
        settled = copy(self)
        settled._shared_rules = rules
        return settled

    def diff(self, attempt: Attempt, rules: FieldRules) -> Diff | None:
        """The field diff of a reply against its reference. None if either is missing."""
        if attempt.answer is None or attempt.expected is None:
            return None
        return self.reader.diff(attempt.answer, attempt.expected, rules, self.tools(attempt.item))

    def score(self, attempts: Sequence[Attempt]) -> Iterable[Score]:
        rules = self.rules_for(attempts)
        for attempt in attempts:
            with self._blaming_the_schema(attempt.item):
                score = self._score(attempt, rules)
            yield score

    def summarize(self, attempts: Sequence[Attempt], scores: Sequence[Score]) -> Summary:
        rules = self.rules_for(attempts)
        paths = self._paths(attempts, rules)
        details = {
            "free_text": [path for path in paths if rules.is_free_text(path)],
            "ignored": [path for path in paths if rules.ignores(path)],
        }
        if self._shared_rules:  # the comparison warns once, for both sides
            return Summary(details=details)
        return Summary(
            warnings=[*self.notes(attempts, rules), *self._advice(scores)], details=details
        )

    def notes(self, attempts: Iterable[Attempt], rules: FieldRules) -> Iterator[str]:
        """Names the fields that were taken for free text, and the options that name no field."""
        if rules.found_free_text:
            yield Note(
                "free_text_fields",
                "Taken for free text, so any wording passes: {names}. The reader's `free_text` "
                "names such fields; `free_text: []` compares them all.",
                names=Quote(some(sorted(rules.found_free_text), 30)),
            )
        paths = self._paths(attempts, rules)
        named = [p for p in rules.patterns if not (rules.in_calls and p == TEXT)]
        unused = [p for p in named if not any(rules.covers(p, path) for path in paths)]
        if unused and paths:
            template = "No field is called {unused}. There are: {paths}."
            names = {"unused": Quote(some(unused)), "paths": Quote(some(paths, 10))}
            yield Note("unknown_fields", template, **names)

    def _paths(self, attempts: Iterable[Attempt], rules: FieldRules) -> list[str]:
        """All that the rules may apply to."""
        read = attempts if rules.patterns else ()
        texts = {text for attempt in read for text in (attempt.answer, attempt.expected) if text}
        seen = (path for text in texts for path, _ in self.reader.leaves(text))
        return sorted(rules.found_free_text.union(seen))

    def _advice(self, scores: Sequence[Score]) -> Iterator[str]:
        blamed = Counter(name for s in scores if s.failure for name in s.failure.subjects)
        hopeless = [name for name, count in blamed.items() if count >= HOPELESS * len(scores)]
        if hopeless and len(scores) >= 10:
            template = "Nearly every reply fails on {names}. " + HOW_TO_RELAX
            yield Note("hopeless_fields", template, names=Quote(some(hopeless)))

    def _score(self, attempt: Attempt, rules: FieldRules) -> Score:
        tooling = self.tooling.of(attempt.item)
        answer, violation = attempt.answer, self.violation(attempt, tooling)
        shown = None
        if answer is not None and (tooling.tools or not rules.are_exact):
            shown = self.reader.comparable(answer, rules, tool_schemas(tooling.tools))
        answer = None if shown == answer else shown
        valid = float(self.is_valid(attempt, violation))
        failure, detail = violation or (None, None)
        if not self.has_references:
            return Score(valid, answer, detail=detail, failure=failure)
        if attempt.expected is None:
            return _NO_REFERENCE
        also = {self.validity: valid} if tooling.tools or tooling.response_schema else None
        diff = [] if attempt.answer == attempt.expected else self.diff(attempt, rules)
        if self.is_right(attempt, diff):
            return Score(1.0, answer, detail=detail, also=also)
        if diff is not None and (failure := self.mistake(diff)):
            detail = f"{failure.kind.appeared}: {some(failure.subjects)}"
        return Score(0.0, answer, detail=detail, also=also, failure=failure)

    @cached_property
    def _rules_of_references(self) -> FieldRules:
        items = self.context.study.items
        expected = (item.reference and self.reader.canonical(item.reference) for item in items)
        return self._with_free_text(zip(items, expected, strict=True))

    def _with_free_text(self, answers: Iterable[tuple[Item, str | None]]) -> FieldRules:
        rules = self.reader.rules
        if rules.free_text is not None:
            return rules
        paths: set[str] = set()
        texts: dict[str, list[tuple[Item, str]]] = defaultdict(list)
        for item, answer in answers:
            for path, leaf in self.reader.leaves(answer) if answer else ():
                paths.add(path)
                if isinstance(leaf, str) and leaf.strip() and len(texts[path]) < _SAMPLE:
                    texts[path].append((item, leaf))
        free = {
            path
            for path, values in texts.items()
            if is_free_text(path, [text for _, text in values])
            and sum(self._is_quoted(*value) for value in values) <= len(values) / 2
        }
        return with_free_text(rules, free, paths)

    def _is_quoted(self, item: Item, text: str) -> bool:
        """What is copied out of the prompt has one right wording."""
        asked = (q for q in self.context.study.questions if not q.needs)
        return any(text in text_of(m["content"] or "") for q in asked for m in q.messages(item.row))

    def _schemas(self, items: Sequence[Item]) -> Iterator[tuple[Item, Json]]:
        seen: list[Json] = []
        for item in items:
            for schema in (self.tooling.of(item).response_schema, *self.tools(item).values()):
                if schema and schema not in seen:
                    seen.append(schema)
                    yield item, schema

    @contextmanager
    def _blaming_the_schema(self, item: Item) -> Iterator[None]:
        try:
            yield
        except BadSchema as error:
            raise UsageError(
                f"{self.context.study.name}: a JSON Schema of item {item.id} is not valid: {error}."
            ) from None


HOW_TO_RELAX = "If that is no fault, set the reader's `tolerance`, `free_text` or `ignore` for it."


def with_free_text(rules: FieldRules, free: Iterable[str], paths: Iterable[str]) -> FieldRules:
    """Not if that would leave nothing to compare."""
    compared = {path for path in paths if not rules.ignores(path)}
    free = (compared & rules.found_free_text.union(free)) - ({TOOL} if rules.in_calls else set())
    return rules if free == compared else replace(rules, found_free_text=frozenset(free))


def subjects(paths: Iterable[str]) -> tuple[str, ...]:
    return tuple(dict.fromkeys(path or WHOLE for path in paths))


def check_settings(metric: str, settings: Mapping[str, Json], known: Sequence[str] = ()) -> None:
    if unknown := [name for name in settings if name not in known]:
        raise UsageError(
            f"The {metric} metric has no setting '{unknown[0]}'. How fields are compared is the "
            "reader's to say, as in reader: {name: json, ignore: [note]}."
        )
