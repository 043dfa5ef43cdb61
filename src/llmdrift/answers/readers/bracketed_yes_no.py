"""The rule of Chen, Zaharia and Zou (2023) for their prime-number studies, to the letter."""

from dataclasses import dataclass

from llmdrift.answers.base import Reader
from llmdrift.records import Reading


@dataclass
class BracketedYesNo(Reader):
    """Wraps each word in brackets, then looks for `[yes]` anywhere, and failing that `[no]`."""

    separators: str = ",."
    """Characters that part words, besides white space."""

    def read(self, reply: str, *, prompt: str = "", truncated: bool = False) -> Reading:
        text = reply.lower()
        for separator in self.separators:
            text = text.replace(separator, " ")
        wrapped = "[" + "] [".join(text.split()) + "]"
        return Reading(next((word for word in ("yes", "no") if f"[{word}]" in wrapped), None))


READER = BracketedYesNo
