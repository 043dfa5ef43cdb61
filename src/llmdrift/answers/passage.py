"""A text in which words can be looked up, however they are spelled."""

import re
from bisect import bisect
from collections.abc import Iterator, Sequence
from functools import cached_property
from itertools import accumulate, groupby

from llmdrift.answers.markup import plain_characters
from llmdrift.answers.tokens import Token, tokens_of, without_accents

Span = tuple[int, int]

_WORDS_BETWEEN = 2
"""So many words may stand between two of an answer's, as a middle name does."""
_EMPHASIS = re.compile(r"[*`\"]++|(?<![^\W_])_++|_++(?![^\W_])")
_ASKS = re.compile(r"^(?:\w+ )?(?:who|what|which|where|when|name)\b[^\n]{0,200}$")
_SENTENCE_END = re.compile(r"\n|(?<!\b\w)(?<!\b(?:st|mr|dr|sr|jr|mt))[.!?](?= |$)")


class Passage:
    """A text, ready to be searched. `cased` and `text` agree in their positions."""

    def __init__(self, text: str) -> None:
        plain = without_accents(plain_characters(text))
        self.cased = re.sub(r"[^\S\n]+", " ", _EMPHASIS.sub("", plain))
        self.text = self.cased.lower()

    @cached_property
    def tokens(self) -> list[Token]:
        return tokens_of(self.text)

    @cached_property
    def forms(self) -> list[str]:
        return [token.form for token in self.tokens]

    @cached_property
    def _joined(self) -> tuple[str, dict[int, int]]:
        """All forms in a row, and the token at each border between two."""
        borders = accumulate(map(len, self.forms), initial=0)
        return "".join(self.forms), {border: at for at, border in enumerate(borders)}

    def places(self, forms: Sequence[str]) -> Iterator[Span]:
        """Where these words stand together, however spaced: "Wi-Fi" is "wifi"."""
        (joined, borders), needle = self._joined, "".join(forms)
        start = joined.find(needle) if needle else -1
        while start >= 0:
            if start in borders and (end := start + len(needle)) in borders:
                yield self.tokens[borders[start]].start, self.tokens[borders[end] - 1].end
            start = joined.find(needle, start + 1)

    def spread_places(self, forms: Sequence[str]) -> Iterator[Span]:
        """Where they stand in this order in one clause, with a few other words between."""
        for first in (at for at, form in enumerate(self.forms) if form == forms[0]):
            at = first
            for form in forms[1:]:
                ahead = self.forms[at + 1 : at + 2 + _WORDS_BETWEEN]
                if form not in ahead:
                    break
                at += 1 + ahead.index(form)
            else:
                span = self.tokens[first].start, self.tokens[at].end
                if not re.search(r"\b(?:not|or|no|never)\b|n't|[;\n]", self.text[slice(*span)]):
                    yield span

    def sentence_around(self, span: Span) -> tuple[str, str]:
        """What its sentence says before the span, and after."""
        before = _SENTENCE_END.split(self.text[max(span[0] - 300, 0) : span[0]] + "_")[-1]
        after = self.text[span[1] : span[1] + 300]
        end = _SENTENCE_END.search(self.text, span[1], span[1] + 300)
        return before[:-1].rstrip(" '(["), after[: end.end() - span[1]] if end else after

    def sentences(self) -> Iterator[list[Token]]:
        ends = [found.end() for found in _SENTENCE_END.finditer(self.text)]
        for _, tokens in groupby(self.tokens, lambda token: bisect(ends, token.start)):
            yield list(tokens)

    @cached_property
    def question(self) -> frozenset[str]:
        """The words of its last question."""
        end = self.text.rfind("?")
        asked = self.sentence_around((end, end))[0] if end > 0 else self.text
        return frozenset(Passage(asked).forms if end > 0 or _ASKS.search(asked) else ())
