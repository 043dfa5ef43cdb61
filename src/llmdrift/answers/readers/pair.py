"""Two numbers in their order: a score such as 3-1, or a ratio such as 2:3."""

import re

from llmdrift.answers.statements import Mention
from llmdrift.answers.typed import TypedReader

_PAIR = re.compile(
    r"(?<![A-Za-z\d.])(?<!\d[-:/])(?!(?:19|20)\d\d[-–])(\d{1,4})"
    r"(?: ?(?:[-–—:]|to|比) ?|,? (?:[A-Z][\w.]{0,20} ){1,3})(\d{1,4})(?![-:/.,]?\d)"
)
"""Also "Leeds 3, Hull 1", but not the season 2023-24."""


class Pair(TypedReader):
    def values(self, text: str, prompt: str) -> list[Mention]:
        return [
            Mention(f"{int(found[1])}-{int(found[2])}", *found.span())
            for found in _PAIR.finditer(text)
        ]


READER = Pair
