"""Attempts that have been read, so that an equal reply to the same item is not read again."""

from dataclasses import replace
from operator import attrgetter

from llmdrift.codec import REPLY_FIELDS
from llmdrift.records import Item, Reply
from llmdrift.scoring.attempt import Attempt

_HOW_IT_CAME = ("seconds", "model", "fingerprint", "sent")
_content = attrgetter(*(name for name in REPLY_FIELDS if name not in _HOW_IT_CAME))
_delivery = attrgetter(*_HOW_IT_CAME)


class KnownAttempts:
    """The attempts of one study under one scoring, shared by every side and repeat.

    Only attempts of one exchange are kept, since one reply then decides the whole attempt.
    """

    def __init__(self) -> None:
        self._layers: list[dict[str, Attempt]] = [{}]
        """By item id: its first reply's attempt, then its second distinct reply's, and so on."""

    def add(self, attempt: Attempt) -> None:
        if len(attempt.exchanges) > 1 or attempt.unmasked:
            return
        for layer in self._layers:
            if layer.setdefault(attempt.item.id, attempt) is attempt:
                return
        self._layers.append({attempt.item.id: attempt})

    def find(self, item: Item, repeat: int, reply: Reply) -> Attempt | None:
        for layer in self._layers:
            if not (known := layer.get(item.id)):
                break
            [exchange] = known.exchanges
            if known.item is not item or _content(exchange.reply) != _content(reply):
                continue
            if known.repeat == repeat and _delivery(exchange.reply) == _delivery(reply):
                return known
            return replace(known, repeat=repeat, exchanges=(replace(exchange, reply=reply),))
        return None
