"""A reply is scored as it was sent, with its keys put back. Only numbers leave that scoring.

Text that a reader or a check takes from such a reply could hold a part of a key, which no mask
would find. So every text that is kept, shown or sent to a judge comes from the masked reply.
"""

from collections.abc import Callable, Mapping
from dataclasses import replace

from llmdrift.records import Reply, Slot
from llmdrift.redaction import masks_in, with_keys, without_keys
from llmdrift.scoring.attempt import Attempt


def masked_attempt(attempt: Attempt, read: Callable[[Mapping[Slot, Reply]], Attempt]) -> Attempt:
    """`attempt` was read from masked replies. `read` reads the same attempt from other replies."""
    item = without_keys(attempt.item)
    if item is attempt.item and not masks_of(attempt):
        return attempt
    replies = {(item.id, turn.role, attempt.repeat): turn.reply for turn in attempt.exchanges}
    unmasked = read({slot: with_keys(reply) for slot, reply in replies.items()})
    exchanges = tuple(
        replace(turn, prompt=without_keys(turn.prompt), outcome=as_sent.outcome)
        for turn, as_sent in zip(attempt.exchanges, unmasked.exchanges, strict=False)
    )
    expected = attempt.expected if item.reference == attempt.item.reference else item.reference
    kept = replace(attempt, item=item, exchanges=exchanges, expected=expected)
    return replace(kept, correct=unmasked.correct, unmasked=unmasked)


def masks_of(attempt: Attempt) -> set[str]:
    """The variables whose keys are masked in its item or its replies."""
    texts = [cell for cell in attempt.item.row.values() if isinstance(cell, str)]
    for turn in attempt.exchanges:
        texts += [turn.reply.text, *(call.name + call.arguments for call in turn.reply.tool_calls)]
    return masks_in(" ".join(texts))
