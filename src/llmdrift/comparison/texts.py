"""Did the replies' text change, and how? Hands scored pairs to `llmdrift.text`."""

import random
from collections.abc import Sequence

from llmdrift.answers import final_text
from llmdrift.comparison.pairs import Pair
from llmdrift.records import Reply
from llmdrift.scoring import Attempt, Scored
from llmdrift.text.records import Case, TextComparison, TextDifference

__all__ = [
    "AnytimeTexts",
    "TextComparison",
    "TextDifference",
    "compare_texts",
    "prompt_text",
    "reply_text",
]

# Beside references the texts decide no verdict, so they get little time.
_MOST_READ = 5_000
_LEAST_TESTED = 200
_CHARACTERS_TESTED = 150_000


def compare_texts(
    pairs: Sequence[Pair],
    alpha: float,
    seed: int,
    clusters: Sequence[int] | None = None,
    margin: float = 0.03,
) -> TextComparison:
    """`clusters` has a number for each pair. `margin` is a share of the items."""
    from llmdrift.text.compare import compare

    if pairs[0].item.reference is None:
        return compare(_cases(pairs), alpha, margin, seed, clusters)
    if len(pairs) > _MOST_READ:
        drawn = sorted(random.Random(seed).sample(range(len(pairs)), _MOST_READ))
        pairs = [pairs[at] for at in drawn]
        clusters = None if clusters is None else [clusters[at] for at in drawn]
    characters = 1 + sum(pair.before[0].length + pair.after[0].length for pair in pairs)
    most_tested = max(_LEAST_TESTED, _CHARACTERS_TESTED * len(pairs) // characters)
    return compare(_cases(pairs), alpha, margin, seed, clusters, most_tested)


class AnytimeTexts:
    """The test for `--early-stop`. Pairs come in random order, and it may be read at any time."""

    def __init__(self, margin: float = 0.03, share: float = 1) -> None:
        """The p-value allows for the test having only this share of alpha."""
        from llmdrift.text.sequential import SequentialTest

        self._test = SequentialTest(margin, share)

    def add(self, pairs: Sequence[Pair], clusters: Sequence[int] | None = None) -> None:
        self._test.add(_cases(pairs), clusters)

    @property
    def p_value(self) -> float:
        return self._test.p_value

    def within_margin(self, alpha: float) -> bool:
        return self._test.within_margin(alpha)

    def applied_to(self, found: TextComparison) -> TextComparison:
        """What `compare_texts` found in the same pairs, with this test's p-value and intervals."""
        return self._test.applied_to(found)


def prompt_text(attempt: Attempt) -> str:
    return "\n\n".join([exchange.prompt for exchange in attempt.exchanges])


def reply_text(attempt: Attempt) -> str:
    """What the user gets: the text without reasoning blocks, and any tool calls."""
    return "\n\n".join([_shown(exchange.reply) for exchange in attempt.exchanges])


def _shown(reply: Reply) -> str:
    text = final_text(reply.text).strip()
    if not reply.tool_calls:
        return text
    return "\n".join([text, *(f"{call.name}({call.arguments})" for call in reply.tool_calls)])


def _cases(pairs: Sequence[Pair]) -> list[Case]:
    return [
        Case(p.item.id, prompt_text(p.before[0].attempt), _texts(p.before), _texts(p.after))
        for p in pairs
    ]


def _texts(repeats: Sequence[Scored]) -> list[str]:
    return [reply_text(each.attempt) for each in repeats]
