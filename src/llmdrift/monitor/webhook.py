"""Tells another service about an alarm."""

import json
import re
from collections.abc import Mapping, Sequence
from html import escape
from http.client import HTTPException
from typing import Any
from urllib.error import HTTPError
from urllib.parse import urlsplit, urlunsplit
from urllib.request import HTTPRedirectHandler, HTTPSHandler, Request, build_opener

from llmdrift.errors import UsageError
from llmdrift.redaction import basic_login
from llmdrift.tls import certificate_problem, ssl_context

_TIMEOUT_SECONDS = 15
_LONGEST_ON_DISCORD = 2000
_LONGEST_ON_TEAMS = 6000
_DISCORD = re.compile(r"/api/(v\d+/)?webhooks/\d+/[^/]+/?")
_TEAMS = re.compile(r"/webhookb2/.*|.*/workflows/[^/]+/triggers/.*")
_SLACK = re.compile(r"/services/T.*|/(workflows|triggers)/[TE].*|/api/.*/slack/?")


class _NoRedirects(HTTPRedirectHandler):
    """urllib would follow one with an empty GET, and take that for a delivery."""

    def redirect_request(self, *_: Any, **__: Any) -> None:
        return None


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
        self._login = basic_login(url)

    def send(self, summary: str, details: Mapping[str, Any]) -> str | None:
        """Returns why it failed, if it did."""
        body = json.dumps(_body(self._parts.path, summary, details)).encode()
        url = urlunsplit(self._parts._replace(netloc=self._parts.netloc.rpartition("@")[2]))
        headers = {"Content-Type": "application/json", "User-Agent": "llmdrift"}
        headers |= {"Authorization": f"Basic {self._login}"} if self._login else {}
        try:
            opener = build_opener(_NoRedirects, HTTPSHandler(context=ssl_context()))
            opener.open(Request(url, body, headers), timeout=_TIMEOUT_SECONDS).close()
        except HTTPError as error:
            return f"The webhook at {self._parts.hostname} answered HTTP {error.code}."
        except (OSError, HTTPException, ValueError) as error:
            unreached = f"The webhook at {self._parts.hostname} could not be reached."
            return " ".join(filter(None, [unreached, certificate_problem(error)]))
        return None


def _body(path: str, summary: str, details: Mapping[str, Any]) -> dict[str, Any]:
    """A service is known by its path, so that a proxy in front of it changes nothing.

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
