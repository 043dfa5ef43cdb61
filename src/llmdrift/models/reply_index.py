"""Finds each item's row in a table of replies. A reply is never given to another question.

A table may record a question in another form than the study sends it: only the last turn, only
the cells that fill the template, or inside another template. This module finds the form that
both sides have, and `align` pairs them.
"""

import re
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from functools import cached_property
from itertools import islice
from typing import Any

from llmdrift.alignment import UNPAIRED, Cells, ItemKeys, Tie, align
from llmdrift.records import Item, Message, Reply, text_of
from llmdrift.studies import Question, Study
from llmdrift.studies.item_cells import cell_text, differ_in, item_cells, sent_columns
from llmdrift.studies.template import LETTERED
from llmdrift.tables.cells import as_id, fold
from llmdrift.tables.ids import UniqueIds
from llmdrift.tables.replies import ReplyRow

_WORD = re.compile(r"\d+|[\u3040-\u9fff]|[^\W\d_]+")
_SAMPLE_ROWS = 20
_WHOLE_CHAT = "whole chat"
"""A made-up column. No folded name has a space."""


def template_columns(question: Question) -> list[str]:
    return [name for name in question.columns if name != LETTERED]


class ReplyIndex:
    """The rows of one study, role and repeat. Prompts are kept as hashes, to save memory."""

    def __init__(self, reread: Callable[[], Iterator[ReplyRow]], columns: Sequence[str]) -> None:
        """`reread` gives the same rows again. `columns` fill the study's template."""
        self.reread = reread
        self._columns = [fold(name) for name in columns]
        self.replies: list[Reply] = []
        self.ids: list[str] = []
        self.prompts: list[int | None] = []
        self.filled_cells: dict[int, int] = {}
        self.last_turns: dict[int, int] = {}
        self.id_column = "id"
        self.prompt_is_guessed = False
        self.used = bytearray()
        self.unique_ids = UniqueIds()

    def add(self, row: ReplyRow) -> None:
        at, (prompt, *last_turn) = len(self.replies), _chat_texts(row.prompt)
        if not at:
            self.id_column, self.prompt_is_guessed = row.id_column, row.prompt_is_guessed
        if last_turn:
            self.last_turns[at] = hash(last_turn[0])
        if self._columns and (len(self._columns) > 1 or not prompt):
            cells = _folded(row.record)
            if all(name in cells for name in self._columns):
                self.filled_cells[at] = hash(_joined(cells[name] for name in self._columns))
        self.ids.append(self.unique_ids.add(row.id))
        self.replies.append(row.reply)
        self.prompts.append(hash(prompt) if prompt else self.filled_cells.get(at))
        self.used.append(False)

    def names(self, positions: Iterable[int]) -> list[str]:
        """For a message: each row's id, or else the start of its prompt."""
        return [self.ids[at] or self.texts[at][:41] for at in positions]

    @cached_property
    def texts(self) -> list[str]:
        return [_chat_texts(row.prompt)[0] for row in self.reread()]


