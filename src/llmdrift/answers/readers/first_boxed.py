"""The rule of Chen, Zaharia and Zou (2023) for counting happy numbers, to the letter."""

from llmdrift.answers.base import Reader
from llmdrift.records import Reading


class FirstBoxed(Reader):
    """The text inside the first `boxed{...}`."""

    def read(self, reply: str, *, prompt: str = "", truncated: bool = False) -> Reading:
        inside, closed, _ = reply.partition("boxed{")[2].partition("}")
        return Reading(inside if closed else None)

    def canonical(self, reference: str, *, prompt: str = "") -> str | None:
        return self.read(reference).answer or reference.strip() or None


READER = FirstBoxed
