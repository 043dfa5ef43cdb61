"""Shares work among processes that all run the same command. Alone, it just does the work.

Every process learns every result, so all take the same branches. Only the first reads and writes
the store, so hosts need no shared disk.
"""

import base64
import pickle
from collections.abc import Callable, Iterable, Iterator
from itertools import islice
from typing import Any, TypeVar

from llmdrift.errors import LlmdriftError
from llmdrift.models.local.launch.group import is_first, joined, size

T = TypeVar("T")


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
    """One process's error is raised in all, or the others would wait for it."""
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
    outcomes = [pickle.loads(base64.b64decode(each)) for each in packed]
    for each in outcomes:
        if isinstance(each, LlmdriftError):
            raise each
    return outcomes
