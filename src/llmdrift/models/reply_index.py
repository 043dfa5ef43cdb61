"""Finds an item's row in a table of replies. A reply is never given to another question."""

import re
from collections import Counter, defaultdict
from collections.abc import Callable, Iterator, Sequence
from functools import cached_property
from itertools import islice
from typing import NamedTuple

from llmdrift.records import Message, Reply, Request, text_of
from llmdrift.tables.cells import as_id
from llmdrift.tables.chat import last_said
from llmdrift.tables.ids import free_id
from llmdrift.tables.replies import ReplyRow

_WORD = re.compile(r"\d+|[\u3040-\u9fff]|[^\W\d_]+")
_SAMPLE = 20


class Asked(NamedTuple):
    """One item's question, in each form that a table may have recorded."""

    id: str
    texts: Sequence[str]
    """The fullest first: the conversation, its last turn, and the cells that fill the template."""


def asked_texts(prompt: str | Sequence[Message]) -> list[str]:
    if isinstance(prompt, str):
        return [as_id(prompt)]
    turns = [as_id(text_of(each["content"])) for each in prompt if each["role"] == "user"]
    return list(dict.fromkeys(["\n".join(turns), as_id(last_said(list(prompt)))]))


class ReplyIndex:
    """The rows of one study, role and repeat. Prompts are kept as hashes, to save memory."""

    def __init__(self, reread: Callable[[], Iterator[ReplyRow]]) -> None:
        """`reread` gives the same rows again, for the rare case that their prompts are needed."""
        self._reread = reread
        self.replies: list[Reply] = []
        self.ids: list[str] = []
        self.prompts: list[int | None] = []
        self._last_turns: dict[int, int] = {}
        self._guessed = False
        self.used = bytearray()
        self.by_id: dict[str, int] = {}
        self.repeated: Counter[str] = Counter()
        self.reworded: list[str] = []
        self.other_question: list[str] = []
        self._surveys: dict[str, _Survey] = {}

    def add(self, row: ReplyRow) -> None:
        at, (prompt, *last_turn) = len(self.replies), asked_texts(row.prompt)
        if row.id:
            self.by_id[free_id(row.id, self.by_id, self.repeated)] = at
        if last_turn:
            self._last_turns[at] = hash(last_turn[0])
        if not at:
            self._guessed = row.prompt_is_guessed
        self.replies.append(row.reply)
        self.ids.append(row.id or prompt[:41])
        self.prompts.append(hash(prompt) if prompt else None)
        self.used.append(0)

    def take_by_id(self, request: Request) -> Reply | None:
        """The usual case: the row has the item's id, and its very prompt or none."""
        at = self.by_id.get(request.item_id)
        if at is None or self.prompts[at] not in (None, hash(request.prompt)):
            return None
        if self.prompts[at] is not None and len(request.messages) > 2:  # more than its last turn
            return None
        self.used[at] = 1
        return self.replies[at]

    def take(
        self, asked: Asked, study: str, items: Callable[[], Sequence[Asked]], trust_ids: bool
    ) -> Reply | None:
        """The prompt outranks the id, since ids that count rows shift when a row is added."""
        at = self.by_id.get(asked.id) if trust_ids else None
        key = hash(asked.texts[0])
        if not self.by_id and key in self.by_prompt:
            at = _next_of(self.by_prompt[key])
        elif at is None or self.prompts[at] not in (None, key):
            if study not in self._surveys:
                self._surveys[study] = _Survey(self, items())
            at = self._by_question(asked, at, self._surveys[study])
        if at is None:
            return None
        self.used[at] = 1
        return self.replies[at]

    def _by_question(self, asked: Asked, same_id: int | None, survey: "_Survey") -> int | None:
        if (found := self._row_with(map(hash, asked.texts), same_id, survey)) is not None:
            return found
        if (found := self._row_with(survey.wrapped_keys(asked), same_id, survey)) is not None:
            self.reworded += [asked.id] * (found == same_id)
            return found
        if same_id is None:
            return None
        if self._guessed and not survey.matches:  # then that column was no prompt after all
            return same_id
        is_same = survey.may_be_reworded(asked, same_id)
        (self.reworded if is_same else self.other_question).append(asked.id)
        return same_id if is_same else None

    def _row_with(self, keys: Iterator[int], same_id: int | None, survey: "_Survey") -> int | None:
        for place, key in enumerate(keys):
            rows = self.by_prompt.get(key, [])
            ends_so = [at for at in self.by_last_turn.get(key, ()) if not survey.is_taken(at)]
            is_vague = survey.is_shared(key)  # such as "Go on": it tells no item from another
            if same_id is not None and (self.prompts[same_id] == key or same_id in ends_so):
                return None if is_vague and survey.renumbered else same_id
            if is_vague and self.by_id:
                continue
            if rows:
                return _next_of(rows)
            if ends_so and not place:  # the table's prompts have solved examples before them
                return next((at for at in reversed(ends_so) if not self.used[at]), ends_so[0])
        return None

    @cached_property
    def by_prompt(self) -> dict[int | None, list[int]]:
        """Last row first, so that `pop` takes equal prompts in order."""
        rows = defaultdict(list)
        for at in reversed(range(len(self.prompts))):
            rows[self.prompts[at]].append(at)
        return rows

    @cached_property
    def by_last_turn(self) -> dict[int, list[int]]:
        rows = defaultdict(list)
        for at, key in reversed(self._last_turns.items()):
            rows[key].append(at)
        return rows

    @cached_property
    def texts(self) -> list[str]:
        return [asked_texts(row.prompt)[0] for row in self._reread()]


