"""How long to wait for a reply.

No fixed default suits both a model that answers in a second and one that thinks for minutes, so
without `--timeout` the limit follows the slowest reply so far.
"""

import asyncio
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager

SHORTEST_SECONDS = 30.0
LONGEST_SECONDS = 600.0
_TIMES_THE_SLOWEST = 20


class Deadlines:
    def __init__(self, fixed: float | None) -> None:
        self._fixed = fixed
        self._slowest: float | None = None

    def observe(self, seconds: float) -> None:
        self._slowest = max(seconds, self._slowest or 0)

    def allowed(self, stalls: int) -> float:
        """Doubles with each stall, so that a reply that is merely long still gets through."""
        if self._fixed is not None:
            return self._fixed
        if self._slowest is None:
            return LONGEST_SECONDS
        usual = max(SHORTEST_SECONDS, _TIMES_THE_SLOWEST * self._slowest)
        return min(LONGEST_SECONDS, usual * (1 << stalls))

    @asynccontextmanager
    async def limit(self, stalls: int) -> AsyncIterator[None]:
        """Like `asyncio.timeout`, but heeds the replies that arrive during the wait."""
        loop = asyncio.get_running_loop()
        started = loop.time()
        timer: asyncio.TimerHandle

        def check() -> None:
            nonlocal timer
            left = started + self.allowed(stalls) - loop.time()
            if left > 0:
                timer = loop.call_later(min(left, SHORTEST_SECONDS), check)
            else:
                timeout.reschedule(loop.time())

        async with asyncio.timeout(None) as timeout:
            timer = loop.call_later(self._fixed or SHORTEST_SECONDS, check)
            try:
                yield
            finally:
                timer.cancel()
