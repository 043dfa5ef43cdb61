"""The processes that `accelerate launch` or `torchrun` starts, joined through torch's TCP store.

The first process has a `Link` to each of the others, so hosts need no shared disk. The `hf:` back
end deals requests out over the links. Detectors instead run the same command in every process, and
share work with `from_first` and `spread`: every process learns every result, so all take the same
branches. With one process, those two just do the work.
"""

import atexit
import base64
import json
import os
import pickle
import threading
import time
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import suppress
from dataclasses import fields, is_dataclass
from datetime import timedelta
from functools import cache
from importlib import import_module
from importlib.util import find_spec
from itertools import islice
from typing import Any, TypeVar

from llmdrift.errors import LlmdriftError, MeasurementError

POLL_SECONDS = 0.02
SILENT_SECONDS = 120.0
_PIECE_BYTES = 1 << 22  # the store refuses values over 8 MB

# As torchrun, Open MPI and Intel MPI name a process's rank and the number of processes.
_LAUNCHERS = (
    ("RANK", "WORLD_SIZE"),
    ("OMPI_COMM_WORLD_RANK", "OMPI_COMM_WORLD_SIZE"),
    ("PMI_RANK", "PMI_SIZE"),
)
_FAREWELL_SECONDS = 10

T = TypeVar("T")


class Link:
    """This process's two-way connection to one other, for JSON messages."""

    def __init__(self, store: Any, rank: int, peer: int) -> None:
        self.peer = peer
        self._store, self._rank = store, rank
        self._sent = self._read = self._pulse = 0
        self._pieces: list[bytes] = []
        self._heard = time.monotonic()

    def send(self, kind: str, **body: Any) -> None:
        data = json.dumps({"kind": kind, **body}, default=_plain).encode() + b"\n"
        for start in range(0, len(data), _PIECE_BYTES):
            key = f"{self._rank}>{self.peer}/{self._sent}"
            self._store.set(key, data[start : start + _PIECE_BYTES])
            self._sent += 1

    def receive(self) -> Iterator[dict[str, Any]]:
        """The messages that have arrived. Never waits."""
        while self._store.check([key := f"{self.peer}>{self._rank}/{self._read}"]):
            self._pieces.append(self._store.get(key))
            self._store.delete_key(key)
            self._read += 1
            if self._pieces[-1].endswith(b"\n"):
                data, self._pieces = b"".join(self._pieces), []
                yield json.loads(data)

    def wait(self) -> dict[str, Any]:
        """The next message, for as long as the peer lives."""
        pause = POLL_SECONDS / 16
        try:
            while not (message := next(self.receive(), None)):
                if self.is_silent():
                    raise MeasurementError(f"Process {self.peer} has gone silent.")
                time.sleep(pause)
                pause = min(2 * pause, POLL_SECONDS)
        except RuntimeError as error:
            raise MeasurementError(f"Lost the connection to process {self.peer}.") from error
        return message

    def is_silent(self) -> bool:
        if (pulse := self._store.add(f"pulse/{self.peer}", 0)) != self._pulse:
            self._pulse, self._heard = pulse, time.monotonic()
        return time.monotonic() - self._heard > SILENT_SECONDS


def _plain(value: Any) -> Any:
    if is_dataclass(value):
        return {field.name: getattr(value, field.name) for field in fields(value)}
    return dict(value) if isinstance(value, Mapping) else str(value)


class Group:
    """The first process has a link to each of the others, and they have one to it."""

    def __init__(self, store: Any, rank: int, size: int) -> None:
        self.rank, self._store = rank, store
        self.links = [Link(store, rank, peer) for peer in ([0] if rank else range(1, size))]
        self._left = threading.Event()
        self._pulse = threading.Thread(target=self._beat, daemon=True)
        self._pulse.start()

    def leave(self) -> None:
        """The first process may host the TCP store, so it waits until the others have left."""
        if self._left.is_set():
            return
        self._left.set()
        self._pulse.join(5)
        with suppress(RuntimeError):  # the launcher may have taken the store down already
            left, deadline = self._store.add("left", 1), time.monotonic() + _FAREWELL_SECONDS
            while not self.rank and left <= len(self.links) and time.monotonic() < deadline:
                time.sleep(POLL_SECONDS)
                left = self._store.add("left", 0)

    def _beat(self) -> None:
        """A heartbeat, sent from a thread so that it goes on while a model loads."""
        with suppress(RuntimeError):  # the main thread reports a lost store
            while not self._left.wait(1):
                self._store.add(f"pulse/{self.rank}", 1)


def size() -> int:
    return _place()[1]


def is_first() -> bool:
    return _place()[0] == 0


@cache
def joined() -> Group:
    """For a launch of several processes. Connects once, and leaves as the process exits."""
    rank, processes = _place()
    group = Group(_open_store(rank), rank, processes)
    atexit.register(group.leave)
    return group


def _place() -> tuple[int, int]:
    if "MASTER_ADDR" in os.environ and find_spec("torch"):
        for names in _LAUNCHERS:
            rank, processes = (os.environ.get(name, "") for name in names)
            if rank.isdecimal() and processes.isdecimal() and int(processes) > 1:
                return int(rank), int(processes)
    return 0, 1


def _open_store(rank: int) -> Any:
    distributed = import_module("torch.distributed")  # it exports its stores untyped
    host, port = os.environ["MASTER_ADDR"], os.environ.get("MASTER_PORT", "29500")
    hosted = os.environ.get("TORCHELASTIC_USE_AGENT_STORE") == "True"
    try:
        store = distributed.TCPStore(
            host,
            int(port),
            is_master=rank == 0 and not hosted,
            timeout=timedelta(seconds=SILENT_SECONDS),
            wait_for_workers=False,
        )
    except (RuntimeError, ValueError) as error:
        raise MeasurementError(
            f"Cannot join the other processes at {host}:{port}. Check the main process's address "
            "and port, or unset MASTER_ADDR to run alone."
        ) from error
    attempt = os.environ.get("TORCHELASTIC_RESTART_COUNT", 0)
    return distributed.PrefixStore(f"llmdrift/{attempt}", store)


def from_first(work: Callable[[], T]) -> T:
    """The first process does `work`, and every process gets the result."""
    result: T = work() if size() == 1 else _all_gather(work if is_first() else None)[0]
    return result


def spread(jobs: Iterable[Callable[[], T]]) -> Iterator[T]:
    """Each job's result, in order. Each process takes one job of every round."""
    if size() == 1:
        yield from (job() for job in jobs)
        return
    remaining, rank = iter(jobs), joined().rank
    while batch := list(islice(remaining, size())):
        yield from _all_gather(batch[rank] if rank < len(batch) else None)[: len(batch)]


def _all_gather(work: Callable[[], Any] | None) -> list[Any]:
    """Every process's result. An error in one is raised in all, so that none is left waiting."""
    group = joined()
    try:
        outcome = work() if work else None
    except LlmdriftError as error:
        outcome = error
    own = base64.b64encode(pickle.dumps(outcome)).decode()
    if group.rank:
        group.links[0].send("outcome", value=own)
        packed = group.links[0].wait()["values"]
    else:
        packed = [own, *(link.wait()["value"] for link in group.links)]
        for link in group.links:
            link.send("outcomes", values=packed)
    outcomes = [pickle.loads(base64.b64decode(value)) for value in packed]
    for result in outcomes:
        if isinstance(result, LlmdriftError):
            raise result
    return outcomes
