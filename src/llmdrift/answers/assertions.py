"""promptfoo's assertions, as its CSV files hold them in place of a reference: `icontains:Paris`."""

import json
import re
from collections.abc import Callable, Iterator, Sequence
from functools import lru_cache

from llmdrift.answers.reasoning import final_text
from llmdrift.errors import UsageError
from llmdrift.records import Reply

_PHRASE = re.compile(r' ?"([^"]+)"(?=,|$)|([^,]+)')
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
_HOLDS: dict[str, Callable[[str, str], bool]] = {
    "equals": str.__eq__,
    "starts-with": str.startswith,
}
_Test = Callable[[Sequence[str]], bool]


def is_assertion(reference: str) -> bool:
    return bool(_ASSERTION.fullmatch(reference.strip()))


@lru_cache(4096)
def parse_assertion(reference: str) -> Callable[[Reply], bool]:
    """What a reply must pass. As in promptfoo, plain text is to be equalled."""
    from llmdrift.answers.appearance import all_said

    if not (found := _ASSERTION.fullmatch(reference.strip())):
        test, negated = _phrases("equals", reference.strip()), False
    else:
        kind, negated = found["kind"] or found["shape"], bool(found["negated"])
        test = _test(kind, found["value"])
        if negated and re.match("i?contains|regex", kind):
            return lambda reply: not test(all_said(reply))
    return lambda reply: test([final_text(reply.text).strip()]) != negated


def _test(kind: str, value: str) -> _Test:
    if kind == "is-json" and not value:
        return lambda texts: all(map(_is_json, texts))
    if not re.fullmatch(_OF_TEXT, kind):
        way_out = (
            "To have a model grade replies, use --metric 'rubric:TEXT' --judge MODEL."
            if re.fullmatch(_OF_A_JUDGE, kind)
            else "Write it as a check in a YAML study, or as --metric py:module:function."
        )
        raise UsageError(f"promptfoo's assertion '{kind}' cannot be a reference. {way_out}")
    if not value:
        raise UsageError(f"The assertion '{kind}:' has no value. Write one after the colon.")
    return _search(value) if kind == "regex" else _phrases(kind, value)


def _phrases(kind: str, value: str) -> _Test:
    from llmdrift.answers.appearance import plain_phrase, views

    fold = str.casefold if kind.startswith("i") else str
    holds = _HOLDS.get(kind, str.__contains__)
    is_list = kind.endswith(("-any", "-all"))
    parts = (quoted or plain for quoted, plain in _PHRASE.findall(value))
    phrases = list(filter(None, map(str.strip, parts))) if is_list else [value]

    def found(texts: Sequence[str]) -> Iterator[bool]:
        seen = [fold(view) for text in texts for view in views(text)]
        for phrase in map(plain_phrase, phrases):
            yield any(holds(view, fold(phrase)) for view in seen)

    return lambda texts: (any if kind.endswith("any") else all)(found(texts))


def _search(source: str) -> _Test:
    from llmdrift.answers.patterns import ProsePattern

    try:
        pattern = ProsePattern(source)
    except ValueError as error:
        raise UsageError(f"'{source}' {error}.") from None
    return lambda texts: bool(pattern.first_in(texts))


def _is_json(reply: str) -> bool:
    try:
        json.loads(reply)
    except (ValueError, RecursionError):
        return False
    return True
