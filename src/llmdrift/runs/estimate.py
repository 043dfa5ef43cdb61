"""What a command would spend, and what it could show, before anything is asked."""

from collections.abc import Sequence
from dataclasses import asdict, dataclass
from typing import Any

from llmdrift.models import Budget
from llmdrift.models.tokens import estimate_prompt_tokens
from llmdrift.options import BudgetOptions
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


@dataclass(frozen=True)
class Estimate:
    studies: Sequence[StudyEstimate]
    prices: BudgetOptions

    def to_dict(self) -> dict[str, Any]:
        requests, prompt, reply = (
            sum(getattr(study, name) for study in self.studies)
            for name in ("requests", "prompt_tokens", "reply_tokens")
        )
        return {
            "dry_run": True,
            "requests": requests,
            "prompt_tokens": prompt,
            "reply_tokens": reply,
            "cost_of_prompts": Budget(self.prices).prices.cost(prompt, 0),
            "cost": Budget(self.prices).prices.cost(prompt, reply),
            "studies": [asdict(study) for study in self.studies],
        }


def estimate(
    sides: Sequence[Side], studies: Sequence[Study], prices: BudgetOptions, alpha: float = 0.05
) -> Estimate:
    from llmdrift.stats import paired

    live = [(s, set[str]()) for s in sides if isinstance(s, AskedSide) and s.model.live]
    estimates = []
    for study in studies:
        sizes = [size for side, seen in live for size in _request_sizes(side, study, seen)]
        n = len(study.items)
        detectable = paired.smallest_detectable(n, ASSUMED_CHURN, alpha / len(studies))
        prompt, reply = sum(size[0] for size in sizes), sum(size[1] for size in sizes)
        estimates.append(StudyEstimate(study.name, n, len(sizes), prompt, reply, detectable))
    return Estimate(estimates, prices)


def _request_sizes(side: AskedSide, study: Study, seen: set[str]) -> list[tuple[int, int]]:
    maker, done = RequestMaker(study, side.model.options, side.repeats), side.stored(study)
    sizes = []
    for item in study.items:
        for question in study.questions:
            values = question.values(item, dict.fromkeys(question.needs, item.id)) or {}
            for repeat in range(side.repeats):
                request = maker.request(item, question, repeat, values)
                if study.runner.share_prompts:
                    if (key := fingerprint(request)) in seen:
                        continue
                    seen.add(key)
                reply = done.get((item.id, question.role, repeat))
                if reply is None or reply.error:
                    limit = request.settings.max_tokens or ASSUMED_REPLY_TOKENS
                    sizes.append((estimate_prompt_tokens(request), limit))
    return sizes
