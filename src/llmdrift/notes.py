"""Sentences that llmdrift says about a result, with the text that they quote marked as such."""

from collections.abc import Collection, Mapping
from typing import Any, Literal, NamedTuple, Self

Source = Literal["content", "id", "setup"]
"""`content`: prompts, references, replies, and what was read from them. `id`: item ids.
`setup`: a setting's value, or a message from a server, a judge or the user's code."""

HIDDEN = "[hidden]"


class Quote(NamedTuple):
    """Text that llmdrift did not write, so an output may have to withhold it."""

    text: str
    source: Source = "content"
    stand_in: str = HIDDEN

    def __format__(self, format_spec: str) -> str:
        return format(self.text, format_spec)


class Note(str):
    """A sentence that keeps its code, template and values. A plain `str` may quote anything.

    >>> note = Note("lost", "{count} items were lost: {ids}", count=2, ids=Quote("a, b", "id"))
    >>> note, note.without({"id"})
    ('2 items were lost: a, b', '2 items were lost: [hidden]')
    """

    code: str
    template: str
    values: Mapping[str, Any]

    def __new__(cls, code: str, template: str, /, **values: Any) -> Self:
        """Give quoted text as a value, never inside `template`. A value may be another note."""
        note = super().__new__(cls, template.format(**values))
        note.code, note.template, note.values = code, template, values
        return note

    def __getnewargs_ex__(self) -> tuple[tuple[str, str], Mapping[str, Any]]:
        return (self.code, self.template), self.values

    def without(self, sources: Collection[Source]) -> "Note":
        """The same note, with a stand-in for each quote from one of `sources`."""

        def shown(value: Any) -> Any:
            if isinstance(value, Quote) and value.source in sources:
                return value.stand_in
            return value.without(sources) if isinstance(value, Note) else value

        values = {name: shown(value) for name, value in self.values.items()}
        return Note(self.code, self.template, **values)


def as_note(sentence: str) -> Note:
    """A plain string, such as a plug-in's warning, is withheld whole wherever content is."""
    if isinstance(sentence, Note):
        return sentence
    hidden = "A warning that may quote the study's text is hidden."
    return Note("unmarked", "{text}", text=Quote(sentence, "content", hidden))


def joined(code: str, notes: Collection[Any], separator: str = " ") -> Note:
    """Several notes or quotes as one note."""
    values = {f"part_{at}": note for at, note in enumerate(notes)}
    return Note(code, separator.join(f"{{{name}}}" for name in values), **values)
