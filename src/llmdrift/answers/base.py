"""The interface of a reader."""

from abc import ABC, abstractmethod

from llmdrift.records import Item, Reading, Reply


class Reader(ABC):
    """Finds the answer in a reply, in time linear in its length.

    The constructor's parameters are the reader's options, checked against their annotations.
    """

    takes_argument = False
    """True if the first option may follow a colon, as in `regex:PATTERN`."""

    open_ended = False
    """True if any text passes for an answer, so that a refusal has to be looked for separately."""

    metric: str | None = None
    """The metric of a study that names none. Default: `exact_match`, or else `answer_rate`."""

    @abstractmethod
    def read(self, reply: str, *, prompt: str = "", cut: bool = False) -> Reading:
        """`cut` says that the reply hit the token limit: its end is then no conclusion."""

    def canonical(self, reference: str, *, prompt: str = "") -> str | None:
        """The reference in the form of an answer, or None if this reader cannot read it."""
        return self.read(reference, prompt=prompt).answer

    def read_item(self, reply: str, item: Item, *, prompt: str = "", cut: bool = False) -> Reading:
        """Override it where reading needs the item's row."""
        return self.read(reply, prompt=prompt, cut=cut)

    def read_reply(
        self, reply: Reply, item: Item, *, prompt: str = "", cut: bool = False
    ) -> Reading:
        """What the engine calls. Override it where reading needs more than the reply's text."""
        return self.read_item(reply.text, item, prompt=prompt, cut=cut)

    def matches(self, answer: str, expected: str) -> bool:
        """Whether an answer is right. Override it for tolerances or accepted alternatives."""
        return answer == expected


NO_ANSWER = Reading(None)
