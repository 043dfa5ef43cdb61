"""Turns a log's entries into a study with its replies. Only the items stay in memory."""

from collections import Counter
from collections.abc import Callable, Iterator
from typing import Any

from llmdrift.codec import decode_reply, encode_reply
from llmdrift.errors import UsageError
from llmdrift.logs.log import Entry, ImportOptions, Log
from llmdrift.logs.scales import LoggedScores
from llmdrift.records import Reply, Slot
from llmdrift.store import NewStudy
from llmdrift.studies import Study, StudySpec
from llmdrift.studies.infer_reader import with_inferred_reader
from llmdrift.studies.spec import Choice
from llmdrift.tables.cells import counted, some
from llmdrift.tables.ids import content_id, free_id
from llmdrift.tables.replies import MOST_REPEATS
from llmdrift.tables.spool import Spool


class StudyBuilder:
    def __init__(self, log: Log, note: Callable[[str], None]) -> None:
        self.log = log
        self._note = note
        self._rows: dict[str, dict[str, Any]] = {}
        self._taken: dict[int, tuple[set[str], Counter[str]]] = {}
        self._replies = Spool[tuple[Any, ...]]()
        self._scores = LoggedScores(log)
        self._calls_tools = False
        self._unreferenced = 0

    @property
    def repeats(self) -> int:
        return max(self._taken) + 1

    def add(self, entry: Entry) -> None:
        if entry.repeat not in self._taken:
            if not 0 <= entry.repeat < MOST_REPEATS:
                raise UsageError(f"{self.log.path}: an item may have {MOST_REPEATS:,} repeats.")
            self._taken[entry.repeat] = set(), Counter()
        taken, repeated = self._taken[entry.repeat]
        item = free_id(entry.id or content_id([entry.prompt]), taken, repeated)
        taken.add(item)
        if item not in self._rows:
            own = {"id": item, "prompt": entry.prompt, "reference": entry.reference or None}
            self._rows[item] = {**entry.columns, **own} if entry.columns else own
            self._unreferenced += not entry.reference
        scores = self._scores.add(entry.scores)
        self._calls_tools |= bool(entry.reply.tool_calls)
        self._replies.append((item, entry.repeat, encode_reply(entry.reply), scores, entry.answer))

    def part(self, options: ImportOptions) -> NewStudy:
        self._report_repeated()
        referenced = self._unreferenced < len(self._rows)
        study = self._study(referenced)
        score = self._scores.main(options.score)
        if score is not None:
            study = self._scored_by(score, study, options)
        elif referenced and self._unreferenced:
            self._note(
                f"{study.name}: {counted(self._unreferenced, 'item')} with no reference to score."
            )
        return study, self.log.settings, self._stored_replies(score, _takes_answers(study))

    def _study(self, referenced: bool) -> Study:
        log = self.log
        declared = {"name": log.study, "dataset": log.path.name, **log.declared}
        spec = StudySpec.model_validate(
            {"reference": "reference" if referenced else None} | declared
        )
        study = Study.from_rows(spec, self._rows.values())
        if "reader" in declared or log.own_answers:
            return study
        if self._calls_tools and not referenced:  # the log may not say what was on offer
            spec = spec.model_copy(update={"reader": Choice(name="tool-calls")})
            return Study(spec, study.items)
        return with_inferred_reader(study)

    def _scored_by(self, score: str, study: Study, options: ImportOptions) -> Study:
        metric = self._scores.declared(score, options)
        self._note(f"{study.name}: {self._scores.described(score, metric)}")
        metric["references"] = study.spec.reference is not None
        metric["answers"] = _takes_answers(study)
        spec = StudySpec.model_validate({**study.spec.model_dump(), "metric": metric})
        return Study(spec, study.items)

    def _stored_replies(self, score: str | None, answers: bool) -> Iterator[tuple[Slot, Reply]]:
        for item, repeat, values, scores, answer in self._replies:
            if scores and score:
                extra = {**values.get("extra", {}), "scores": scores, "main_score": score}
                values["extra"] = extra | ({"answer": answer} if answers and answer else {})
            yield (item, "", repeat), decode_reply(values)

    def _report_repeated(self) -> None:
        if ids := list({name: 0 for _, repeated in self._taken.values() for name in repeated}):
            self._note(
                f"{self.log.path}: {counted(len(ids), 'repeated id')}: {some(ids)}. "
                "Each row is kept as an item, with ~2, ~3 added to its id."
            )


def _takes_answers(study: Study) -> bool:
    """A reader that fits the references spells equal answers alike, and a log may not."""
    return study.spec.reader.name in ("exact", "short-answer", "mixed")
