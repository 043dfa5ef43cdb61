"""Time, tokens and cost: measured for every study, and metrics like any other when named."""

from abc import abstractmethod
from collections.abc import Iterable, Mapping, Sequence

from llmdrift.decision.measure import Better, Measure
from llmdrift.models.tokens import estimate_tokens, reply_tokens
from llmdrift.records import Reply
from llmdrift.scoring.attempt import Attempt, Exchange, Score
from llmdrift.scoring.metric import Metric


class Usage(Metric):
    better: Better = "lower"
    scores_text = False
    counted_in: str
    margin: float | None = None
    missing: str

    @abstractmethod
    def of_exchange(self, exchange: Exchange) -> float | None: ...

    def of(self, attempt: Attempt) -> float | None:
        """The sum over an item's prompts."""
        total = 0.0
        for exchange in attempt.exchanges:
            if exchange.reply.error is not None or (used := self.of_exchange(exchange)) is None:
                return None
            total += used
        return total

    def is_known(self, attempts: Sequence[Attempt]) -> bool:
        return any(used is not None for used in map(self.of, attempts))

    def describe(self) -> Measure:
        scale = self.counted_in, None, self.margin
        return Measure(self.measure, self.better, *scale, relative=True, ungraded=True)

    def score(self, attempts: Sequence[Attempt]) -> Iterable[Score]:
        unknown = Score(None, outcome="error", detail=self.missing)
        return (unknown if used is None else Score(used) for used in map(self.of, attempts))


class Seconds(Usage):
    measure = counted_in = "seconds"
    margin = 0.1  # latency wanders by more than the usual 3% from one minute to the next
    missing = "the reply's time was not recorded"

    def of_exchange(self, exchange: Exchange) -> float | None:
        # To the millisecond, so that the jitter of a Python function gives no verdict.
        return exchange.reply.seconds and round(exchange.reply.seconds, 3)


class ReplyTokens(Usage):
    measure, counted_in = "reply_tokens", "tokens"
    missing = "the reply's tokens were not counted"

    def of_exchange(self, exchange: Exchange) -> float | None:
        return _tokens_of(exchange.reply)


class Cost(Usage):
    measure = counted_in = "cost"
    missing = "the model has no prices"

    def is_known(self, attempts: Sequence[Attempt]) -> bool:
        return self.context.prices.known and super().is_known(attempts)

    def of_exchange(self, exchange: Exchange) -> float | None:
        if not (prices := self.context.prices).known or not (tokens := _tokens_of(exchange.reply)):
            return None
        prompt_tokens = exchange.reply.prompt_tokens or estimate_tokens(exchange.prompt)
        return prices.cost(prompt_tokens, tokens)


def _tokens_of(reply: Reply) -> int | None:
    """Hidden reasoning cannot be estimated from the text."""
    return None if reply.reasoning_tokens and not reply.completion_tokens else reply_tokens(reply)


USAGE_METRICS: Mapping[str, type[Usage]] = {
    kind.measure: kind for kind in (Seconds, ReplyTokens, Cost)
}
