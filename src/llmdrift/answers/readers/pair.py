"""Two numbers in their order: a score such as 3-1, or a ratio such as 2:3."""

import re

from llmdrift.answers.statements import Mention
from llmdrift.answers.typed import TypedReader

_PAIR = re.compile(
    r"(?<![A-Za-z\d.])(?<!\d[-:/])(\d{1,4}) ?(?:[-–—:]|to|比) ?(\d{1,4})(?![-:/.,]?\d)"
)


class Pair(TypedReader):
    def values(self, text: str, prompt: str) -> list[Mention]:
        return [
            Mention(f"{int(found[1])}-{int(found[2])}", *found.span())
            for found in _PAIR.finditer(text)
        ]


READER = Pair
