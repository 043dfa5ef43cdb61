"""`file:PATH`: replies that someone already has, in a table of `reply` with `id` or `prompt`."""

from collections.abc import Iterable, Iterator, Sequence, Set
from functools import cached_property, partial
from itertools import islice
from pathlib import Path
from typing import TYPE_CHECKING

from llmdrift.errors import UsageError
from llmdrift.models.base import Deliver, Model
from llmdrift.models.reply_index import Asked, ReplyIndex, asked_texts
from llmdrift.options import ModelOptions
from llmdrift.records import Message, Reply, Request, Row
from llmdrift.studies.template import LETTERED
from llmdrift.tables.cells import counted, some
from llmdrift.tables.hub import HUB_PREFIX
from llmdrift.tables.offload import Offloader
from llmdrift.tables.replies import ReplyColumns, ReplyRow, reply_rows
from llmdrift.tables.text import check_file
from llmdrift.terminal import note

if TYPE_CHECKING:
    from llmdrift.studies import Question, Study


_Place = tuple[str, int]
"""A role and a repeat."""


class FileModel(Model):
    live = False

    def __init__(self, target: str, options: ModelOptions) -> None:
        super().__init__(target, options)
        if not target.startswith(HUB_PREFIX):
            check_file(Path(target).expanduser())
        self._matched = 0
        self._missed: list[str] = []
        self._studies: dict[str, Study] = {}

    @property
    def spec(self) -> str:
        return f"file:{self.target}"

    def _rows(self, quiet: bool = False) -> Iterator[ReplyRow]:
        names = ReplyColumns(self.options.reply_column)
        for study in islice(self._studies.values(), 1):
            spec, prompt = study.spec, _bare_column(study.questions[0])
            names = ReplyColumns(names.reply, [spec.id], [prompt] if prompt else [], spec.reference)
        return reply_rows(self.target, names=names, encoding=self.options.encoding, quiet=quiet)

    def _rows_at(self, study: str, place: _Place) -> Iterator[ReplyRow]:
        rows = self._rows(quiet=True)
        return (row for row in rows if row.study == study and (row.role, row.repeat) == place)

    @cached_property
    def _indexes(self) -> dict[str, dict[_Place, ReplyIndex]]:
        indexes: dict[str, dict[_Place, ReplyIndex]] = {}
        offload = Offloader()
        for row in self._rows():
            row.reply = offload(row.reply)
            places, place = indexes.setdefault(row.study, {}), (row.role, row.repeat)
            if place not in places:
                places[place] = ReplyIndex(partial(self._rows_at, row.study, place))
            places[place].add(row)
        return indexes

    def check(self, study: "Study") -> None:
        """A row with only an id cannot answer two studies that use that id differently."""
        others = [each for each in self._studies.values() if each.name != study.name]
        self._studies[study.name] = study
        for earlier in others if study.name not in self._indexes else ():
            indexes = self._indexes.get("", {}).values()
            bare = {key for s in indexes for key, at in s.by_id.items() if s.prompts[at] is None}
            first, second = (_prompts_by_id(each, bare) for each in (earlier, study))
            if clash := [key for key in first if second.get(key, first[key]) != first[key]]:
                raise UsageError(
                    f"{earlier.name} and {study.name} both have the ids {some(clash, 3)}, and "
                    f"{self.target} does not say which it answers. Add a column 'study'."
                )

    def most_repeats(self) -> int:
        return 1 + max((repeat for each in self._indexes.values() for _, repeat in each), default=0)

    async def answer(self, requests: Iterable[Request], deliver: Deliver) -> None:
        missing = Reply(error=f"no reply in {self.target}")
        waiting: list[Request] = []  # so that a wrong file leaves no run full of errors
        for request in requests:
            if reply := self._find(request):
                self._matched += 1
                deliver(request, reply)
            else:
                waiting.append(request)
        if waiting and not self._matched:
            raise UsageError(self._why_nothing_matches(waiting))
        for request in waiting:
            self._missed.append(request.item_id)
            deliver(request, missing)

    def _find(self, request: Request) -> Reply | None:
        indexes = self._indexes
        own = indexes.get(request.study) or indexes.get("")
        index = own.get((request.role, request.repeat)) if own else None
        if index and (reply := index.take_by_id(request)):
            return reply
        question = self._question(request.study, request.role)
        asked = _asked(request.item_id, request.messages, question, request.row)
        items = partial(self._items, request.study, request.role)
        for study in [own] if own else indexes.values():
            if index := study.get((request.role, request.repeat)):
                # Under another study's name, an equal id means little: the prompt has to match.
                trust_ids = bool(own) or (len(indexes) == 1 and index.prompts[0] is None)
                if reply := index.take(asked, request.study, items, trust_ids):
                    return reply
        return None

    def _items(self, study: str, role: str) -> list[Asked]:
        """All that the study asks in this role, as far as that is known beforehand."""
        question = self._question(study, role)
        if not question or question.needs:
            return []
        return [
            _asked(item.id, question.messages(item.row), question, item.row)
            for item in self._studies[study].items
        ]

    def _question(self, study: str, role: str) -> "Question | None":
        questions = self._studies[study].questions if study in self._studies else ()
        return next((each for each in questions if each.role == role), None)

    def _why_nothing_matches(self, requests: list[Request]) -> str:
        held = (name for index in self._every_index() for name in index.ids)
        return (
            f"No row of {self.target} matches an item of {requests[0].study or 'the study'}, by id "
            f"or by prompt. The items are {some((each.item_id for each in requests), 3)}; the file "
            f"has {some(held, 3)}. Check --study, and the columns 'id' and 'prompt'."
        )

    def _every_index(self) -> list[ReplyIndex]:
        return [index for study in self._indexes.values() for index in study.values()]

    async def close(self) -> None:
        if self._matched:
            self._report(self._every_index())
        self._matched, self._missed = 0, []
        self.__dict__.pop("_indexes", None)

    def _report(self, indexes: list[ReplyIndex]) -> None:
        findings = {
            ("repeated id", "(a second use stands for the item ID~2)"): [
                name for index in indexes for name in index.repeated
            ],
            ("item", "with no reply in this file"): list(dict.fromkeys(self._missed)),
            ("row", "that no item used"): [
                name for index in indexes for at, name in enumerate(index.ids) if not index.used[at]
            ],
            ("row", "matched by id, though the prompt differs from the study's"): [
                name for index in indexes for name in index.reworded
            ],
            ("row", "left out as another question, since the prompt differs from the study's"): [
                name for index in indexes for name in index.other_question
            ],
        }
        for (noun, finding), names in findings.items():
            if names:
                note(f"{self.target}: {counted(len(names), noun)} {finding}: {some(names)}.")


def _asked(
    item: str, messages: Sequence[Message], question: "Question | None", row: Row | None
) -> Asked:
    """A table may hold the bare question that a template was filled with."""
    texts = asked_texts(messages)
    cell = row.get(column) if row and question and (column := _bare_column(question)) else None
    if isinstance(cell, str):
        texts += [text for text in asked_texts(cell) if text not in texts]
    return Asked(item, texts)


def _bare_column(question: "Question") -> str | None:
    columns = [name for name in question.columns if name != LETTERED]
    return columns[0] if len(columns) == 1 else None


def _prompts_by_id(study: "Study", ids: Set[str]) -> dict[str, int]:
    question = study.questions[0]
    return {item.id: hash(question.text(item.row)) for item in study.items if item.id in ids}


MODEL = FileModel
