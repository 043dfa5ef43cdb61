"""promptfoo's assertions, as its CSV files hold them in place of a reference: `icontains:Paris`."""

import json
import re
from collections.abc import Callable
from functools import lru_cache

from llmdrift.errors import UsageError

_OF_TEXT = r"i?contains(?:-any|-all)?|equals|starts-with|regex"
_OF_A_JUDGE = (
    r"llm-rubric|grade|factuality|similar|model-graded-[a-z]+|g-eval|answer-relevance|classifier"
    r"|context-(?:recall|relevance|faithfulness)|moderation|select-best"
)
_OTHERS = (
    r"javascript|python|fn|eval|webhook|levenshtein|rouge-n|bleu|latency|cost|perplexity"
    r"|word-count|finish-reason"
)
_ASSERTION = re.compile(
    rf"(?P<negated>not-)?(?:(?P<kind>{_OF_TEXT}|{_OF_A_JUDGE}|{_OTHERS})(?:\([\d.]+\))?:"
    r"|(?P<shape>(?:is|contains)-(?:json|xml|sql|html|refusal|valid-[a-z-]+))(?::|$))\s*(?P<value>.*)",
    re.DOTALL,
)


def is_assertion(reference: str) -> bool:
    return bool(_ASSERTION.fullmatch(reference.strip()))


@lru_cache(4096)
def parse_assertion(reference: str) -> Callable[[str], bool]:
    """What a reply must pass. As in promptfoo, plain text is to be equalled."""
    found = _ASSERTION.fullmatch(reference.strip())
    if not found:
        return lambda reply: reply == reference.strip()
    test = _test(found["kind"] or found["shape"], found["value"])
    return lambda reply: test(reply) != bool(found["negated"])


def _test(kind: str, value: str) -> Callable[[str], bool]:
    if kind == "is-json" and not value:
        return _is_json
    if not re.fullmatch(_OF_TEXT, kind):
        way_out = (
            "To have a model grade replies, use --metric 'rubric:TEXT' --judge MODEL."
            if re.fullmatch(_OF_A_JUDGE, kind)
            else "Write it as a check in a YAML study, or as --metric py:module:function."
        )
        raise UsageError(f"promptfoo's assertion '{kind}' cannot be a reference. {way_out}")
    if not value:
        raise UsageError(f"The assertion '{kind}:' has no value. Write one after the colon.")
    if kind == "regex":
        return _search(value)
    if kind in ("equals", "starts-with"):
        return lambda reply: reply == value if kind == "equals" else reply.startswith(value)
    fold = str.casefold if kind.startswith("i") else str
    wanted = [each.strip() for each in value.split(",") if each.strip()] if "-" in kind else [value]
    together = any if kind.endswith("any") else all
    return lambda reply: together(fold(each) in fold(reply) for each in wanted)


def _search(pattern: str) -> Callable[[str], bool]:
    try:
        compiled = re.compile(pattern)
    except (re.error, OverflowError, RecursionError) as error:
        raise UsageError(f"'{pattern}' is not a regular expression: {error}.") from None
    return lambda reply: bool(compiled.search(reply))


def _is_json(reply: str) -> bool:
    try:
        json.loads(reply)
    except (ValueError, RecursionError):
        return False
    return True
