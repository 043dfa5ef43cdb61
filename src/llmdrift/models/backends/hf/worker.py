"""Every process of a launch but the main one: it answers what it is sent, and keeps nothing."""

import time
from collections import deque
from typing import Any

from llmdrift.codec import encode_reply
from llmdrift.errors import MeasurementError
from llmdrift.models.backends.hf.loading import load_batcher
from llmdrift.models.backends.hf.pool import drain
from llmdrift.models.local.checkpoint import Checkpoint
from llmdrift.models.local.launch import POLL_SECONDS, Link
from llmdrift.options import ModelOptions
from llmdrift.records import Reply, Request, Settings


class _Replica:
    def __init__(self, link: Link, order: dict[str, Any]) -> None:
        self._link = link
        checkpoint, options = Checkpoint(**order["checkpoint"]), ModelOptions(**order["options"])
        self._batcher = load_batcher(checkpoint, options, order["scoring"])
        self._queue: deque[Request] = deque()
        self._tickets: dict[int, int] = {}

    def ask(self, ticket: int, sent: dict[str, Any]) -> None:
        request = Request(settings=Settings(**sent.pop("settings")), **sent)
        self._tickets[id(request)] = ticket
        self._queue.append(request)

    def advance(self) -> bool:
        return self._batcher.advance(drain(self._queue), self._send_back)

    def clear(self) -> None:
        self._batcher.clear()
        self._queue.clear()
        self._tickets.clear()

    def _send_back(self, request: Request, reply: Reply) -> None:
        ticket = self._tickets.pop(id(request))
        weights = self._batcher.loaded.weights
        self._link.send("reply", ticket=ticket, reply=encode_reply(reply), weights=weights)


def serve(link: Link) -> None:
    """Returns when the main process is done."""
    replicas: dict[int, _Replica] = {}
    while not link.is_silent():
        messages = list(link.receive())
        if any(message["kind"] == "done" for message in messages):
            return
        try:
            for message in messages:
                _handle(link, replicas, message)
            busy = [replica.advance() for replica in replicas.values()]
        except Exception as error:  # the main process reports it, and stops resumably
            link.send("failed", reason=str(error) or type(error).__name__)
            replicas.clear()
        else:
            time.sleep(0 if any(busy) else POLL_SECONDS)
    raise MeasurementError("The main process has gone silent. Unset MASTER_ADDR to run alone.")


def _handle(link: Link, replicas: dict[int, _Replica], message: dict[str, Any]) -> None:
    kind, model = message["kind"], message["model"]
    if kind == "load":
        replicas[model] = _Replica(link, message)
    elif kind == "close":
        replicas.pop(model, None)
    elif kind == "clear" and model in replicas:
        replicas[model].clear()
    elif kind == "ask":
        for ticket, request in message["requests"]:
            replicas[model].ask(ticket, request)
