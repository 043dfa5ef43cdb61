"""Tells an outage of a function's provider from a failure of the function's own code.

No SDK is imported: their exceptions are known by status code, class name and wording.
"""

import re
from collections.abc import Iterator
from socket import gaierror

_NETWORK = (ConnectionError, TimeoutError, gaierror)
_OWN_MISTAKES = (ArithmeticError, AssertionError, AttributeError, LookupError, NameError)
_BAD_DATA = (TypeError, ValueError)
_BAD_REQUEST = (400, 404, 405, 413, 415, 422)
_CLASS_NAME = re.compile(
    r"Timeout|DeadlineExceeded|Connect|Transport|Network|RateLimit|Throttl|TooManyRequests|Overload"
    r"|Unavailable|ServerError|ResourceExhausted|BadGateway|Authentication"
)
_WORDING = re.compile(
    r"(^|\b(http|status|code|error)\b.{0,12})\b(408|429|50[0234]|529)\b|rate.?limit|throttl"
    r"|too many requests|overloaded|timed out|service unavailable|temporar(il)?y unavailable"
    r"|bad gateway|gateway time|internal server error|connection (reset|refused|aborted|error)",
    re.IGNORECASE,
)
_LOOKED_AT, _MOST_CAUSES = 500, 10


def is_outage(error: BaseException) -> bool:
    """Whether it, or an exception that led to it, comes from the network or a provider."""
    return any(map(_is_providers, _with_causes(error)))


def _with_causes(error: BaseException | None) -> Iterator[BaseException]:
    for _ in range(_MOST_CAUSES):
        if error is None:
            return
        yield error
        error = error.__cause__ or error.__context__


def _is_providers(error: BaseException) -> bool:
    holders = error, getattr(error, "response", None)
    codes = (getattr(h, name, None) for h in holders for name in ("status_code", "status", "code"))
    if status := next((c for c in codes if isinstance(c, int) and 400 <= c < 600), None):
        return status not in _BAD_REQUEST
    kinds = type(error).__mro__
    if isinstance(error, _NETWORK) or any(_CLASS_NAME.search(kind.__name__) for kind in kinds):
        return True
    # The message of a parsing error may quote a prompt or a reply, which can say anything.
    is_own = isinstance(error, _OWN_MISTAKES + _BAD_DATA)
    return not is_own and bool(_WORDING.search(str(error)[:_LOOKED_AT]))