class _Survey:
    """How a table's prompts stand to those of a whole study."""

    def __init__(self, index: ReplyIndex, items: Sequence[Asked]) -> None:
        self._index, self._items = index, items
        self._askers = Counter(
            hash(text) for texts in {tuple(each.texts) for each in items} for text in texts
        )

    def wrapped_keys(self, asked: Asked) -> Iterator[int]:
        if self._wrapper:
            yield from (hash(text.join(self._wrapper)) for text in asked.texts)

    def is_shared(self, key: int) -> bool:
        return self._askers[key] > 1

    def is_taken(self, row: int) -> bool:
        """Whether the row's prompt is that of some item."""
        return self._index.prompts[row] in self._askers

    @cached_property
    def _wrapper(self) -> tuple[str, str] | None:
        """What stands before and after each question, where the table's prompts had a template."""
        index = self._index
        rows = [at for at, key in enumerate(index.prompts) if key and not self.is_taken(at)]
        if len(rows) * 2 <= len(index.prompts):
            return None
        sample = [index.texts[at] for at in islice(rows, _SAMPLE)]
        around = (
            {
                row.partition(text)[::2]
                for each in self._items
                for text in each.texts
                if text and text in row
            }
            for row in sample
        )
        wrappers = Counter(wrapper for each in around for wrapper in each).most_common(1)
        return wrappers[0][0] if wrappers and wrappers[0][1] * 2 > max(len(sample), 2) else None

    @cached_property
    def matches(self) -> dict[str, list[int]]:
        """The rows that hold each item's own prompt."""
        rows = self._index.by_prompt
        found = {
            each.id: [
                at
                for key in (*map(hash, each.texts), *self.wrapped_keys(each))
                for at in rows.get(key, ())[:_SAMPLE]
            ]
            for each in self._items
        }
        return {item: places for item, places in found.items() if places}

    @cached_property
    def renumbered(self) -> bool:
        by_id = self._index.by_id
        return any(
            len(rows) == 1 and by_id.get(item) != rows[0] for item, rows in self.matches.items()
        )

    def may_be_reworded(self, asked: Asked, row: int) -> bool:
        """Whether a row with the item's id, but other words, can be the same question."""
        if self.renumbered or self.is_taken(row):
            return False
        own, said = self._telling(_words(asked.texts[-1])), _words(self._index.texts[row])
        numbers = set(filter(str.isdigit, said))
        if set(filter(str.isdigit, own)) - said and numbers - _words(asked.texts[0]):
            return False
        if len(own & said) * 2 > len(own):
            return True
        # Prompts that all differ may be a translation, unless this one is plainly another item's.
        words = said - numbers
        if self.matches or len(words & self._uses.keys()) * 2 > len(words):
            return False
        others = (words for word in said for words in self._by_rarest_word.get(word, ()))
        return not any(words <= said for words in others)

    def _telling(self, words: set[str]) -> set[str]:
        """Those that set a prompt apart from most others."""
        return {word for word in words if self._uses[word] * 2 <= len(self._items)} or words

    @cached_property
    def _uses(self) -> Counter[str]:
        return Counter(word for each in self._items for word in _words(each.texts[-1]))

    @cached_property
    def _by_rarest_word(self) -> dict[str, list[set[str]]]:
        items = defaultdict(list)
        for each in self._items:
            if words := self._telling(_words(each.texts[-1])):
                items[min(sorted(words), key=self._uses.__getitem__)].append(words)
        return items


def _next_of(rows: list[int]) -> int:
    return rows.pop() if len(rows) > 1 else rows[0]


def _words(text: str) -> set[str]:
    return set(_WORD.findall(text.casefold()))
