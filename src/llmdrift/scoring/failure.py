"""How a metric says in what way a reply fell short, so that the causes of a change can name it."""

from typing import NamedTuple


class FailureKind(NamedTuple):
    """Each phrase follows a count of items: "12 called another tool; 3 now call the right one"."""

    name: str
    appeared: str
    disappeared: str


class Failure(NamedTuple):
    kind: FailureKind
    subjects: tuple[str, ...] = ()
    """What it concerns, such as fields or tools. A cause lists the commonest."""
