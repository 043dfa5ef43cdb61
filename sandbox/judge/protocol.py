"""What the host and the judge say to each other. Both sides import this file.

The host sends NEXT, a JOB frame, and later one STOP, whether or not the job has ended by then. The
supervisor sends HELLO once, and for each job any number of DATA frames and one END. A job that a
test function judges begins with NEXT_PAIR, and has two JOB frames: the reply's, then the test's.
"""

import struct
from collections.abc import Callable
from typing import NamedTuple

NEXT, NEXT_PAIR, STOP = b">", b"}", b"."
HELLO, JOB, DATA, END = b"H", b"J", b"D", b"E"

# DATA frames carry the worker's lines: a mark, then JSON. The reply can forge any of them, which
# gains it nothing, since only the right outputs are accepted. Where a test function decides, the
# lines come from the test's process, which the reply cannot reach.
RETURNED, FAILED = b"=", b"!"

MEGABYTE = 1 << 20
HEADER = struct.Struct(">cI")


class Limits(NamedTuple):
    """For one reply, over all of its cases."""

    cpu_seconds: int = 5
    wall_seconds: float = 15
    memory_mb: int = 512
    disk_mb: int = 16
    output_mb: int = 16
    threads: int = 16
    files: int = 1000


def frame(kind: bytes, body: bytes) -> bytes:
    return HEADER.pack(kind, len(body)) + body


def read_frame(read: Callable[[int], bytes]) -> tuple[bytes, bytes]:
    """Reads nothing past the frame. Raises EOFError if the other side has gone."""
    kind, size = HEADER.unpack(_exactly(read, HEADER.size))
    return kind, _exactly(read, size)


def write_all(write: Callable[[memoryview], int], data: bytes | memoryview) -> None:
    left = memoryview(data)
    while left:
        left = left[write(left) :]


def _exactly(read: Callable[[int], bytes], size: int) -> bytes:
    chunks = []
    while size:
        chunks.append(read(min(size, MEGABYTE)))
        if not chunks[-1]:
            raise EOFError
        size -= len(chunks[-1])
    return b"".join(chunks)
