"""The interface of a reader."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from enum import IntEnum

from llmdrift.answers.references import accepted_answers
from llmdrift.records import Item, Reading, Reply


class Reader(ABC):
    """Finds the answer in a reply, in time linear in its length.

    The constructor's parameters are the reader's options, checked against their annotations.
    """

    takes_argument = False
    """True if the first option may follow a colon, as in `regex:PATTERN`."""

    takes_any_text = False
    """True if any text passes for an answer, so that a refusal has to be looked for separately."""

    metric: str | None = None
    """The metric of a study that names none. Default: `exact_match`, or else `answer_rate`."""

    needs_reference = True
    """False if it, or its own metric, scores a reply without one."""

    classes: Sequence[str] = ()
    """All the labels, if its answers come from a closed set. They then get macro-F1."""

    @abstractmethod
    def read(self, reply: str, *, prompt: str = "", truncated: bool = False) -> Reading:
        """`truncated` says that the reply hit the token limit: its end is then no conclusion."""

    def read_item(
        self, reply: str, item: Item, *, prompt: str = "", truncated: bool = False
    ) -> Reading:
        """Override it where reading needs the item's row or reference."""
        return self.read(reply, prompt=prompt, truncated=truncated)

    def read_reply(
        self, reply: Reply, item: Item, *, prompt: str = "", truncated: bool = False
    ) -> Reading:
        """What the engine calls. Override it where reading needs more than the reply's text."""
        return self.read_item(reply.text, item, prompt=prompt, truncated=truncated)

    def for_reference(self, reference: str, prompt: str) -> "Reader":
        """The reader of an item with this reference."""
        return self

    def accepted(self, reference: str) -> list[str]:
        """The right answers that a reference stands for. Each goes to `canonical`."""
        return [reference]

    def canonical(self, reference: str, *, prompt: str = "") -> str | None:
        """The reference in the form of an answer, or None if this reader cannot read it."""
        return self.read(reference, prompt=prompt).answer

    def matches(self, answer: str, expected: str) -> bool:
        """Whether an answer is right. Override it for a tolerance."""
        return answer == expected

    def classes_in(self, answer: str) -> list[str]:
        """The labels that an answer stands for."""
        return [answer]


class ValueReader(Reader):
    """A reader of single values, for which a list in the reference holds the accepted ones."""

    def accepted(self, reference: str) -> list[str]:
        return accepted_answers(reference)


class Match(IntEnum):
    """How an answer compares with its reference. At the middle two, a reader is unsure."""

    WRONG = 0
    CLOSE = 1
    """Wrong, but a person might accept it."""
    LIKELY = 2
    """Right, but a person might reject it."""
    RIGHT = 3


NO_ANSWER = Reading(None)
