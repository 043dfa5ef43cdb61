"""When a webhook hears of a look, what it is told, and in which service's form."""

import json
import logging
import re
from collections.abc import Mapping, Sequence
from dataclasses import asdict, replace
from datetime import datetime, timedelta
from html import escape
from typing import Any
from urllib.parse import urlsplit

from llmdrift.errors import UsageError
from llmdrift.monitor.timeline import EventKind, Snapshot
from llmdrift.privacy import public_name
from llmdrift.tls import certificate_problem, ssl_context

_TIMEOUT_SECONDS = 15
_LONGEST_ON_DISCORD = 2000
_LONGEST_ON_TEAMS = 6000
_DISCORD = re.compile(r"/api/(v\d+/)?webhooks/\d+/[^/]+/?")
_TEAMS = re.compile(r"/webhookb2/.*|.*/workflows/[^/]+/triggers/.*")
_SLACK = re.compile(r"/services/T.*|/(workflows|triggers)/[TE].*|/api/.*/slack/?")
_LASTING: tuple[EventKind, ...] = ("outage", "errors", "limit")
_REMINDER = timedelta(hours=23)
"""Under a day, so that a daily look that starts a little early is not skipped."""


def is_due(now: Snapshot, previous: Snapshot | None, last_due: str | None) -> bool:
    """News goes out at once. What lasts goes out when it begins, and then once a day."""
    if now.alarms or any(kind not in _LASTING for kind in now.events):
        return True
    if _lasting(now) - (_lasting(previous) if previous else set()):
        return True
    if not (now.unresolved or now.unmet or {"outage", "errors"} & {*now.events}):
        return False
    taken = datetime.fromisoformat(now.created)
    return not last_due or taken - datetime.fromisoformat(last_due) >= _REMINDER


def _lasting(snapshot: Snapshot) -> set[str]:
    states = {notice if kind == "limit" else kind for kind, notice in snapshot.said}
    return states | ({"unmet"} if snapshot.unmet or snapshot.unmeasured else set())


def message_of(model: str, snapshot: Snapshot) -> tuple[str, dict[str, Any]]:
    """The text and the details, without the server's address or any folder."""
    lines = [
        line
        for alarm in snapshot.alarms
        for line in filter(None, [str(alarm), *alarm.causes, alarm.compare])
    ]
    lines += [*map(str, snapshot.still_unresolved), *snapshot.unmet, *snapshot.unmeasured]
    lines += snapshot.notices
    served = {kind: list(map(public_name, names)) for kind, names in snapshot.served.items()}
    name, text = public_name(model), "\n".join(lines)
    return f"{name}: {text}", {"model": name, **asdict(replace(snapshot, served=served))}


class Webhook:
    """Its URL is a secret: it is never stored, and messages name only the host."""

    def __init__(self, url: str) -> None:
        try:
            self._parts = urlsplit(url)
            valid = self._parts.scheme in ("http", "https") and self._parts.hostname
        except ValueError:
            valid = False
        if not valid:
            raise UsageError("The webhook must be a URL that starts with https:// or http://.")
        self._url = url

    def send(self, summary: str, details: Mapping[str, Any]) -> str | None:
        """Returns why the call failed, if it did. A redirect is a failure."""
        import httpx2

        webhook, log = f"The webhook at {self._parts.hostname}", logging.getLogger("httpx2")
        was_disabled, log.disabled = log.disabled, True  # the client logs each request's URL
        try:
            response = httpx2.post(
                self._url,
                content=json.dumps(_body(self._parts.path, summary, details)),
                headers={"Content-Type": "application/json", "User-Agent": "llmdrift"},
                timeout=_TIMEOUT_SECONDS,
                verify=ssl_context(),
            )
        except (httpx2.HTTPError, httpx2.InvalidURL, ValueError) as error:
            return f"{webhook} could not be reached. {certificate_problem(error) or ''}".strip()
        finally:
            log.disabled = was_disabled
        return None if response.is_success else f"{webhook} answered HTTP {response.status_code}."


def _body(path: str, summary: str, details: Mapping[str, Any]) -> dict[str, Any]:
    """The URL's path tells the service, so that a proxy in front of it changes nothing.

    Any other address gets every form at once, since Teams answers 202 even to one that it drops.
    """
    # A served model's name is the server's text: it must not become a link or a mention.
    unlinked = summary.replace("](", "] (")
    slack = {"text": escape(summary, quote=False), **details}
    discord = {"content": _cut(unlinked, _LONGEST_ON_DISCORD), "allowed_mentions": {"parse": []}}
    teams = _adaptive_card(_cut(unlinked, _LONGEST_ON_TEAMS).splitlines())
    for service, body in ((_DISCORD, discord), (_TEAMS, teams), (_SLACK, slack)):
        if service.fullmatch(path):
            return body
    return slack | discord | teams


def _adaptive_card(lines: Sequence[str]) -> dict[str, Any]:
    card = {
        "$schema": "http://adaptivecards.io/schemas/adaptive-card.json",
        "type": "AdaptiveCard",
        "version": "1.2",
        "body": [{"type": "TextBlock", "text": line, "wrap": True} for line in lines],
    }
    attachment = {"contentType": "application/vnd.microsoft.card.adaptive", "content": card}
    return {"type": "message", "attachments": [attachment]}


def _cut(text: str, longest: int) -> str:
    return text if len(text) <= longest else f"{text[: longest - 1]}…"