class Pairing:
    """The row of `index` that answers each item of `study`, and what to report about that."""

    def __init__(self, index: ReplyIndex, study: Study, question: Question, by_id: bool) -> None:
        self._index, self._study, self._question = index, study, question
        self._columns, self._sent = template_columns(question), sent_columns(study)
        self._row_cells: dict[int, Cells] = {}
        self._wrapped: list[int] = []
        self._row_keys = self._keys_of_rows()
        self._item_keys = self._keys_of_items()
        self._some_match = not set(self._row_keys).isdisjoint(filter(None, self._item_keys))
        if index.prompt_is_guessed and not self._some_match:  # the column was no prompt after all
            self._item_keys = [None] * len(study.items)
        ids = self._item_ids() if by_id else []
        alignment = align(
            ItemKeys(self._item_keys, ids, self._cells_of_items),
            ItemKeys(self._row_keys, index.ids, self._cells_of_rows),
            self._same_question,
            self._interchangeable,
        )
        self._rows = alignment.partners
        in_order = alignment.paired_in_order()
        same_id = {i for i in (*self._wrapped, *in_order) if ids and self._has_id(i, ids[i])}
        self.reworded = self._ids([*alignment.reworded, *same_id.intersection(self._wrapped)])
        self.in_order = self._ids(set(in_order) - same_id)
        self.replaced = self._ids(alignment.replaced)
        self.ambiguous = self._ids(i for tie in alignment.ties for i in tie.a)
        for items, rows in alignment.copies:  # a row without an id answers each copy of its prompt
            for i in items:
                if self._rows[i] == UNPAIRED and not index.ids[rows[-1]]:
                    self._rows[i] = rows[-1]

    def take(self, position: int) -> Reply | None:
        """The reply to the study's item at this position."""
        if (row := self._rows[position]) == UNPAIRED:
            return None
        self._index.used[row] = True
        return self._index.replies[row]

    def _ids(self, positions: Iterable[int]) -> list[str]:
        return [self._study.items[at].id for at in sorted(positions)]

    def _has_id(self, position: int, item_id: str) -> bool:
        row = self._rows[position]
        return row != UNPAIRED and self._index.ids[row] == item_id

    def _chat_of(self, item: Item) -> Sequence[Message]:
        return self._question.messages(item.row)

    def _item_ids(self) -> list[str]:
        """The table's ids may be in a column, such as `question_id`, that the study has too."""
        study, wanted = self._study, fold(self._index.id_column)
        column = next((name for name in study.columns if fold(name) == wanted), study.spec.id)
        if column == study.spec.id or wanted == "id":
            return [item.id for item in study.items]
        ids = UniqueIds()
        return [ids.add(cell_text(item.row.get(column))) for item in study.items]

    def _forms(self, item: Item) -> list[str]:
        """The fullest first: the conversation, its last turn, the cells that fill the template."""
        forms = _chat_texts(self._chat_of(item))
        cells = [item.row.get(name) for name in self._columns]
        if len(cells) == 1 and isinstance(cells[0], str):
            forms.append(as_id(cells[0]))
        if cells and self._index.filled_cells:
            forms.append(_joined(cells))
        return list(dict.fromkeys(forms))

    def _keys_of_rows(self) -> Sequence[int | None]:
        """A row's prompt, unless only its cells, or its turn after solved examples, are an item."""
        index = self._index
        if not (index.filled_cells or index.last_turns):
            return index.prompts
        whole, any_form = set(), set()
        for item in self._study.items:
            forms = [hash(form) for form in self._forms(item)]
            whole.add(forms[0])
            any_form.update(forms)
        keys = list(index.prompts)
        for at, prompt in enumerate(keys):
            if prompt in whole:
                continue
            if at in index.filled_cells and (index.prompt_is_guessed or prompt not in any_form):
                keys[at] = index.filled_cells[at]
            elif prompt not in any_form and index.last_turns.get(at) in whole:
                keys[at] = index.last_turns[at]
        return keys

    def _keys_of_items(self) -> list[int | None]:
        """Each item's fullest form that the table has, bare or inside the table's own template."""
        items, recorded = self._study.items, set(self._row_keys) - {None}
        if not recorded:
            return [None] * len(items)
        keys: list[int | None] = []
        for item in items:
            forms = [hash(form) for form in self._forms(item) if form]
            keys.append(
                next((key for key in forms if key in recorded), forms[0] if forms else None)
            )
        unmatched = [at for at, key in enumerate(keys) if key not in recorded]
        if unmatched and (wrapper := self._wrapper(set(keys))):
            for at in unmatched:
                wrapped = (hash(form.join(wrapper)) for form in self._forms(items[at]))
                if key := next((key for key in wrapped if key in recorded), None):
                    keys[at] = key
                    self._wrapped.append(at)
        return keys

    def _wrapper(self, item_keys: set[int | None]) -> tuple[str, str] | None:
        """The text before and after the question, if most rows have the same."""
        rows = [at for at, key in enumerate(self._row_keys) if key and key not in item_keys]
        if len(rows) * 2 <= len(self._row_keys):
            return None
        sample = [self._index.texts[at] for at in islice(rows, _SAMPLE_ROWS)]
        seen = {
            (at, text.partition(form)[::2])
            for item in self._study.items
            for form in self._forms(item)
            for at, text in enumerate(sample)
            if form and form in text
        }
        commonest = Counter(wrapper for _, wrapper in sorted(seen)).most_common(1)
        return commonest[0][0] if commonest and commonest[0][1] * 2 > max(len(sample), 2) else None

    def _cells_of_items(self, positions: Sequence[int]) -> Iterator[Cells]:
        for at, cells in zip(positions, item_cells(self._study, positions), strict=True):
            yield {_WHOLE_CHAT: _chat_digest(self._chat_of(self._study.items[at])), **cells}

    def _cells_of_rows(self, positions: Sequence[int]) -> Iterable[Cells]:
        wanted = set(positions)
        for at, row in enumerate(islice(self._index.reread(), positions[-1] + 1)):
            if at in wanted:
                cells = {name: hash(cell_text(cell)) for name, cell in _folded(row.record).items()}
                chat = (
                    {} if isinstance(row.prompt, str) else {_WHOLE_CHAT: _chat_digest(row.prompt)}
                )
                self._row_cells[at] = chat | cells
        return self._row_cells.values()

    def _interchangeable(self, tie: Tie) -> bool:
        """Whether any of the rows answers any of the items."""
        replies = [self._index.replies[j] for j in tie.b]
        if len(tie.a) == len(tie.b) and all(reply == replies[0] for reply in replies):
            return True
        sent = [_WHOLE_CHAT, *self._sent]
        sides = self._cells_of_items(tie.a), (self._row_cells[j] for j in tie.b)
        if any(differ_in(cells, sent) for cells in sides):
            return False
        # Spare rows may answer other questions, if the table has only a stem or a last turn.
        chat = self._chat_of(self._study.items[tie.a[0]])
        is_whole = hash(_chat_texts(chat)[0]) == self._row_keys[tie.b[0]]
        is_partial = not is_whole and bool(self._study.spec.choices or len(chat) > 2)
        return len(tie.b) <= len(tie.a) or not is_partial

    def _same_question(self, position: int, row: int) -> bool:
        """Whether a row with the item's id, but other words, can be the same question."""
        if self._row_keys[row] in self._asked_keys:
            return False
        forms = self._forms(self._study.items[position])
        return self._wording.is_rewording(forms, self._index.texts[row], not self._some_match)

    @cached_property
    def _asked_keys(self) -> set[int | None]:
        return set(self._item_keys)

    @cached_property
    def _wording(self) -> "_Wording":
        return _Wording(lambda: (self._forms(item)[-1] for item in self._study.items))


