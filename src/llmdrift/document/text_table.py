"""The page's texts, each once, within a budget of characters."""

from bisect import bisect
from collections.abc import Iterable
from zlib import crc32

_LONGEST_LABEL, _LONGEST_TEXT = 200, 50_000


class TextTable:
    """Items refer to texts by position, so that a search reads each only once."""

    def __init__(self) -> None:
        self._positions: dict[str, int] = {}
        self._labels: dict[str, int] = {}
        self._first_change: dict[str, int] = {}

    @property
    def labels(self) -> list[str]:
        return list(self._labels)

    def label(self, text: str) -> int:
        """An id, or a value of a filter. Links name those, so the budget does not cut them."""
        return self._labels.setdefault(as_label(text), len(self._labels))

    def add(self, text: str | None) -> int | None:
        return None if text is None else self._positions.setdefault(text, len(self._positions))

    def contrast(self, first: str, second: str) -> None:
        """If the two must be cut, they keep the place where they first differ."""
        if first != second:
            ends = range(1, len(first) + 1)
            alike = bisect(ends, False, key=lambda end: not second.startswith(first[:end]))
            self._first_change[first] = self._first_change[second] = alike

    def fitted(self, characters: int) -> tuple[list[str], int | None]:
        """The texts, and the length to which the longest were cut, if any were."""
        length = min(fair_share(map(len, self._positions), characters), _LONGEST_TEXT)
        texts = [_cut(text, length, self._first_change.get(text, 0)) for text in self._positions]
        return texts, length if any(len(text) > length for text in self._positions) else None


def as_label(text: str) -> str:
    """Short enough for an address, and still distinct."""
    encoded = text.encode("utf-8", "backslashreplace")
    if len(text) <= _LONGEST_LABEL:
        return encoded.decode()
    return f"{encoded.decode()[:_LONGEST_LABEL]}… ({crc32(encoded):08x})"


def fair_share(sizes: Iterable[int], budget: int) -> int:
    """The largest cap under which the sizes add up to no more than the budget."""
    ascending, room = sorted(sizes), budget
    for done, size in enumerate(ascending):
        if size * (len(ascending) - done) > room:
            return room // (len(ascending) - done)
        room -= size
    return budget


def _cut(text: str, length: int, focus: int) -> str:
    """Keeps the start, what is around `focus`, and the end, where verdicts stand."""
    if len(text) <= length:
        return text
    quarter = length // 4
    middle = max(quarter, focus - quarter // 2)
    parts, done = [text[:quarter]], quarter
    for start, end in ((middle, middle + 3 * quarter // 2), (len(text) - 3 * quarter // 2, None)):
        if start > done:
            parts.append(f"\n[… {start - done:,} characters left out …]\n")
        parts.append(text[max(start, done) : end])
        done = end or len(text)
    return "".join(parts)
