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
    """For one study under one scoring. It serves every side and repeat, and keeps only attempts
    of one exchange, which that reply alone decides."""

    def __init__(self) -> None:
        self._by_hash: dict[int, Attempt] = {}

    def add(self, attempt: Attempt) -> None:
        if len(attempt.exchanges) == 1 and not attempt.unmasked:
            self._by_hash[hash((attempt.item.id, attempt.exchanges[0].reply.text))] = attempt

    def find(self, item: Item, repeat: int, reply: Reply) -> Attempt | None:
        known = self._by_hash.get(hash((item.id, reply.text)))
        if not known or known.item is not item:
            return None
        [exchange] = known.exchanges
        if _content(exchange.reply) != _content(reply):
            return None
        if known.repeat == repeat and _delivery(exchange.reply) == _delivery(reply):
            return known
        return replace(known, repeat=repeat, exchanges=(replace(exchange, reply=reply),))
