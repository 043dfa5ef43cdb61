"""A regular expression that a user wrote. Python's `re` cannot be stopped once it backtracks."""

import unicodedata
from collections.abc import Iterable, Iterator
from contextlib import contextmanager

import regex

from llmdrift.answers.appearance import plain_characters, views
from llmdrift.errors import UsageError
from llmdrift.notes import Note, Quote
from llmdrift.terminal import excerpt

SECONDS = 2.0
"""For one search of one text."""
Match = regex.Match[str]

_TYPOGRAPHY_IN_A_WORD = regex.compile(r"(?<=\w)[’–\u00a0](?=\w)")
_TOO_SLOW = (
    "The regular expression {pattern} took over {seconds:g} s on one reply: it backtracks. Rewrite "
    "any repeat inside a repeat, such as (\\w+ ?)+, or make it possessive, as in (\\w++ ?)+."
)


class UserPattern:
    """Raises a ValueError that completes "The pattern ...", if `source` does not compile."""

    def __init__(self, source: str, ignore_case: bool = False, multiline: bool = False) -> None:
        self.source = source
        flags = regex.IGNORECASE * ignore_case | regex.MULTILINE * multiline
        try:
            self._compiled = regex.compile(source, flags)
        except (regex.error, OverflowError, RecursionError, MemoryError, KeyError) as error:
            raise ValueError(f"is not a regular expression: {error}") from None

    def search(self, text: str) -> Match | None:
        with self._timed():
            return self._compiled.search(text, timeout=SECONDS)

    def fullmatch(self, text: str) -> Match | None:
        with self._timed():
            return self._compiled.fullmatch(text, timeout=SECONDS)

    def matches(self, text: str) -> list[Match]:
        with self._timed():
            return list(self._compiled.finditer(text, timeout=SECONDS))

    @contextmanager
    def _timed(self) -> Iterator[None]:
        try:
            yield
        except (TimeoutError, MemoryError):
            pattern = Quote(f"'{excerpt(self.source, 80)}'", "setup", "of this study")
            note = Note("slow_pattern", _TOO_SLOW, pattern=pattern, seconds=SECONDS)
            raise UsageError(note) from None


class ProsePattern(UserPattern):
    """For text that a person reads. It is tried on each of the text's `views`."""

    def __init__(self, source: str, ignore_case: bool = False, multiline: bool = False) -> None:
        source = _TYPOGRAPHY_IN_A_WORD.sub(lambda mark: plain_characters(mark[0]), source)
        super().__init__(unicodedata.normalize("NFC", source), ignore_case, multiline)

    def views(self, text: str) -> list[str]:
        return views(text, self.source)

    def first_in(self, texts: Iterable[str]) -> Match | None:
        seen = (view for text in texts for view in self.views(text.strip()))
        return next(filter(None, map(self.search, seen)), None)
