"""Takes text out of one study's result. It turns up in more places than the items."""

from collections.abc import Iterable, Sequence
from copy import copy
from dataclasses import replace
from functools import cache, cached_property

from llmdrift.comparison import StudyComparison
from llmdrift.decision import Difference, Evidence
from llmdrift.notes import Note, Source
from llmdrift.privacy import sentences
from llmdrift.privacy.names import public_name, without_places
from llmdrift.privacy.policy import Privacy, is_built_in
from llmdrift.scoring import StudyScores
from llmdrift.stats.column import Column
from llmdrift.stats.measures import MeasureComparison
from llmdrift.studies import Study
from llmdrift.studies.template import as_text
from llmdrift.text.records import TextComparison

_ITEMS_READ = 200


class StudyFilter:
    def __init__(self, privacy: Privacy, study: Study, withheld: bool) -> None:
        self._privacy, self._study, self._withheld = privacy, study, withheld
        self._own = withheld and not is_built_in(study)
        """A built-in study's ids and labels are no secret."""
        self._aliases: dict[str, dict[str, str]] = {}

    def scores(self, scores: StudyScores) -> StudyScores:
        if self._privacy.audience == "owner" and not self._withheld:
            return scores
        summary, served = scores.summary, scores.served
        columns = scores.columns
        if self._privacy.audience != "owner":
            served = served | {"models": list(map(public_name, served["models"]))}
            columns = {name: self._column(each) for name, each in columns.items()}
        filtered = copy(scores)  # keeps the figures that it has cached
        vars(filtered).update(
            errors=[(self._error(reason), count) for reason, count in scores.errors],
            notes=self._warnings(scores.notes),
            warnings=self._warnings(scores.warnings, summary.warnings),
            summary=replace(summary, details={}) if self._own else summary,
            served=served,
            columns=columns,
        )
        return filtered

    def compared(self, found: StudyComparison) -> StudyComparison:
        sides = found.baseline_scores, found.candidate_scores
        of_metrics = [said for each in sides for said in each.summary.warnings]
        filtered = replace(
            found,
            baseline_scores=self.scores(sides[0]),
            candidate_scores=self.scores(sides[1]),
            warnings=self._warnings(found.warnings, [*of_metrics, *found.pair_summary.warnings]),
        )
        return self._without_quotes(filtered) if self._withheld else filtered

    def _without_quotes(self, found: StudyComparison) -> StudyComparison:
        sources: list[Source] = ["content", "setup", "id"] if self._own else ["content", "setup"]

        def unquoted(note: Note | None) -> Note | None:
            return note and note.without(sources)

        def evidence(test: Evidence) -> Evidence:
            caveats = [c._replace(note=c.note.without(sources)) for c in test.caveats]
            test = replace(test, caveats=caveats, reason=unquoted(test.reason))
            if isinstance(test, MeasureComparison):
                return replace(test, slices=self._slices(test.slices))
            return replace(test, estimate=test.estimate and self._slices([test.estimate])[0])

        decision, fields = found.decision, found.by_field
        return replace(
            found,
            evidence=list(map(evidence, found.evidence)),
            decision=decision
            and replace(
                decision,
                reason=unquoted(decision.reason),
                moved_slices=list(map(evidence, decision.moved_slices)),
                failures=[failure.without(sources) for failure in decision.failures],
            ),
            by_field=fields and replace(fields, fields=list(map(self._field, fields.fields))),
            causes=[replace(c, summary=c.summary.without(sources)) for c in found.causes],
            find_texts=cache(lambda: found.texts and self._texts(found.texts)),
            pair_summary=replace(found.pair_summary, warnings=(), traces=()),
        )

    def _column(self, column: Column) -> Column:
        return replace(column, errors={at: self._error(e) for at, e in column.errors.items()})

    def _error(self, reason: str) -> str:
        hidden = self._withheld or self._privacy.audience == "public"
        return sentences.hidden_error(reason) if hidden else without_places(reason)

    def _warnings(self, warnings: Iterable[str], of_metrics: Sequence[str] = ()) -> list[str]:
        def filtered(warning: str) -> str:
            if self._withheld and (self._own or not warning.endswith(tuple(of_metrics))):
                warning = sentences.without_text(warning)
            elif self._privacy.audience == "public":
                warning = sentences.without_setup(warning)
            return warning if self._privacy.audience == "owner" else without_places(warning)

        return list(dict.fromkeys(map(filtered, warnings)))

    def _field(self, found: Difference) -> Difference:
        name = self._alias("field", found.name)
        return replace(found, name=name, measure=replace(found.measure, name=name))

    def _texts(self, texts: TextComparison) -> TextComparison:
        texts = texts.without_quotes()
        if not self._own:
            return texts
        hidden = [replace(d, items=[sentences.HIDDEN] * len(d.items)) for d in texts.differences]
        return replace(texts, differences=hidden, distances={})

    def _slices(self, slices: Iterable[Difference]) -> list[Difference]:
        """A slice keeps its figures, so that the gate and the verdict can still be followed."""
        return [
            replace(each, name=self._alias("hidden value", f"{each.column}={each.name}"))
            if each.column in self._private_columns
            else each
            for each in slices
        ]

    @cached_property
    def _private_columns(self) -> set[str]:
        study, spec = self._study, self._study.spec
        if self._privacy.withholds_labels(study):
            return set(spec.slices)
        asked = (column for question in study.questions for column in question.columns)
        private = {*asked, *filter(None, [spec.id, spec.reference, spec.choices])}
        # A column may also be the source of one of those, or a copy.
        for item in study.items[:_ITEMS_READ]:
            held = (
                "\n".join(as_text(item.row.get(column)) for column in private) if self._own else ""
            )
            values = ((column, as_text(item.row.get(column))) for column in spec.slices)
            private.update(column for column, value in values if len(value) > 3 and value in held)
        return private

    def _alias(self, kind: str, name: str) -> str:
        given = self._aliases.setdefault(kind, {})
        return given.setdefault(name, f"{kind} {len(given) + 1}")
