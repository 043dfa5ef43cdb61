"""Without references: whether a field's values changed by more than chance would change them.

Two samples of one model differ too, so disagreement alone proves nothing. But which side gave which
value would then be arbitrary, and each test here rests on that alone: none needs repeats.
"""

import re
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from itertools import chain, permutations, product, starmap
from statistics import fmean, median
from typing import NamedTuple, TypeVar

from llmdrift.answers.structured.values import Json, canonical, is_number
from llmdrift.notes import Note, Quote
from llmdrift.stats import paired
from llmdrift.stats.mismatch import excess_p
from llmdrift.terminal import excerpt

T = TypeVar("T")
Values = tuple[Json, ...]
"""What one reply holds at a path: nothing, one value, or one for each element of a list."""

_FEWEST_MOVES = 6  # fewer cannot reach significance, so they need no correction (Tarone, 1990)
_TRAITS_TESTED = 3
_LETTERS = re.compile(r"[^\W\d_]+(?: [^\W\d_]+)*")
_NUMERAL = re.compile(r"-?\d+(?:\.\d+)?")
_TYPES = {bool: "true or false", int: "a number", float: "a number", str: "text"}


class ItemValues(NamedTuple):
    """One item: the values in each repeat of the baseline, and of the candidate."""

    cluster: int
    before: Sequence[Values]
    after: Sequence[Values]

    def texts(self) -> tuple[list[str], list[str]]:
        return [*map(canonical, self.before)], [*map(canonical, self.after)]

    def excess(self, differs: Callable[[Values, Values], bool]) -> float:
        """How much more often the candidate differs so from the baseline than a repeat does."""
        across = fmean(starmap(differs, product(self.before, self.after)))
        return across - fmean([*starmap(differs, permutations(self.before, 2))] or [0])


class Shift(NamedTuple):
    p_value: float
    summary: Note | None = None


def clearest_shift(items: Sequence[ItemValues], seed: int) -> Shift:
    """Bonferroni over the tests that apply."""
    varied = [item for item in items if len({*chain(*item.texts())}) > 1]
    if not varied:
        return Shift(1.0)
    moved = [ItemValues(item.cluster, *evened(item.before, item.after)) for item in varied]
    shifts = [*_in_size(moved, seed), *_in_traits(moved, seed), *beyond_noise(items, seed)]
    shifts += _below_chance(items)
    p_value = min(1.0, len(shifts) * min((shift.p_value for shift in shifts), default=1.0))
    # Among shifts with p below 1e-4, report the first: they are listed most informative first.
    told = min(shifts, key=lambda shift: max(shift.p_value, 1e-4), default=None)
    return told._replace(p_value=p_value) if told else Shift(1.0)


def beyond_noise(items: Sequence[ItemValues], seed: int) -> Iterator[Shift]:
    """With repeats: the sides disagree more than each does with itself. One item a cluster."""
    if any(len(item.before) + len(item.after) > 2 for item in items):
        answers = {item.cluster: item.texts() for item in items}
        summary = Note("beyond_noise", "more than between repeats")
        yield Shift(excess_p(list(answers.values()), seed), summary)


def less_steady(items: Sequence[ItemValues], seed: int) -> Iterator[Shift]:
    """With the baseline's repeats: its first reply agrees more with its second than with theirs."""
    repeated = ((item.cluster, *item.texts()) for item in items if len(item.before) > 1)
    moves = by_cluster((at, (a[0] == b[0]) - (a[0] == a[1])) for at, a, b in repeated)
    if len(moves) >= _FEWEST_MOVES:
        yield Shift(paired.permutation_p(moves, seed) if sum(moves) < 0 else 1.0)


