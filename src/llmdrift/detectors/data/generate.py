"""Adds a version by asking a model, under the protocol of the paper's Appendix E."""

from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any

from llmdrift.detectors.benchmark import benchmark
from llmdrift.detectors.data import own
from llmdrift.detectors.data.cleaning import well_formed
from llmdrift.detectors.data.families import (
    all_families,
    check_new_version,
    family_name,
    repeated_version,
)
from llmdrift.detectors.data.flaws import wrongly_generated
from llmdrift.detectors.data.pairs import Pair, SourceKey, shuffled
from llmdrift.detectors.data.protocol import paired, prompt_for, text_in
from llmdrift.detectors.data.selection import named_domains, source_texts
from llmdrift.detectors.options import EVERYTHING, Selection
from llmdrift.errors import MeasurementError
from llmdrift.models import Session, open_model
from llmdrift.models.budget import Budget
from llmdrift.models.tokens import estimate_prompt_tokens
from llmdrift.options import BudgetOptions, ModelOptions
from llmdrift.privacy import withholding
from llmdrift.privacy.study_filter import error_quote
from llmdrift.records import Message, Reply, Request, Settings
from llmdrift.terminal import progress

TEMPERATURE = 0.8
MAX_TOKENS = 300


@dataclass(frozen=True)
class Generated:
    family: str
    version: str
    added: int
    kept: int
    """Pairs that an earlier call had stored."""
    refused: int
    """Empty, refused or filtered replies, which make no pair."""
    spent: Mapping[str, Any]


class Generation:
    """The requests that a version still lacks, so that repeating a command resumes it."""

    def __init__(
        self,
        model: str,
        family: str,
        version: str,
        sources: Selection = EVERYTHING,
        options: ModelOptions | None = None,
        repeat_of: str | None = None,
    ) -> None:
        options = options or ModelOptions()
        self._model, settings = open_model(model, options), _settings(options)
        self.family, self.version = family_name(family), version
        self._origin = f"{self._model.spec} at temperature {settings.temperature}"
        self._repeat_of = repeated_version(self.family, repeat_of)
        check_new_version(version, self._origin)
        self._own_prompts, pairs = _sources(self.family, sources)
        self._sources = {_id(pair): pair for pair in pairs}
        stored = [
            p for domain in own.domains().get(version, ()) for p in own.pairs(version, domain)
        ]
        self._done = set(map(_id, stored)) - set(map(_id, wrongly_generated(version, stored)))
        self.requests = [
            Request(
                _messages(self._own_prompts.get(pair.source) or prompt_for(pair), options.system),
                settings,
                benchmark().title.lower(),
                item_id=key,
                repeat=int(bool(repeat_of)),  # or a seeded model would write the same texts again
            )
            for key, pair in self._sources.items()
            if key not in self._done
        ]

    def estimate(self, caps: BudgetOptions | None = None) -> dict[str, Any]:
        """An upper bound, which assumes that every reply fills its token limit."""
        prompt = sum(map(estimate_prompt_tokens, self.requests))
        reply = sum(request.settings.max_tokens or 0 for request in self.requests)
        return {
            "dry_run": True,
            "requests": len(self.requests),
            "prompt_tokens": prompt,
            "reply_tokens": reply,
            "cost": Budget(caps).prices.cost(prompt, reply),
        }

    def run(self, caps: BudgetOptions | None = None) -> Generated:
        """Stores each reply whole, and its pair, as it arrives."""
        budget, asked = Budget(caps), len(self.requests)
        errors: list[str] = []
        counts: Counter[str] = Counter()
        domains = (benchmark().domains.get(pair.domain) for pair in self._sources.values())
        sensitive = any(domain and domain.sensitive for domain in domains)

        def deliver(request: Request, reply: Reply) -> None:
            advance(1)
            if reply.error is not None:
                errors.append(error_quote(reply.error).stand_in if sensitive else reply.error)
            else:
                counts["added" if self._keep(request, reply) else "refused"] += 1

        with Session(self._model) as session, progress("Generating", asked) as advance:
            try:
                if self.requests:
                    with withholding(sensitive):
                        budget.ask(session, self.requests, deliver)
            except MeasurementError as stopped:
                errors.insert(0, str(stopped))
        if errors or not (counts["added"] or self._done):
            cause = errors[0] if errors else "every reply was empty or refused"
            raise MeasurementError(
                f"{asked - counts['added']} of {asked} requests gave no text: {cause}\n"
                f"The other {counts['added']} are stored. Run the same command again for the rest."
            )
        kept = len(self._sources) - asked
        return Generated(
            self.family, self.version, counts["added"], kept, counts["refused"], budget.to_dict()
        )

    def _keep(self, request: Request, reply: Reply) -> bool:
        """Whether the reply made a pair."""
        source, text = self._sources[request.item_id], well_formed(text_in(reply))
        pairs = []
        if text:
            whole = source.source in self._own_prompts
            pairs = [replace(source, machine=text.strip()) if whole else paired(source, text)]
        exchange = (source.source, request, reply)
        own.add_reply(self.family, self.version, self._origin, exchange, pairs, self._repeat_of)
        return bool(pairs)


def _settings(options: ModelOptions) -> Settings:
    return Settings(
        temperature=TEMPERATURE if options.temperature is None else options.temperature,
        max_tokens=options.max_tokens or MAX_TOKENS,
        seed=options.seed,
        extra=options.extra or {},
    )


def _id(pair: Pair) -> str:
    return f"{pair.domain}/{pair.index}"


def _sources(name: str, wanted: Selection) -> tuple[dict[SourceKey, str], list[Pair]]:
    """The prompts that the family's base was imported with, if any, and the sources to ask."""
    family = all_families().get(name)
    prompts = own.prompts(family.base.name) if family else {}
    if family and prompts:
        domains = named_domains(wanted.domain, [family]) or family.base.files
        stored = (pair for domain in domains for pair in own.pairs(family.base.name, domain))
        pairs = [pair for pair in stored if pair.source in prompts]
    else:
        pairs = source_texts([name] if name in benchmark().families else [], wanted.domain)
    by_domain: dict[str, list[Pair]] = {}
    for pair in shuffled(pairs, wanted.seed) if wanted.sample else pairs:
        by_domain.setdefault(pair.domain, []).append(pair)
    return prompts, [
        p for in_domain in by_domain.values() for p in in_domain[: wanted.sample or wanted.limit]
    ]


def _messages(prompt: str, system: str | None) -> tuple[Message, ...]:
    asked = Message(role="user", content=prompt)
    return (Message(role="system", content=system), asked) if system else (asked,)
