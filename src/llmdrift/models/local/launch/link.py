"""JSON messages between the processes of a launch, through torch's TCP store. No disk is shared."""

import json
import time
from collections.abc import Iterator, Mapping
from dataclasses import fields, is_dataclass
from typing import Any

from llmdrift.errors import MeasurementError

POLL_SECONDS = 0.02
SILENT_SECONDS = 120.0
_PIECE_BYTES = 1 << 22  # the store refuses values over 8 MB


class Link:
    """This process's two-way connection to one other."""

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
