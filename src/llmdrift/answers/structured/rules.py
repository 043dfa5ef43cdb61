"""How each field is compared: ignored, within a tolerance, as free text, or in any order."""

import re
import unicodedata
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from fnmatch import fnmatchcase
from fractions import Fraction
from functools import cached_property
from typing import Literal, NamedTuple, Self

Strings = Literal["exact", "ignore_case", "loose"]

_INDEX = re.compile(r"^\$\.|\[(?:\d*|\*)\]")
_SEPARATORS = re.compile(r"""(?:[\s,./_'"*]|(?<=[^\W\d])-(?=[^\W\d]))++""")


class Tolerance(NamedTuple):
    amount: Fraction
    relative: bool

    @classmethod
    def of(cls, given: object) -> Self:
        """From a number, or from a percentage of the expected value, such as `2%`."""
        text = str(given).strip()
        try:
            amount = Fraction(text.removesuffix("%").strip())
        except (ValueError, ZeroDivisionError):
            amount = Fraction(-1)
        if amount < 0:
            raise ValueError(f"A tolerance is a number from 0 up, or such as 2%, not {given!r}.")
        return cls(amount / 100, True) if text.endswith("%") else cls(amount, False)

    def allows(self, actual: float, expected: float) -> bool:
        found, wanted = Fraction(str(actual)), Fraction(str(expected))  # 1.01 - 1 > 0.01 in binary
        return abs(found - wanted) <= self.amount * (abs(wanted) if self.relative else 1)


@dataclass(frozen=True)
class FieldRules:
    """Fields are named by dotted paths without list indexes, and `*` matches any text.

    >>> FieldRules.of(ignore=["meta"], tolerance={"items.price": "1%"}).ignores("meta.id")
    True
    """

    ignore: tuple[str, ...] = ()
    tolerance: tuple[tuple[str, Tolerance], ...] = ()
    free_text: tuple[str, ...] | None = None
    """Fields that must be there, in any wording. None leaves it to llmdrift to find them."""
    unordered: tuple[str, ...] = ()
    strings: Strings = "exact"
    found_free_text: frozenset[str] = frozenset()
    """What llmdrift found: whole paths, not patterns."""
    lists_are_alternatives: bool = True
    """A reference that is a list holds the accepted answers, for a reply that is no list."""
    in_calls: bool = False
    """Paths start with a tool's name, which a pattern may leave out."""

    @classmethod
    def of(
        cls,
        ignore: Iterable[str] | str = (),
        tolerance: Mapping[str, float | str] | float | str | None = None,
        free_text: Iterable[str] | str | None = None,
        unordered: Iterable[str] | str = (),
        strings: Strings = "exact",
        in_calls: bool = False,
    ) -> Self:
        """From options as a user writes them. One tolerance alone holds for every number."""
        if strings not in ("exact", "ignore_case", "loose"):
            raise ValueError(f"strings must be exact, ignore_case or loose, not {strings!r}.")
        if not isinstance(tolerance, Mapping):
            tolerance = {} if tolerance is None else {"*": tolerance}
        limits = zip(_patterns(tolerance), map(Tolerance.of, tolerance.values()), strict=True)
        return cls(
            _patterns(ignore),
            tuple(sorted(limits, key=lambda limit: -len(limit[0].replace("*", "")))),
            None if free_text is None else _patterns(free_text),
            _patterns(unordered),
            strings,
            in_calls=in_calls,
        )

    @property
    def patterns(self) -> list[str]:
        limited = (pattern for pattern, _ in self.tolerance)
        return [*self.ignore, *limited, *(self.free_text or ()), *self.unordered]

    @cached_property
    def are_exact(self) -> bool:
        """Then two plain values in ASCII match only if their canonical texts are equal."""
        return not (self.patterns or self.found_free_text) and self.strings == "exact"

    def covers(self, pattern: str, path: str) -> bool:
        """True for the field that the pattern names, and for all inside it."""
        names = (path, path.partition(".")[2]) if self.in_calls else (path,)
        return any(fnmatchcase(n, pattern) or fnmatchcase(n, f"{pattern}.*") for n in names)

    def ignores(self, path: str) -> bool:
        return bool(self.ignore) and any(self.covers(pattern, path) for pattern in self.ignore)

    def is_free_text(self, path: str) -> bool:
        if self.free_text is None:
            return path in self.found_free_text
        return any(self.covers(pattern, path) for pattern in self.free_text)

    def is_unordered(self, path: str) -> bool:
        return any(self.covers(pattern, path) for pattern in self.unordered)

    def tolerance_of(self, path: str) -> Tolerance | None:
        """That of the most specific pattern."""
        return next((limit for each, limit in self.tolerance if self.covers(each, path)), None)

    def folded(self, text: str) -> str:
        text = unicodedata.normalize("NFC", text)
        if self.strings == "exact":
            return text
        text = text.strip().casefold()
        if self.strings == "ignore_case":
            return text
        return _SEPARATORS.sub(_kept, text.replace("**", "^"))


EXACT = FieldRules()


def _kept(found: re.Match[str]) -> str:
    """What belongs to a number stays: 1.5 is not 15, nor .5 the same as 5."""
    before = found.string[found.start() - 1 : found.start()]
    if not found.string[found.end() : found.end() + 1].isdigit():
        return ""
    if before.isdigit():
        return found[0].replace(" ", "") or " "
    return "." if found[0].endswith(".") and not (before.isalpha() and found[0] == ".") else ""


def _patterns(given: Iterable[str] | str) -> tuple[str, ...]:
    """`items[0].price`, `items[].price` and `$.items[*].price` all mean `items.price`."""
    names = list(given) if isinstance(given, Iterable) and not isinstance(given, str) else [given]
    if not all(isinstance(name, str) and name for name in names):
        raise ValueError(f"Fields are named by paths such as order.amount, not by {given!r}.")
    return tuple(_INDEX.sub("", name).lstrip(".") for name in names)
