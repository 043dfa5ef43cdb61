"""For a table whose references are of several forms: each item gets the reader of its own."""

from typing import Any

from llmdrift.answers.base import Reader
from llmdrift.answers.forms import form_of
from llmdrift.answers.registry import make_reader
from llmdrift.errors import unknown
from llmdrift.records import Item, Reading

_ALL = ("short-answer", "yes-no", "choice", "number", "date", "pair", "math", "json", "assertion")


class Mixed(Reader):
    """`readers` gives each reader's options. `instead` sends one form to another's reader."""

    takes_any_text = True

    def __init__(
        self,
        readers: dict[str, dict[str, Any]] | None = None,
        instead: dict[str, str] | None = None,
    ) -> None:
        self._instead = instead or {"letter": "choice"}
        given = readers or {name: {} for name in _ALL}
        if odd := [name for name in given if name not in (*_ALL, "exact")]:
            raise unknown("reader for `mixed`:", odd[0], (*_ALL, "exact"))
        self._readers = {name: make_reader(name, options) for name, options in given.items()}
        self._text = self._readers.get("short-answer") or make_reader("exact")

    def read(self, reply: str, *, prompt: str = "", truncated: bool = False) -> Reading:
        return self._text.read(reply, prompt=prompt, truncated=truncated)

    def for_reference(self, reference: str, prompt: str) -> Reader:
        form = form_of(reference, prompt)
        return self._readers.get(self._instead.get(form, form), self._text)

    def read_item(
        self, reply: str, item: Item, *, prompt: str = "", truncated: bool = False
    ) -> Reading:
        reader = self.for_reference(item.reference or "", prompt)
        return reader.read_item(reply, item, prompt=prompt, truncated=truncated)

    def canonical(self, reference: str, *, prompt: str = "") -> str | None:
        return self.for_reference(reference, prompt).canonical(reference, prompt=prompt)


READER = Mixed
