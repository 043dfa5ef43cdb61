"""Finds the labels of a closed set in a text, however their words are joined."""

import re
from collections.abc import Mapping, Sequence

from llmdrift.answers.markup import plain_characters
from llmdrift.answers.references import as_list
from llmdrift.answers.statements import Mention
from llmdrift.answers.verdicts import find_phrases
from llmdrift.errors import UsageError

_JOINER = re.compile(r"(?<=[^\W_])[_-](?=[^\W_])")
_DECORATION = " \t\n*`\"'.!"
_BULLET = re.compile(r"^[ \t]*+(?:[-*•]|\d{1,2}[.)]) ", re.MULTILINE)
_SEPARATOR = re.compile(r"[,;|\n、]")
_HEADING = re.compile(r"^([^:\n]{1,60}?)(?::| [-–—] )", re.MULTILINE)
_LONGEST = 200


def phrase_of(label: str) -> str:
    """What two spellings of one label share.

    >>> phrase_of("**Exchange rate.**") == phrase_of("exchange_rate")
    True
    """
    text = plain_characters(label)
    return " ".join(_JOINER.sub(" ", text.strip(_DECORATION) or text).lower().split())


def listed(text: str) -> list[str]:
    """The members of `joy, trust`, of a JSON list, or of a list with bullets."""
    parts = as_list(text) or _SEPARATOR.split(_BULLET.sub("", plain_characters(text)).strip("[]"))
    return [member for part in parts if (member := part.strip(_DECORATION))]


def holds_label(prompt: str, label: str) -> bool:
    """Whether the prompt has the label, and not only a longer one that is joined by underscores."""
    return bool(_mentions(plain_characters(prompt), {phrase_of(label): label}))


def _mentions(text: str, by_phrase: Mapping[str, str]) -> list[Mention]:
    def is_joined(outward: str) -> bool:
        return outward[:1] == "_" and outward[1:].isalnum()

    return [
        mention
        for mention in find_phrases(_JOINER.sub(" ", text), by_phrase)
        if not is_joined(text[max(mention.start - 2, 0) : mention.start][::-1])
        if not is_joined(text[mention.end : mention.end + 2])
    ]


class LabelFinder:
    def __init__(self, labels: Mapping[str, list[str] | str | None] | Sequence[str] | str) -> None:
        """`labels` lists them, or gives each with further ways to say it."""
        if isinstance(labels, str):
            labels = [label.strip() for label in labels.split(",")]
        ways = labels if isinstance(labels, Mapping) else dict.fromkeys(labels)
        if len(ways) < 2:
            raise UsageError("The label reader needs two labels or more, as in label:spam,ham.")
        self.labels = list(ways)
        self._by_spelling: dict[str, str] = {}
        self._by_phrase: dict[str, str] = {}
        self._run_together: dict[str, str] = {}
        for label, others in ways.items():
            for way in (label, *([others] if isinstance(others, str) else others or ())):
                self._add(way, label)

    def label(self, text: str) -> str | None:
        """The label that is the whole text."""
        if len(text) > _LONGEST:
            return None
        if label := self._by_spelling.get(text.lower()):
            return label
        return self._by_phrase.get(phrase := phrase_of(text)) or self._run_together.get(phrase)

    def headings(self, text: str) -> list[str]:
        """The labels that head a line, as in "1. **Joy**: the writer is glad"."""
        return list(filter(None, map(self.label, _HEADING.findall(_BULLET.sub("", text)))))

    def mentions(self, text: str) -> list[Mention]:
        """Of two that overlap, the longer counts. "1 (Sports)" is one mention."""
        kept: list[Mention] = []
        for mention in _mentions(text, self._by_phrase):
            last = kept[-1] if kept else None
            if last and last.answer == mention.answer and text[last.end : mention.start] == " (":
                last.end = mention.end
            else:
                kept.append(mention)
        return kept

    def _add(self, way: str, label: str) -> None:
        if not (phrase := phrase_of(way)):
            raise UsageError("A label of the label reader is empty. Remove it.")
        if (first := self._by_spelling.setdefault(way.lower(), label)) != label:
            raise UsageError(
                f"'{way}' stands for both '{first}' and '{label}'. Give it to one label."
            )
        self._by_phrase.setdefault(phrase, label)
        if not any(map(str.isdigit, phrase)):  # 1-2 is not 12
            self._run_together.setdefault(phrase.replace(" ", ""), label)
