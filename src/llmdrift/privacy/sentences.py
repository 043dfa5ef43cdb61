"""Errors, warnings and causes, without what they quote."""

import re
from collections.abc import Iterable

HIDDEN = "[hidden]"
_SIDE = "(?:(?:Baseline|Candidate): )?"
_COUNT = r"[\d,]+"
_PLAIN = r"(?:unset|true|false|-?[\d.e-]+)"
_HIDDEN_WARNING = "A warning that may quote the study's text is hidden."
_STATUS = re.compile(r"\bHTTP [1-5]\d\d\b")


def _compiled(*patterns: str) -> list[re.Pattern[str]]:
    return [re.compile(each, re.DOTALL) for each in patterns]


# In each, the group is the part that quotes.
_OF_THE_SETUP = _compiled(
    rf"The two sides differ in [\w -]+: {_PLAIN} against {_PLAIN}\. That alone [\w ]+\.",
    r"The two sides differ in [\w -]+: (.*)\. That alone [\w ]+\.",
    rf"{_SIDE}{_COUNT} of {_COUNT} replies: (.*)",
    rf"The offline rules judged {_COUNT} replies, as (.*)\.",
)
_OF_THE_ITEMS = _compiled(
    r"The two sides differ in template\. That alone [\w ]+\.",
    rf"{_COUNT} of {_COUNT} \w+ were left out(?: because of errors|: one side has no score)\.",
    rf"{_SIDE}\d+% of the replies (?:were cut off|have no answer) [\w .-]+",
    rf"{_SIDE}[Rr]eplies came from several (?:models|providers): (.*?)\.(?: That alone .*)?",
    rf"The {_COUNT} items ask {_COUNT} different prompts, .*",
    rf"{_COUNT} item\(s\) (?:are|have|had) .*?: (.*)",
    r"The difference may be mere wording: .*?, such as (.*), the reply that counts .*",
)
_ERROR = re.compile(rf"({_SIDE}{_COUNT} × )(.*)", re.DOTALL)


def hidden_error(reason: str) -> str:
    """A server's error may repeat the prompt."""
    status = _STATUS.search(reason)
    return "an error whose text is hidden" + (f" ({status[0]})" if status else "")


def without_setup(warning: str) -> str:
    """Without a setting's value, or what a server or a judge said."""
    return _of_the_setup(warning) or warning


def without_text(warning: str) -> str:
    """A warning of no known kind is hidden whole, so that a new kind cannot leak."""
    return _of_the_setup(warning) or _unquoted(warning, _OF_THE_ITEMS) or _HIDDEN_WARNING


def _of_the_setup(warning: str) -> str | None:
    if error := _ERROR.fullmatch(warning):
        return error[1] + hidden_error(error[2])
    return _unquoted(warning, _OF_THE_SETUP)


def _unquoted(sentence: str, kinds: Iterable[re.Pattern[str]]) -> str | None:
    found = next(filter(None, (kind.fullmatch(sentence) for kind in kinds)), None)
    if found is None or not found.groups():
        return found and sentence
    return sentence[: found.start(1)] + HIDDEN + sentence[found.end(1) :]