def _below_chance(items: Sequence[ItemValues]) -> Iterator[Shift]:
    """Two samples of one item agree at least as often as two items do. Swapped labels do not."""
    firsts = {item.cluster: [side[0] for side in item.texts()] for item in items}.values()
    count, agree = len(firsts), sum(before == after for before, after in firsts)
    values = Counter(chain(*firsts)).values()
    chance = (sum(n * (n - 1) for n in values) - 2 * agree) / max(1, 4 * count * (count - 1))
    if agree < chance * count - _FEWEST_MOVES / 2:
        summary = Note("below_chance", "more than two different items do")
        yield Shift(paired.binomial_at_most(agree, count, chance), summary)


def evened(before: Sequence[T], after: Sequence[T]) -> tuple[Sequence[T], Sequence[T]]:
    """As many repeats of each side. Else equal models' moves are lopsided, and fool a sign test."""
    return before[: len(after)], after[: len(before)]


def by_cluster(moves: Iterable[tuple[int, float]]) -> list[float]:
    """The net move of each cluster that has one: its items are flipped together."""
    sums: dict[int, float] = defaultdict(float)
    for cluster, move in moves:
        sums[cluster] += move
    return [move for move in sums.values() if abs(move) > 1e-9]


def _in_size(items: Sequence[ItemValues], seed: int) -> Iterator[Shift]:
    """A sign test: numbers rise more often than they fall, or the reverse."""
    sizes = ((item.cluster, _size(item.before), _size(item.after)) for item in items)
    moves = [(at, a, b) for at, a, b in sizes if a is not None and b is not None and a != b]
    if moves:
        higher = sum(b > a for _, a, b in moves)
        summary = f"higher on {higher:,} and lower on {len(moves) - higher:,}"
        ratios = [b / a for _, a, b in moves if a]
        if ratios and not 0.5 < (ratio := median(ratios)) < 2:
            summary += f", typically {ratio:.4g} times the baseline's"
        signs = by_cluster((at, 1 if b > a else -1) for at, a, b in moves)
        yield Shift(paired.permutation_p(signs, seed), Note("size_shift", summary))


def _size(repeats: Sequence[Values]) -> float | None:
    leaves = (value for values in repeats for value in values)
    parsed = (float(v) if isinstance(v, str) and _NUMERAL.fullmatch(v) else v for v in leaves)
    numbers = [value for value in parsed if is_number(value) and abs(value) < 1e150]
    return sum(numbers) / len(numbers) if numbers else None


def _in_traits(items: Sequence[ItemValues], seed: int) -> Iterator[Shift]:
    """One value, type or format became more common, or less."""
    by_trait: dict[tuple[int, str], list[tuple[int, float]]] = defaultdict(list)
    for cluster, first, second in items:
        before, after = _shares(first), _shares(second)
        for trait in before | after:
            if move := after.get(trait, 0) - before.get(trait, 0):
                by_trait[trait].append((cluster, move))
    moves = {trait: by_cluster(moved) for trait, moved in by_trait.items()}
    testable = [trait for trait, moved in moves.items() if len(moved) >= _FEWEST_MOVES]
    testable.sort(key=lambda trait: (-abs(sum(moves[trait])), trait[0], -sum(moves[trait])))
    if not testable:
        return
    tested = [(paired.permutation_p(moves[t], seed), t) for t in testable[:_TRAITS_TESTED]]
    p_value, trait = min(tested, key=lambda test: test[0])
    net = sum(moves[trait])
    named = Quote(trait[1], stand_in="one value") if '"' in trait[1] else trait[1]
    template = "{trait} on {count:,.0f} " + ("more" if net > 0 else "fewer")
    summary = Note("trait_shift", template, trait=named, count=abs(net))
    yield Shift(min(1.0, p_value * len(testable)), summary)


def _shares(repeats: Sequence[Values]) -> dict[tuple[int, str], float]:
    counts = Counter(trait for values in repeats for trait in dict.fromkeys(_traits(values)))
    return {trait: count / len(repeats) for trait, count in counts.items()}


def _traits(values: Values) -> Iterator[tuple[int, str]]:
    """Each with a rank. Of traits that moved equally far, the lowest rank is reported."""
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
