"""`--scoring paper` where no paper has a rule: only what is exactly as asked is an answer."""

from dataclasses import dataclass

from llmdrift.answers.base import NO_ANSWER, Reader
from llmdrift.records import Item, Reading, Reply


@dataclass
class Strict(Reader):
    """Drops the answers that `inner` had to dig out."""

    inner: Reader

    def __post_init__(self) -> None:
        self.takes_any_text = self.inner.takes_any_text
        self.classes = self.inner.classes
        self.metric = self.inner.metric
        self.needs_reference = self.inner.needs_reference

    def read(self, reply: str, *, prompt: str = "", truncated: bool = False) -> Reading:
        return _if_as_asked(self.inner.read(reply, prompt=prompt, truncated=truncated))

    def read_item(
        self, reply: str, item: Item, *, prompt: str = "", truncated: bool = False
    ) -> Reading:
        return _if_as_asked(self.inner.read_item(reply, item, prompt=prompt, truncated=truncated))

    def read_reply(
        self, reply: Reply, item: Item, *, prompt: str = "", truncated: bool = False
    ) -> Reading:
        return _if_as_asked(self.inner.read_reply(reply, item, prompt=prompt, truncated=truncated))

    def for_reference(self, reference: str, prompt: str) -> Reader:
        reader = self.inner.for_reference(reference, prompt)
        return self if reader is self.inner else Strict(reader)

    def accepted(self, reference: str) -> list[str]:
        return self.inner.accepted(reference)

    def canonical(self, reference: str, *, prompt: str = "") -> str | None:
        return self.inner.canonical(reference, prompt=prompt)

    def matches(self, answer: str, expected: str) -> bool:
        return self.inner.matches(answer, expected)

    def classes_in(self, answer: str) -> list[str]:
        return self.inner.classes_in(answer)


def _if_as_asked(reading: Reading) -> Reading:
    return reading if reading.as_asked or reading.declined else NO_ANSWER
