"""The one interface that every back end implements."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable
from typing import TYPE_CHECKING, Any

from llmdrift.options import ModelOptions
from llmdrift.records import Reply, Request

if TYPE_CHECKING:
    from llmdrift.studies import Study

Deliver = Callable[[Request, Reply], None]


class Model(ABC):
    """A module `models/backends/SCHEME` that sets `MODEL` to a subclass serves `SCHEME:target`.

    The constructor checks what is cheap to check. Weights and connections wait for `answer`, so
    that a dry run, or resuming a finished run, loads nothing.
    """

    live = True
    """False for a back end that replays existing replies, at no cost."""
    billed = False
    """True if its requests may cost money."""
    follows_study = False
    """True if replayed replies are known to have been asked with the study's own settings."""

    interleaves = True
    """False if it should get all its requests at once, as weights in memory or a batch job do."""

    def __init__(self, target: str, options: ModelOptions) -> None:
        self.target = target
        self.options = options

    @property
    @abstractmethod
    def spec(self) -> str:
        """The MODEL string to store and show: enough to open it again, and free of credentials."""

    def check(self, study: "Study") -> None:  # noqa: B027 - most back ends take any study
        """Raises if this model cannot serve `study`. Called before either side is asked."""

    def check_access(self) -> None:  # noqa: B027 - most back ends need nothing
        """Raises if a key or the weights are missing. Called before a run begins."""

    @abstractmethod
    async def answer(self, requests: Iterable[Request], deliver: Deliver) -> None:
        """Calls `deliver` once for each request that it takes, as soon as the reply is whole.

        Take requests lazily: the iterable ends early when a budget runs out. A failure of one
        request is a `Reply` with `error` set. Raise `MeasurementError` only when going on is
        pointless. An exception from `deliver` ends the call. May be called many times.
        """

    def most_repeats(self) -> int | None:
        """How many replies to one item there can be. None means any number."""
        return None if self.live else 1

    def facts(self) -> dict[str, Any]:
        """What else shaped the replies, such as `dtype` or `adaptations`, as JSON values.

        Stored with the run. A comparison warns about each fact on which its sides differ.
        """
        return {}

    def identity(self) -> dict[str, Any]:
        """Which model and where, such as `revision` or `device`. Stored, but expected to differ."""
        return {}

    def weights_id(self) -> str | None:
        """Changes when the weights behind `spec` do. It loads none. None where that is unknown."""
        return None

    async def close(self) -> None:  # noqa: B027 - most back ends hold nothing
        """Frees connections or weights."""
