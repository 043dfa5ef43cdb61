"""Runs a user's function where it can hang without holding up the run, or the exit."""

import asyncio
import threading
from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import suppress
from functools import partial
from queue import SimpleQueue
from typing import Any


class DaemonThreads(ThreadPoolExecutor):
    """Starts a thread whenever none is idle. Python's own pool joins its threads at exit.

    It is a subclass only because an event loop takes no other kind as its default executor.
    """

    def __init__(self) -> None:
        super().__init__()
        self._calls: SimpleQueue[tuple[Future[Any], Callable[[], Any]] | None] = SimpleQueue()
        self._idle = threading.Semaphore(0)
        self.started = 0

    def submit(self, fn: Callable[..., Any], /, *args: Any, **kwargs: Any) -> Future[Any]:
        future: Future[Any] = Future()
        self._calls.put((future, partial(fn, *args, **kwargs)))
        if not self._idle.acquire(blocking=False):
            self.started += 1
            threading.Thread(target=self._serve, daemon=True).start()
        return future

    def shutdown(self, wait: bool = True, *, cancel_futures: bool = False) -> None:
        """Never waits."""
        for _ in range(self.started):
            self._calls.put(None)

    def _serve(self) -> None:
        while work := self._calls.get():
            future, call = work
            settle: Callable[[], object] = future.cancel
            if future.set_running_or_notify_cancel():
                try:
                    settle = partial(future.set_result, call())
                except BaseException as error:
                    settle = partial(future.set_exception, error)
            self._idle.release()  # first, so that calls one after another stay on one thread
            settle()


class DaemonLoop:
    """An event loop for an async function, which may block it or ignore being cancelled."""

    def __init__(self) -> None:
        self.loop = asyncio.new_event_loop()
        self.loop.set_default_executor(DaemonThreads())
        threading.Thread(target=self._serve, daemon=True).start()

    def stop(self) -> None:
        self.loop.call_soon_threadsafe(self._cancel_all)

    def _serve(self) -> None:
        while True:
            # These leave the loop, but also reach whoever awaits the task that raised them.
            with suppress(KeyboardInterrupt, SystemExit):
                self.loop.run_forever()
                break
        self.loop.close()

    def _cancel_all(self) -> None:
        tasks = asyncio.all_tasks(self.loop)
        for task in tasks:
            task.cancel()
        ended = asyncio.gather(*tasks, return_exceptions=True)
        ended.add_done_callback(lambda _: self.loop.stop())
