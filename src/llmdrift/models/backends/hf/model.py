"""The `hf:` back end as the engine sees it."""

import asyncio
from collections.abc import Iterable
from dataclasses import replace
from itertools import chain
from typing import TYPE_CHECKING, Any

from llmdrift.models.backends.hf.decoding import check_extra
from llmdrift.models.backends.hf.pool import WorkerPool
from llmdrift.models.base import Deliver, Model
from llmdrift.models.local.checkpoint import Checkpoint
from llmdrift.models.local.devices import (
    check_device_name,
    choose_device,
    release_memory,
    require_local_extra,
)
from llmdrift.models.local.loading import load_config
from llmdrift.options import ModelOptions
from llmdrift.records import Request

if TYPE_CHECKING:
    from llmdrift.models.backends.hf.batcher import Batcher


class LocalModel(Model):
    interleaves = False

    def __init__(self, target: str, options: ModelOptions) -> None:
        super().__init__(target, options)
        require_local_extra(f"hf:{target}")
        check_device_name(options.device)
        check_extra(options.extra or {})
        self._checkpoint = Checkpoint.parse(target)
        self._pool = WorkerPool.current
        self._batcher: Batcher[Any] | None = None
        self._facts: dict[str, Any] = {}
        self._identity: dict[str, Any] = {}

    @property
    def spec(self) -> str:
        return f"hf:{self._checkpoint}"

    def check_access(self) -> None:
        choose_device(self.options.device)
        load_config(self._checkpoint)

    async def answer(self, requests: Iterable[Request], deliver: Deliver) -> None:
        remaining = iter(requests)
        if (first := next(remaining, None)) is None:
            return
        remaining = chain([first], remaining)
        batcher = self._load()
        try:
            if self._pool:
                await self._pool.answer(id(self), batcher, remaining, deliver)
            else:
                while batcher.advance(remaining, deliver):
                    await asyncio.sleep(0)  # lets a cancellation in
        finally:
            batcher.clear()

    def facts(self) -> dict[str, Any]:
        return dict(self._facts)

    def identity(self) -> dict[str, Any]:
        return dict(self._identity)

    def weights_id(self) -> str | None:
        return self._checkpoint.weights_id()

    async def close(self) -> None:
        if self._batcher is not None:
            self._batcher = None
            if self._pool:
                self._pool.tell_all("close", model=id(self))
            release_memory()  # a comparison is about to load the other side

    def _load(self) -> "Batcher[Any]":
        if self._batcher is None:
            from llmdrift.models.backends.hf.loading import load_batcher

            if self._pool:
                options = replace(self.options, base_url=None)  # it may hold a key
                self._pool.tell_all(
                    "load", model=id(self), checkpoint=self._checkpoint, options=options
                )
            self._batcher = load_batcher(self._checkpoint, self.options)
            loaded = self._batcher.loaded
            self._facts = {"dtype": loaded.dtype}
            self._identity = {"revision": loaded.commit, "device": loaded.device}
            if self._pool:
                self._identity["processes"] = 1 + len(self._pool.links)
        return self._batcher
