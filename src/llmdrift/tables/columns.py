"""The names that published tables give their columns."""

import re
from collections.abc import Collection, Iterable
from dataclasses import dataclass
from typing import NamedTuple, Self

from llmdrift.tables.cells import fold

PROMPT = ("prompt", "messages")
LIKE_A_PROMPT = (
    *("prompts", "question", "questions", "input", "inputs", "instruction", "instructions"),
    *("query", "problem", "user input", "conversation", "conversations"),
)
MAYBE_A_PROMPT = ("text", "sentence")
"""Taken only where nothing is more like one."""

LIKE_A_REFERENCE = (
    *("references", "ref", "reference answer", "ref answer", "answer", "answers", "answer key"),
    *("target", "targets", "ground truth", "final answer", "golden answer", "golden answers"),
    *(f"expected {n}" for n in range(1, 10)),  # promptfoo's __expected1
    *(
        f"{kind} {noun}"
        for kind in ("expected", "correct", "gold", "ideal")
        for noun in ("", "answer", "answers", "output", "response")
    ),
    *(
        f"{kind} {noun}"
        for kind in ("expected", "correct", "gold", "golden", "true", "target", "ground truth")
        for noun in ("label", "labels", "class", "category", "intent")
    ),
)
MAYBE_A_REFERENCE = ("label", "labels", "solution")

LIKE_A_REPLY = (
    *("replies", "output", "response", "completion", "prediction", "generation", "generated text"),
    *("model output", "model response", "model answer", "actual output"),
    *(f"predicted {noun}" for noun in ("label", "labels", "class", "category", "intent")),
)
MAYBE_A_REPLY = ("answer",)

LIKE_AN_ID = ("task id", "question id", "item id", "example id", "qid", "uid")
CHOICES = ("choices", "options", "endings")
CONTEXT = ("context", "contexts", "passage", "article", "document")
SYSTEM_PROMPT = ("system", "system prompt")


class Fit(NamedTuple):
    """How well some names fit those that are expected. A greater fit is a better one."""

    named: int = 0
    known: int = 0
    """The named ones and the likely ones together."""


@dataclass(frozen=True)
class Expected:
    """Folded names that tell a header from the rows around it."""

    named: frozenset[str]
    likely: frozenset[str]
    """These are everyday words, which a row of data may hold too: they count for less."""

    @classmethod
    def of(cls, names: Collection[str], likely: Collection[str] = ()) -> Self:
        roots = (re.split(r"[.\[]", name)[0] for name in names)  # of paths into nested JSON
        return cls(frozenset(map(fold, names)), frozenset(map(fold, [*likely, *roots])) - {""})

    def fit(self, names: Iterable[str]) -> Fit:
        folded = {fold(name) for name in names if len(name) < 200}
        return Fit(len(folded & self.named), len(folded & (self.named | self.likely)))

    @property
    def by_position(self) -> bool:
        return any(map(is_positional, self.named))


def is_positional(name: str) -> bool:
    return bool(re.fullmatch(r"column[1-9]\d{0,4}", fold(name[:200])))


def named(names: Iterable[str], columns: Collection[str]) -> list[str]:
    """Those of the columns that have one of the names, in the order of the names."""
    folded = {fold(column): column for column in reversed(list(columns))}
    return [folded[name] for name in dict.fromkeys(map(fold, names)) if name in folded]


def positional(count: int) -> list[str]:
    """The columns of a table that has no header."""
    return [f"column{at}" for at in range(1, count + 1)]
