"""A JSON value, whatever the order of its keys or its spacing."""

import re
from collections.abc import Iterator

from llmdrift.answers.base import NO_ANSWER
from llmdrift.answers.readers._structured import StructuredReader
from llmdrift.answers.reasoning import final_text
from llmdrift.answers.structured import values
from llmdrift.answers.structured.calls import Tools
from llmdrift.answers.structured.diff import (
    ANY,
    Diff,
    check_markers,
    comparable,
    diff_fields,
    leaves,
)
from llmdrift.answers.structured.rules import FieldRules
from llmdrift.records import Reading

_FENCED = re.compile(r"```(?:[a-zA-Z][\w-]{0,15}+(?=\s)|json)?((?:[^`]++|`(?!``))*+)```")
_OPENS = re.compile(r"""\{\s*+["'}]|\[\s*+(?:["{\[\]\d-]|true|false|null)""")
_TOKEN = re.compile(r'"(?:[^"\\\n]++|\\.)*+"?|[{}\[\]]')
_FOOTNOTE = re.compile(r"\[\d{0,3}\]")
_MOST_CANDIDATES = 1000


class Json(StructuredReader):
    """JSON in a code fence or amid prose is read too, but is not as asked."""

    metric = "fields"

    def read(self, reply: str, *, prompt: str = "", truncated: bool = False) -> Reading:
        if (whole := _canonical(reply)) is not None:  # its strings may hold reasoning tags
            return Reading(whole)
        text = final_text(reply)
        if text is not reply and (whole := _canonical(text)) is not None:
            return Reading(whole)
        for candidate in _candidates(text):
            if (answer := _canonical(candidate)) is not None:
                return Reading(answer, as_asked=False)
        return NO_ANSWER

    def expected(self, reference: str) -> str:
        if (text := self.read(reference).answer) is None:
            raise ValueError("it is not valid JSON")
        if '"$' in text:
            check_markers(values.parse(text))
        return text

    def diff(self, answer: str, expected: str, rules: FieldRules, tools: Tools) -> Diff:
        actual, wanted = values.parse(answer), values.parse(expected)
        if rules.lists_are_alternatives and isinstance(wanted, list) and wanted:
            wanted = wanted if isinstance(actual, list) else {ANY: wanted}
        return diff_fields(actual, wanted, rules)

    def comparable(self, answer: str, rules: FieldRules, tools: Tools) -> str:
        return values.canonical(comparable(values.parse(answer), rules))

    def leaves(self, answer: str) -> Iterator[tuple[str, values.Json]]:
        return ((path, leaf) for path, _, leaf in leaves(values.parse(answer)))


def _candidates(text: str) -> Iterator[str]:
    """The likeliest first: the last fenced block, then the last value in the prose."""
    yield from reversed(_FENCED.findall(text)[-_MOST_CANDIDATES:])
    found = list(_outermost(text))
    if found and not found[-1]:  # it ends inside a value: any before that was a draft
        return
    found.reverse()
    yield from sorted(found, key=lambda value: bool(_FOOTNOTE.fullmatch(value)))


def _outermost(text: str) -> Iterator[str]:
    """Each bracketed stretch, and never a part of one. An empty text stands for one left open."""
    position = 0
    for _ in range(_MOST_CANDIDATES):
        if not (opening := _OPENS.search(text, position)):
            return
        depth = 0
        for token in _TOKEN.finditer(text, opening.start()):
            depth += (token[0] in ("{", "[")) - (token[0] in ("}", "]"))
            if not depth:
                position = token.end()
                yield text[opening.start() : position]
                break
        else:
            yield ""
            return


def _canonical(text: str) -> str | None:
    try:
        return values.canonical(values.parse(text))
    except ValueError:
        return None


READER = Json
