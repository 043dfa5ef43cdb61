"""Asks several models in turn, so that a server's slow minute falls on all of them alike."""

from collections.abc import Sequence
from math import ceil

from llmdrift.runs.sides import Side
from llmdrift.studies import Study
from llmdrift.terminal import progress

_MOST_ROUNDS = 100
_LEAST_ROUNDS = 4
_WAVES = 16
"""A turn ends with its slowest reply, so a longer one wastes less of the server's time."""


def ask_in_turn(sides: Sequence[Side], study: Study, timed: bool = False) -> None:
    """The order flips each round (ABBA), so that a steady trend cancels too."""
    in_turn = [side for side in sides if side.interleaves]
    for side in sides:
        if len(in_turn) < 2 or side not in in_turn:
            side.replies(study)
    if len(in_turn) < 2:
        return
    total, in_flight = len(study.items), max(side.in_flight for side in in_turn)
    waves = 1 if timed or in_flight == 1 else min(_WAVES, total // (in_flight * _LEAST_ROUNDS))
    size = max(in_flight * max(1, waves), ceil(total / _MOST_ROUNDS))
    with progress(f"{len(in_turn)} models on {study.name}", total) as advance:
        for start in range(0, total, size):
            block = study.with_items(study.items[start : start + size])
            for side in in_turn:
                side.replies(block, quiet=True)
            in_turn.reverse()
            advance(len(block.items))
