"""Makes one run of the several processes that `accelerate launch` or `torchrun` starts."""

import sys
from collections.abc import Iterator
from contextlib import contextmanager, suppress

from llmdrift.models.backends.hf.pool import WorkerPool
from llmdrift.models.local import launch


@contextmanager
def joined_launch() -> Iterator[None]:
    """The main process runs the body. The others answer its `hf:` requests, and then exit."""
    if launch.size() == 1:
        yield
        return
    group = launch.joined()
    if group.rank:
        from llmdrift.models.backends.hf.worker import serve

        serve(group.links[0])
        group.leave()
        sys.exit(0)
    WorkerPool.current = pool = WorkerPool(group.links)
    try:
        yield
    finally:
        WorkerPool.current = None
        with suppress(RuntimeError):  # the launcher may have taken the store down already
            pool.tell_all("done")
        group.leave()