class _Wording:
    """Tells a reworded or translated question from another one, by the study's vocabulary."""

    def __init__(self, questions: Callable[[], Iterable[str]]) -> None:
        self._questions = questions
        self._uses, self._count = Counter[str](), 0
        for question in questions():
            self._uses.update(_words(question))
            self._count += 1

    def is_rewording(self, forms: Sequence[str], text: str, may_be_translated: bool) -> bool:
        asked, recorded = self._distinctive(forms[-1]), _words(text)
        numbers = set(filter(str.isdigit, recorded))
        if set(filter(str.isdigit, asked)) - recorded and numbers - _words(forms[0]):
            return False
        if len(asked & recorded) * 2 > len(asked):
            return True
        words = recorded - numbers
        if not may_be_translated or len(words & self._uses.keys()) * 2 > len(words):
            return False
        # A translation keeps names, so it must not have all the distinctive words of another item.
        others = (other for word in recorded for other in self._by_rarest_word.get(word, ()))
        return not any(other <= recorded for other in others)

    def _distinctive(self, question: str) -> set[str]:
        """The words that at most half of the questions have."""
        words = _words(question)
        return {word for word in words if self._uses[word] * 2 <= self._count} or words

    @cached_property
    def _by_rarest_word(self) -> dict[str, list[set[str]]]:
        questions = defaultdict(list)
        for words in filter(None, map(self._distinctive, self._questions())):
            questions[min(sorted(words), key=self._uses.__getitem__)].append(words)
        return questions


def _chat_texts(prompt: str | Sequence[Message]) -> list[str]:
    """All that the user said, and then the last turn if there are several."""
    if isinstance(prompt, str):
        return [as_id(prompt)]
    turns = [as_id(text_of(turn["content"])) for turn in prompt if turn["role"] == "user"]
    return list(dict.fromkeys(["\n".join(turns), turns[-1] if turns else ""]))


def _chat_digest(chat: Sequence[Message]) -> int:
    return hash(cell_text(list(chat)))


def _folded(record: Mapping[str, Any]) -> dict[str, Any]:
    return {fold(name): cell for name, cell in record.items()}


def _joined(cells: Iterable[Any]) -> str:
    return "\n".join(map(cell_text, cells))


def _words(text: str) -> set[str]:
    return set(_WORD.findall(text.casefold()))
