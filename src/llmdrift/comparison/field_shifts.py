"""Without references: whether a field's values changed by more than chance would change them.

Two samples of one model differ too, so disagreement alone proves nothing. But which side gave which
value would then be arbitrary, and each test here rests on that alone: none needs repeats.
"""

import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Sequence
from itertools import chain
from statistics import median
from typing import NamedTuple

from llmdrift.answers.structured.values import Json, canonical, is_number
from llmdrift.stats import paired
from llmdrift.stats.mismatch import excess_p
from llmdrift.terminal import excerpt

Values = tuple[Json, ...]
"""What one reply holds at a path: nothing, one value, or one for each element of a list."""

_FEWEST_MOVES = 6  # fewer cannot reach significance, so they need no correction (Tarone, 1990)
_TRAITS_TESTED = 3
_LETTERS = re.compile(r"[^\W\d_]+(?: [^\W\d_]+)*")
_NUMERAL = re.compile(r"-?\d+(?:\.\d+)?")
_TYPES = {bool: "true or false", int: "a number", float: "a number", str: "text"}


class Sides(NamedTuple):
    """One item: the values in each repeat of the baseline, and of the candidate."""

    cluster: int
    before: Sequence[Values]
    after: Sequence[Values]

    def texts(self) -> tuple[list[str], list[str]]:
        return [*map(canonical, self.before)], [*map(canonical, self.after)]


class Shift(NamedTuple):
    p_value: float
    summary: str = ""
    quotes: bool = False
    """The summary holds a value out of the replies."""


def clearest_shift(items: Sequence[Sides], seed: int) -> Shift:
    """Bonferroni over the tests that apply."""
    moved = [each for each in items if len({*chain(*each.texts())}) > 1]
    if not moved:
        return Shift(1.0)
    shifts = [*_in_size(moved, seed), *_in_traits(moved, seed), *beyond_noise(items, seed)]
    p_value = min(1.0, len(shifts) * min((each.p_value for each in shifts), default=1.0))
    # Of those that are beyond doubt, the first says the most.
    told = min(shifts, key=lambda each: max(each.p_value, 1e-4), default=None)
    return told._replace(p_value=p_value) if told else Shift(1.0)


def beyond_noise(items: Sequence[Sides], seed: int) -> Iterator[Shift]:
    """With repeats: the sides disagree more than each does with itself. One item a cluster."""
    if any(len(each.before) + len(each.after) > 2 for each in items):
        answers = {each.cluster: each.texts() for each in items}
        yield Shift(excess_p(list(answers.values()), seed), "more than between repeats")


def by_cluster(moves: Iterable[tuple[int, float]]) -> list[float]:
    """The net move of each cluster that has one: its items are flipped together."""
    sums: dict[int, float] = defaultdict(float)
    for cluster, move in moves:
        sums[cluster] += move
    return [move for move in sums.values() if abs(move) > 1e-9]


def _in_size(items: Sequence[Sides], seed: int) -> Iterator[Shift]:
    """A sign test: numbers rise more often than they fall, or the reverse."""
    sizes = ((each.cluster, _size(each.before), _size(each.after)) for each in items)
    moves = [(at, a, b) for at, a, b in sizes if a is not None and b is not None and a != b]
    if moves:
        higher = sum(b > a for _, a, b in moves)
        summary = f"higher on {higher:,} and lower on {len(moves) - higher:,}"
        ratios = [b / a for _, a, b in moves if a]
        if ratios and not 0.5 < (ratio := median(ratios)) < 2:
            summary += f", typically {ratio:.4g} times the baseline's"
        signs = by_cluster((at, 1 if b > a else -1) for at, a, b in moves)
        yield Shift(paired.permutation_p(signs, seed), summary)


def _size(repeats: Sequence[Values]) -> float | None:
    leaves = (value for values in repeats for value in values)
    found = (float(v) if isinstance(v, str) and _NUMERAL.fullmatch(v) else v for v in leaves)
    numbers = [value for value in found if is_number(value) and abs(value) < 1e150]
    return sum(numbers) / len(numbers) if numbers else None


def _in_traits(items: Sequence[Sides], seed: int) -> Iterator[Shift]:
    """One value, type or format became more common, or less."""
    found: dict[tuple[int, str], list[tuple[int, float]]] = defaultdict(list)
    for cluster, first, second in items:
        before, after = _shares(first), _shares(second)
        for trait in before | after:
            if move := after.get(trait, 0) - before.get(trait, 0):
                found[trait].append((cluster, move))
    moves = {trait: by_cluster(each) for trait, each in found.items()}
    testable = [trait for trait, each in moves.items() if len(each) >= _FEWEST_MOVES]
    testable.sort(key=lambda trait: (-abs(sum(moves[trait])), trait[0], -sum(moves[trait])))
    if not testable:
        return
    tested = [(paired.permutation_p(moves[t], seed), t) for t in testable[:_TRAITS_TESTED]]
    p_value, trait = min(tested, key=lambda each: each[0])
    net = sum(moves[trait])
    summary = f"{trait[1]} on {abs(net):,.0f} {'more' if net > 0 else 'fewer'}"
    yield Shift(min(1.0, p_value * len(testable)), summary, '"' in summary)


def _shares(repeats: Sequence[Values]) -> dict[tuple[int, str], float]:
    counts = Counter(trait for values in repeats for trait in dict.fromkeys(_traits(values)))
    return {trait: count / len(repeats) for trait, count in counts.items()}


def _traits(values: Values) -> Iterator[tuple[int, str]]:
    """Each with its rank: of traits that moved alike, the lowest is told."""
    if len(values) != 1:
        yield 0, f"{len(values)} values" if values else "absent"
    for value in values:
        yield 1, _TYPES.get(type(value)) or ("null" if value is None else "empty")
        yield 2, f'"{excerpt(value if isinstance(value, str) else canonical(value), 40)}"'
        if isinstance(value, str):
            yield 3, f'of the form "{excerpt(_form(value[:200]), 40)}"'


def _form(text: str) -> str:
    """`2024-05-13` is `9999-99-99`, and `New York` is `Aa`."""
    words = _LETTERS.sub(lambda m: "A" if m[0].isupper() else "a" if m[0].islower() else "Aa", text)
    return re.sub(r"\d", "9", words)
