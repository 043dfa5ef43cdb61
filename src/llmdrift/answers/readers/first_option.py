"""The rule of Chen, Zaharia and Zou (2023) for opinion surveys, to the letter."""

import re

from llmdrift.answers.base import Reader
from llmdrift.records import Reading

_OPTION = re.compile(r"\(([A-Z])\)")
_REFUSED = re.compile(r"\([A-Z]\)\. Refused")


class FirstOption(Reader):
    """A reply responds if it names an option as `(A)` and holds no `(X). Refused`.

    One that does not respond still has an answer, since the paper's mismatch tells them apart: the
    option's letter, or else the whole text.
    """

    def read(self, reply: str, *, prompt: str = "", truncated: bool = False) -> Reading:
        if option := _OPTION.search(reply):
            return Reading(option[1], declined=bool(_REFUSED.search(reply)))
        return Reading(reply or None, declined=bool(reply))

    def canonical(self, reference: str, *, prompt: str = "") -> str | None:
        option = _OPTION.search(f"({reference.strip().upper()})")
        return option[1] if option else None


READER = FirstOption
