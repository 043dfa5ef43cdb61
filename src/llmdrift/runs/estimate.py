"""What a command would spend, and what it could show, before anything is asked."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import asdict, dataclass
from itertools import product
from typing import Any, NamedTuple

from llmdrift.models import Prices
from llmdrift.models.tokens import estimate_prompt_tokens
from llmdrift.options import BudgetOptions
from llmdrift.records import Reply, Request, Slot
from llmdrift.runs.asking import slot_of
from llmdrift.runs.plan import Plan
from llmdrift.runs.requests import RequestMaker, fingerprint
from llmdrift.runs.sides import AskedSide, Side
from llmdrift.studies import Study

ASSUMED_CHURN = 0.2
"""The share of items on which two versions are taken to score differently."""
ASSUMED_REPLY_TOKENS = 500
"""Stands in for the token limit where none is set."""


@dataclass(frozen=True)
class StudyEstimate:
    study: str
    n: int
    requests: int
    prompt_tokens: int
    reply_tokens: int
    """At most: every reply fills its token limit."""
    detectable: float | None
    judge_requests: int = 0
    """The part of `requests` that goes to a judge, at most."""
    cost_of_prompts: float | None = None
    cost: float | None = None


@dataclass(frozen=True)
class Estimate:
    studies: Sequence[StudyEstimate]
    prices: BudgetOptions

    def to_dict(self) -> dict[str, Any]:
        counts = ("requests", "judge_requests", "prompt_tokens", "reply_tokens")
        return {
            "dry_run": True,
            **{
                name: _total(getattr(study, name) for study in self.studies)
                for name in (*counts, "cost_of_prompts", "cost")
            },
            "studies": [asdict(study) for study in self.studies],
        }


class _Bill(NamedTuple):
    requests: int
    prompt_tokens: int
    reply_tokens: int
    prices: Prices

    @classmethod
    def of(cls, requests: Iterable[Request], prices: Prices) -> "_Bill":
        sizes = [(estimate_prompt_tokens(each), _limit(each)) for each in requests]
        return cls(len(sizes), sum(size[0] for size in sizes), sum(s[1] for s in sizes), prices)


def estimate(plan: Plan) -> Estimate:
    from llmdrift.stats import paired

    twice = plan.may_ask_twice and any(study.open_ended for study in plan.studies)
    repeats = {side: max(side.repeats, 1 + (twice and side.live)) for side in plan.sides}
    shared: dict[Side, set[str]] = {side: set() for side in plan.sides}
    estimates = []
    for study in plan.studies:
        missing = {
            side: list(_missing(side, study, repeats[side])) for side in plan.repliers(study)
        }
        bills = [
            _Bill.of(_unshared(study, requests, shared[side]), side.prices)
            for side, requests in missing.items()
        ]
        judging = _judge_requests(plan, study, missing, repeats)
        bills.append(_Bill.of(judging, plan.budget.judge_prices))
        n, tests = len(study.items), len(plan.studies) * max(1, len(plan.candidates))
        estimates.append(
            StudyEstimate(
                study.name,
                n,
                sum(bill.requests for bill in bills),
                sum(bill.prompt_tokens for bill in bills),
                sum(bill.reply_tokens for bill in bills),
                paired.smallest_detectable(n, ASSUMED_CHURN, plan.options.verdict.alpha / tests),
                bills[-1].requests,
                _total(bill.prices.cost(bill.prompt_tokens, 0) for bill in bills),
                _total(bill.prices.cost(bill.prompt_tokens, bill.reply_tokens) for bill in bills),
            )
        )
    return Estimate(estimates, plan.options.budget)


def _missing(side: Side, study: Study, repeats: int) -> Iterator[Request]:
    if not (isinstance(side, AskedSide) and side.live):
        return
    study, done = side.version_of(study), side.held(study)
    maker = RequestMaker(study, side.model.options, repeats)
    for item, question, repeat in product(study.items, study.questions, range(repeats)):
        reply = done.get((item.id, question.role, repeat))
        if reply is None or reply.error:
            values = question.values(item, dict.fromkeys(question.needs, item.id)) or {}
            yield maker.request(item, question, repeat, values)


def _unshared(study: Study, requests: Iterable[Request], seen: set[str]) -> Iterator[Request]:
    for request in requests:
        if not study.spec.share_prompts:
            yield request
        elif (key := fingerprint(request)) not in seen:
            seen.add(key)
            yield request


def _judge_requests(
    plan: Plan,
    study: Study,
    missing: Mapping[Side, Sequence[Request]],
    repeats: Mapping[Side, int],
) -> Iterator[Request]:
    if not plan.scoring.judge:
        return
    replies: dict[Side, Mapping[Slot, Reply]] = {}
    for at, (side, requests) in enumerate(missing.items()):
        # Each stand-in differs from all others, as equal replies would be judged only once.
        filler = {
            slot_of(each): Reply(f"{at} {slot_of(each)} ".ljust(4 * _limit(each), "x"), "stop")
            for each in requests
        }
        replies[side] = {**(side.held(study) if side.live else side.replies(study)), **filler}
        side.release()
    yield from plan.scorer(study).requests([(replies[side], repeats[side]) for side in replies])


def _limit(request: Request) -> int:
    return 0 if request.continuations else request.settings.max_tokens or ASSUMED_REPLY_TOKENS


def _total(values: Iterable[float | None]) -> float | None:
    known = [value for value in values if value is not None]
    return round(sum(known), 12) if known else None
