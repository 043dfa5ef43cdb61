"""Finds how many requests at once the server will take."""

import asyncio
import time
from collections import deque
from dataclasses import dataclass

_RUN = 3
"""A real limit turns requests away one after another. A lone 429 is noise, and costs no slot."""
_GROWTH = 1 / 400
"""Slots won by a reply, for each reply since the last cut: 1 in 28 replies, 64 in 226."""
_SLOTS_A_SECOND = 0.5
"""Slots won by time alone, so that a slow model recovers too."""
_MOST_LONE_STALLS = 8
"""A server that stays silent for this many requests, sent one at a time, has no queue."""


@dataclass(frozen=True, slots=True)
class Place:
    """Where a request stood when it went out, should the server keep a queue."""

    ahead: int
    limit: int
    replies: int


class Throttle:
    """A first-come, first-served semaphore whose size moves between 1 and `most`."""

    def __init__(self, most: int) -> None:
        self.most = most
        self._limit = float(most)
        self._ceiling = float(most)
        """The longest queue that the server is known to clear before a request times out."""
        self._replies = 0
        self._lone_stalls = 0
        self._taken = 0
        self._waiting: deque[asyncio.Future[None]] = deque()
        self._pause: asyncio.TimerHandle | None = None
        self._refusals_in_a_row = 0
        self._replies_since_cut = 0
        self._grown_at = time.monotonic()

    @property
    def limit(self) -> int:
        return int(self._limit)

    @property
    def paused(self) -> bool:
        return self._pause is not None

    async def acquire(self) -> None:
        turn = asyncio.get_running_loop().create_future()
        self._waiting.append(turn)
        self._admit()
        await turn

    def release(self) -> None:
        self._taken -= 1
        self._admit()

    def release_all(self) -> None:
        """For when every holder has been cancelled."""
        self._taken = 0

    def accepted(self) -> None:
        now = time.monotonic()
        self._refusals_in_a_row = 0
        self._replies += 1
        self._lone_stalls = 0
        self._replies_since_cut += 1
        won = self._replies_since_cut * _GROWTH + (now - self._grown_at) * _SLOTS_A_SECOND
        self._limit, self._grown_at = min(self._ceiling, self._limit + won), now

    def refused(self) -> None:
        self._refusals_in_a_row += 1
        if self._refusals_in_a_row >= _RUN:
            self._limit = max(1, min(self.limit, self._taken) - 1)
            self._replies_since_cut = 0

    def place(self) -> Place:
        return Place(self._taken - 1, self.limit, self._replies)

    def stalled(self, place: Place) -> None:
        """A request that timed out before those ahead of it were answered was waiting in a queue.

        One that others overtook has hung. With no replies at all, the server is either working off
        requests that were given up, or down: only sending less for a while tells which.
        """
        cleared = self._replies - place.replies
        if cleared:
            if cleared < place.ahead:
                self._lower_ceiling(cleared // 2)
        elif place.limit == 1:
            self._lone_stalls += 1
            if self._lone_stalls == _MOST_LONE_STALLS:
                self._ceiling = self._limit = self.most
        elif place.ahead and self._lone_stalls < _MOST_LONE_STALLS:
            self._lower_ceiling(place.limit // 2)

    def had_time_to_spare(self) -> None:
        """One more slot for each full round of quick replies, as in TCP's congestion avoidance."""
        self._ceiling = min(self.most, self._ceiling + 1 / self._ceiling)

    def pause(self, seconds: float) -> None:
        self._pause = asyncio.get_running_loop().call_later(seconds, self._resume)

    def _lower_ceiling(self, slots: int) -> None:
        self._ceiling = min(self._ceiling, max(1, slots))
        self._limit = min(self._limit, self._ceiling)

    def _resume(self) -> None:
        self._pause = None
        self._admit()

    def _admit(self) -> None:
        while self._waiting and self._taken < self.limit and not self.paused:
            turn = self._waiting.popleft()
            if not turn.cancelled():
                self._taken += 1
                turn.set_result(None)
