"""This process's place in a launch, and its connection to the others."""

import atexit
import os
import threading
import time
from contextlib import suppress
from datetime import timedelta
from functools import cache
from importlib import import_module
from importlib.util import find_spec
from typing import Any

from llmdrift.errors import MeasurementError
from llmdrift.models.local.launch.link import POLL_SECONDS, SILENT_SECONDS, Link

# As torchrun, Open MPI and Intel MPI name a process's rank and the number of processes.
_LAUNCHERS = (
    ("RANK", "WORLD_SIZE"),
    ("OMPI_COMM_WORLD_RANK", "OMPI_COMM_WORLD_SIZE"),
    ("PMI_RANK", "PMI_SIZE"),
)
_FAREWELL_SECONDS = 10


class Group:
    """The first process has a link to each of the others, and they have one to it."""

    def __init__(self, store: Any, rank: int, size: int) -> None:
        self.rank, self._store = rank, store
        self.links = [Link(store, rank, peer) for peer in ([0] if rank else range(1, size))]
        self._left = threading.Event()
        self._pulse = threading.Thread(target=self._beat, daemon=True)
        self._pulse.start()

    def leave(self) -> None:
        """The store may live in the first process, so that one waits for the others."""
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
        """Shows that this process lives, however long a load takes."""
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
