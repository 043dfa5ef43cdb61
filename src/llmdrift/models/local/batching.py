"""How much goes into one forward pass, and the one policy for running out of memory.

The batch is halved and the work repeated. Only what does not fit even alone is a failure.
"""

from collections.abc import Iterator
from contextlib import contextmanager

from llmdrift.errors import MeasurementError
from llmdrift.terminal import note

TOKENS_PER_ROW = 256
"""Turns a limit in rows into one in tokens, so that long rows go in fewer."""
_LEAST_TOKENS = 64


class OutOfMemory(MeasurementError):
    """The device had no room."""


class BatchLimit:
    """The most rows, or tokens, in one batch. It only ever falls."""

    def __init__(self, size: int, unit: str = "rows") -> None:
        self.size, self._unit = size, unit

    def halve(self, device: str, tried: int | None = None) -> bool:
        """After a batch of `tried` did not fit. False if there is no smaller one."""
        tried = tried or self.size
        if tried <= (1 if self._unit == "rows" else _LEAST_TOKENS):
            return False
        self.size = tried // 2
        note(f"Out of memory on {device}: going on {self.size:,} {self._unit} at a time.")
        return True


def token_limit(device: str, asked: int | None = None) -> BatchLimit:
    """For passes that write nothing, and so keep no KV cache."""
    return BatchLimit(asked or (2048 if device == "cpu" else 16384), "tokens")


def rows_within(tokens: int, longest: int) -> int:
    """How many rows fit when each is padded to the longest. One always goes."""
    return max(tokens // max(longest, 1), 1)


def is_out_of_memory(error: BaseException) -> bool:
    """CUDA has a class for it. MPS and the CPU raise a plain RuntimeError."""
    said = str(error).lower()
    return isinstance(error, MemoryError) or "out of memory" in said or "t allocate memory" in said


@contextmanager
def memory_errors(device: str) -> Iterator[None]:
    """Raises `OutOfMemory` for each device's own way of saying so."""
    try:
        yield
    except (RuntimeError, MemoryError) as error:
        if not is_out_of_memory(error):
            raise
        raise OutOfMemory(f"Out of memory on {device}.") from error
