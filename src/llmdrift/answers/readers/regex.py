"""The answer is what a regular expression captures."""

import re
from collections import deque
from typing import Literal

from llmdrift.answers.base import NO_ANSWER, ValueReader
from llmdrift.answers.reasoning import final_text
from llmdrift.errors import UsageError
from llmdrift.records import Reading


class Regex(ValueReader):
    """Takes the group named `answer`, else the first that took part, else the whole match."""

    takes_argument = True

    def __init__(
        self, pattern: str, match: Literal["first", "last"] = "last", ignore_case: bool = False
    ) -> None:
        if not pattern:
            raise UsageError(r"The regex reader needs a pattern, as in 'regex:Answer: (\w+)'.")
        try:
            self._pattern = re.compile(pattern, re.MULTILINE | (re.I if ignore_case else 0))
        except (re.error, OverflowError, RecursionError) as error:
            raise UsageError(f"'{pattern}' is not a regular expression: {error}.") from None
        self._first = match == "first"
        self._ignore_case = ignore_case

    def read(self, reply: str, *, prompt: str = "", truncated: bool = False) -> Reading:
        captured = filter(None, map(self._captured, self._pattern.finditer(final_text(reply))))
        if self._first:
            return Reading(next(captured, None))
        last = deque(captured, maxlen=1)
        return Reading(last[0]) if last else NO_ANSWER

    def canonical(self, reference: str, *, prompt: str = "") -> str | None:
        """A reference is the bare answer, or else is written as a whole reply would be."""
        whole = self._pattern.fullmatch(reference.strip().rstrip("."))
        return (self._captured(whole) if whole else self._tidy(reference)) or None

    def _captured(self, found: re.Match[str]) -> str:
        if "answer" in self._pattern.groupindex:
            return self._tidy(found["answer"] or "")
        return self._tidy(next((group for group in found.groups() if group is not None), found[0]))

    def _tidy(self, text: str) -> str:
        return text.strip().casefold() if self._ignore_case else text.strip()


READER = Regex
