"""Turns a log's entries into a study with its replies. Only the items stay in memory."""

from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping
from typing import Any

from llmdrift.alignment import UNPAIRED, ItemKeys, align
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
from llmdrift.tables.ids import UniqueIds, content_id
from llmdrift.tables.replies import MOST_REPEATS
from llmdrift.tables.spool import Spool


class StudyBuilder:
    def __init__(self, log: Log, note: Callable[[str], None]) -> None:
        self.log = log
        self._note = note
        self._rows: dict[str, dict[str, Any]] = {}
        self._ids: dict[int, UniqueIds] = defaultdict(UniqueIds)
        self._conflicts: dict[int, dict[str, dict[str, Any]]] = defaultdict(dict)
        """By repeat and id, the rows whose id another repeat uses for another prompt."""
        self._replies = Spool[tuple[Any, ...]]()
        self._scores = LoggedScores(log)
        self._calls_tools = False

    @property
    def repeats(self) -> int:
        return max(self._ids) + 1

    def add(self, entry: Entry) -> None:
        if not 0 <= entry.repeat < MOST_REPEATS:
            raise UsageError(f"{self.log.path}: an item may have {MOST_REPEATS:,} repeats.")
        item = self._ids[entry.repeat].add(entry.id or content_id([entry.prompt]))
        row = {"id": item, "prompt": entry.prompt, "reference": entry.reference or None}
        row = {**entry.columns, **row}
        if self._rows.setdefault(item, row)["prompt"] != entry.prompt:
            self._conflicts[entry.repeat][item] = row
        scores = self._scores.add(entry.scores)
        self._calls_tools |= bool(entry.reply.tool_calls)
        self._replies.append((item, entry.repeat, encode_reply(entry.reply), scores, entry.answer))

    def build(self, options: ImportOptions) -> NewStudy:
        self._report_repeated()
        moved = dict(self._moved_replies())
        unreferenced = sum(row["reference"] is None for row in self._rows.values())
        referenced = unreferenced < len(self._rows)
        study = self._study(referenced)
        score = self._scores.main(options.score)
        if score is not None:
            study = self._scored_by(score, study, options)
        elif referenced and unreferenced:
            self._note(f"{study.name}: {counted(unreferenced, 'item')} with no reference to score.")
        replies = self._stored_replies(moved, score, _keeps_logged_answers(study))
        return study, self.log.settings, replies

    def _moved_replies(self) -> Iterator[tuple[tuple[str, int], str]]:
        """The item of each id and repeat, where the repeats list a repeated id in other orders."""
        repeated = set(self._repeated_ids())
        for repeat, rows in self._conflicts.items():
            new_ids = UniqueIds(self._rows)
            ids = [key for key in rows if key in repeated or key.rpartition("~")[0] in repeated]
            settled = self._ids[repeat].taken.difference(ids)
            items = [key for key in self._rows if key not in settled]
            alignment = align(
                ItemKeys([repr(rows[key]["prompt"]) for key in ids], ids),
                ItemKeys([repr(self._rows[key]["prompt"]) for key in items], items),
                interchangeable=lambda tie: True,
            )
            for key, partner in zip(ids, alignment.partners, strict=True):
                item = new_ids.add(key) if partner == UNPAIRED else items[partner]
                self._rows.setdefault(item, {**rows[key], "id": item})
                yield (key, repeat), item

    def _study(self, referenced: bool) -> Study:
        log = self.log
        declared = {"name": log.study, "dataset": log.path.name, **log.declared}
        spec = StudySpec.model_validate(
            {"reference": "reference" if referenced else None} | declared
        )
        study = Study.from_rows(spec, self._rows.values())
        if "reader" in declared or log.picks_options:
            return study
        if self._calls_tools and not referenced:  # the log may not say what was on offer
            spec = spec.model_copy(update={"reader": Choice(name="tool-calls")})
            return Study(spec, study.items)
        return with_inferred_reader(study)

    def _scored_by(self, score: str, study: Study, options: ImportOptions) -> Study:
        metric = self._scores.metric_settings(score, options)
        self._note(f"{study.name}: {self._scores.summary(score, metric)}")
        metric["references"] = study.spec.reference is not None
        metric["answers"] = _keeps_logged_answers(study)
        spec = StudySpec.model_validate({**study.spec.model_dump(), "metric": metric})
        return Study(spec, study.items)

    def _stored_replies(
        self, moved: Mapping[tuple[str, int], str], score: str | None, answers: bool
    ) -> Iterator[tuple[Slot, Reply]]:
        for item, repeat, values, scores, answer in self._replies:
            if scores and score:
                extra = {**values.get("extra", {}), "scores": scores, "main_score": score}
                values["extra"] = extra | ({"answer": answer} if answers and answer else {})
            yield (moved.get((item, repeat), item), "", repeat), decode_reply(values)

    def _repeated_ids(self) -> list[str]:
        return list(dict.fromkeys(key for ids in self._ids.values() for key in ids.repeated))

    def _report_repeated(self) -> None:
        if ids := self._repeated_ids():
            self._note(
                f"{self.log.path}: {counted(len(ids), 'repeated id')}: {some(ids)}. "
                "Each row is kept as an item, with ~2, ~3 added to its id."
            )


def _keeps_logged_answers(study: Study) -> bool:
    """Any other reader normalises answers, so its reading is better than the log's."""
    return study.spec.reader.name in ("exact", "short-answer", "mixed")
