"""Checks on a reply's text: phrases, patterns and lengths."""

import re
import unicodedata
from collections.abc import Callable, Mapping, Sequence
from typing import Any

from llmdrift.records import Row
from llmdrift.scoring.checks.base import RuleCheck
from llmdrift.scoring.row_values import as_list
from llmdrift.studies.template import as_text
from llmdrift.terminal import excerpt

_TYPOGRAPHY = str.maketrans("‘’“”\u2010\u2011", "''\"\"--")
# As in word processors, each character of a script without spaces counts as a word.
_UNSPACED = "\u3040-\u30ff\u3400-\u9fff\uf900-\ufaff\U00020000-\U0003ffff"
_WORD = re.compile(f"[{_UNSPACED}]|[^\\s{_UNSPACED}]+")
_COUNTERS: Mapping[str, Callable[[str], int]] = {
    "words": lambda text: sum(any(map(str.isalnum, word)) for word in _WORD.findall(text)),
    "chars": len,
    "lines": lambda text: sum(bool(line.strip()) for line in text.splitlines()),
}
_ONE_OF: Mapping[str, tuple[Callable[[str, str], bool], str]] = {
    "contains_any": (str.__contains__, "lacks"),
    "starts_with": (str.startswith, "does not start with"),
    "ends_with": (str.endswith, "does not end with"),
    "equals": (str.__eq__, "is not"),
}


class PhraseCheck(RuleCheck[list[str]]):
    """Spacing, curly quotes and the encoding of accents make no difference."""

    def templates(self, value: Any) -> Sequence[str]:
        return list(value)

    def value_for(self, row: Row) -> list[str] | None:
        given = (as_list(s.of(row)) if s.is_cell else [s.of(row)] for s in self.sources)
        phrases = (as_text(phrase) for values in given for phrase in values)
        return [phrase for phrase in phrases if phrase.strip()] or None

    def fault(self, text: str, value: list[str]) -> str | None:
        text = self._plain(text).strip()
        if self.kind in _ONE_OF:
            holds, fault = _ONE_OF[self.kind]
            passed = any(holds(text, self._plain(phrase)) for phrase in value)
            return None if passed else f"{fault} {_listed(value, ' or ')}"
        wanted = self.kind == "contains"
        wrong = [phrase for phrase in value if (self._plain(phrase) in text) != wanted]
        return f"{'lacks' if wanted else 'contains'} {_listed(wrong, ', ')}" if wrong else None

    def _plain(self, text: str) -> str:
        if not text.isascii():
            text = unicodedata.normalize("NFC", text).translate(_TYPOGRAPHY)
        text = re.sub(r"\s+", " ", text)
        return text if self.declared.ignore_case is False else text.casefold()


class PatternCheck(RuleCheck[re.Pattern[str]]):
    """A cell amid a pattern is literal text. A cell that is the whole value is a pattern."""

    def templates(self, value: Any) -> Sequence[str]:
        # A template would take the backslash off `\{`.
        return [re.sub(r"\\.", lambda match: match[0].replace("{", "x7b"), value)]

    def value_for(self, row: Row) -> re.Pattern[str] | None:
        if (pattern := self.sources[0].of(row, re.escape)) is None:
            return None
        try:
            return re.compile(as_text(pattern), re.IGNORECASE if self.declared.ignore_case else 0)
        except (re.error, OverflowError, RecursionError) as error:
            raise ValueError(f"is not a regular expression: {error}") from None

    def fault(self, text: str, value: re.Pattern[str]) -> str | None:
        match = value.search(text.strip())
        if self.kind == "regex":
            return None if match else f"does not match {excerpt(value.pattern, 80)}"
        return f"contains '{excerpt(match[0], 80)}'" if match else None


class LimitCheck(RuleCheck[int]):
    def value_for(self, row: Row) -> int | None:
        if (cell := self.sources[0].of(row)) is None:
            return None
        if not (whole := re.fullmatch(r"(\d{1,18})(?:\.0+)?", as_text(cell).strip())):
            raise ValueError(f"should be a whole number, not '{excerpt(as_text(cell), 40)}'")
        return int(whole[1])

    def fault(self, text: str, value: int) -> str | None:
        end, unit = self.kind.split("_")
        count = _COUNTERS[unit](text.strip())
        if count > value if end == "max" else count < value:
            return f"{count:,} {unit}, {'over' if end == 'max' else 'under'} {value:,}"
        return None


def _listed(phrases: Sequence[str], joiner: str) -> str:
    return excerpt(joiner.join(f"'{phrase}'" for phrase in phrases), 160)
