"""Builds request bodies, and learns from the server which fields and values it will not take."""

import re
from collections.abc import Mapping
from typing import Any

from llmdrift.models.http.api import Api
from llmdrift.records import Request
from llmdrift.terminal import note

_UNSUPPORTED = re.compile(
    r"unsupported|n[o']t (be )?(support|permit|allow|accept|enabled|available)|unknown"
    r"|unrecogni[sz]ed|unexpected|deprecated|instead|only|strictly positive"
    r"|use .?max_completion_tokens",
    re.IGNORECASE,
)
# The fields that ask for log-probabilities stand and fall together.
_NAMED_AS = dict.fromkeys(("logprobs", "top_logprobs", "include"), r"(top_)?logprobs")
# Limits that can be met without changing what is measured. A temperature's cannot.
_LIMITS = {
    "top_logprobs": re.compile(
        r"(?:less than or equal to|<=|at most|between \d+ and|max(?:imum)? allowed:?) ?(\d+)"
    ),
    "max_output_tokens": re.compile(r"(?:greater than or equal to|>=|at least) ?(\d+)"),
}


class Adaptations:
    def __init__(self, api: Api, model_name: str) -> None:
        self._api = api
        self._model_name = model_name
        self.learnt: dict[str, int | None] = {}
        """For each field that the server complained of, its limit. None: the field is rejected."""
        self._made: set[str] = set()

    @property
    def described(self) -> list[str]:
        return sorted(self._made)

    def body(self, request: Request) -> dict[str, Any]:
        extra = request.settings.extra
        fields = {"model": self._model_name, **self._api.encode(request)}
        for name in self._api.lacks:
            if fields.pop(name) is not None:
                self._record(f"{name} left out")
        for name, fallback in self._api.optional.items():
            if fallback in extra:
                fields[name] = None
        for name, value in self._api.defaults(request).items():
            if fields[name] is None and name not in extra:
                fields[name] = value
                self._record(f"{name} set to {value}")
        for name, value in extra.items():
            both = isinstance(value, Mapping) and isinstance(fields.get(name), Mapping)
            fields[name] = {**fields[name], **value} if both else value
        for name, limit in self.learnt.items():
            if fields.get(name) is not None:
                self._apply(fields, name, limit)
        return {name: value for name, value in fields.items() if value is not None}

    def learn(self, request: Request, sent: Mapping[str, Any], complaint: str) -> bool:
        """Whether `request`, which `complaint` rejected, would now go out differently."""
        named = [
            name
            for name in sent
            if re.search(rf"\b{_NAMED_AS.get(name, re.escape(name))}\b", complaint, re.IGNORECASE)
        ]
        limits = {
            name: int(stated[1])
            for name in named
            if name in _LIMITS and (stated := _LIMITS[name].search(complaint)) and int(stated[1])
        }
        if limits:
            self.learnt = limits | self.learnt  # the first one stays, so that this ends
        elif _UNSUPPORTED.search(complaint):
            self.learnt |= {name: None for name in named if name in self._api.optional}
        return self.body(request) != sent

    def _apply(self, fields: dict[str, Any], name: str, limit: int | None) -> None:
        if limit is not None:
            beyond = fields[name] > limit if name == "top_logprobs" else fields[name] < limit
            if beyond:
                fields[name] = limit
                self._record(f"{name} set to {limit}")
        elif fallback := self._api.optional[name]:
            fields.setdefault(fallback, fields.pop(name))
            self._record(f"{name} sent as {fallback}")
        else:
            del fields[name]
            self._record(f"{name} left out")

    def _record(self, adaptation: str) -> None:
        if adaptation not in self._made:
            self._made.add(adaptation)
            note(f"{self._model_name} does not take the request as it is: {adaptation}.")
