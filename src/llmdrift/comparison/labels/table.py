"""Reads `--labels`: filled sheets from `llmdrift label`, and tables that users already have."""

import math
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from os import PathLike, fspath
from pathlib import Path
from typing import Any, Literal, NamedTuple

from llmdrift.comparison.labels.sheet import Key
from llmdrift.decision import Measure
from llmdrift.errors import UsageError
from llmdrift.files.outputs import guarding_outputs
from llmdrift.tables import Table, as_id, as_text, read_table
from llmdrift.tables.cells import trimmed
from llmdrift.tables.memory import table_of
from llmdrift.tables.write import unguard
from llmdrift.terminal import excerpt

_SIDES = ("baseline", "candidate")
_SCORE_COLUMNS = {"key": ("score_a", "score_b"), "id": _SIDES}
"""By the column that says what a row is about: of a sheet, and of a plain table."""
_WINNERS = {"key": ("a", "b"), "id": _SIDES}
_VERDICTS = {
    **dict.fromkeys(["correct", "right", "pass", "supported"], 1.0),
    **dict.fromkeys(["incorrect", "wrong", "fail", "unsupported"], 0.0),
}
_WORDS = {"yes": 1.0, "y": 1.0, "true": 1.0, "no": 0.0, "n": 0.0, "false": 0.0, **_VERDICTS}


class Label(NamedTuple):
    """One person's label for one item."""

    subject: Key | str
    """A sheet's key, or an item's id."""
    values: tuple[float, float]
    """For replies A and B of a sheet, else for the baseline and the candidate."""
    form: Literal["scores", "verdicts", "winner"]
    """A verdict such as `pass` is 1, and so is a winner. A tie gives each reply a half."""
    place: str
    replies: Sequence[str] = ()
    """The two that were labelled, if a plain table has them."""

    def check_scale(self, scale: Measure) -> None:
        low, high = scale.bounds or (-math.inf, math.inf)
        if self.form == "verdicts" and (
            scale.better == "lower" or scale.bounds not in (None, (0, 1))
        ):
            raise UsageError(f"{self.place}: a word is no score of {scale.name}. Write a number.")
        if self.form != "winner" and not low <= min(self.values) <= max(self.values) <= high:
            raise UsageError(
                f"{self.place}: a label must lie between {low:g} and {high:g}, as {scale.name} "
                "does. For labels on another scale, give the `winner` of each item."
            )


def read_labels(sources: Sequence[Any], encoding: str | None = None) -> list[Label]:
    """Each source is a file's path or a table in memory. Dicts are the rows of one table."""
    are_rows = bool(sources) and all(isinstance(source, Mapping) for source in sources)
    tables = [_opened(source, encoding) for source in ([sources] if are_rows else sources)]
    return [label for table in tables for label in _labels_in(table)]


def sheet_at(path: Path) -> Table | None:
    """None if the file is no sheet from `llmdrift label`."""
    try:
        with guarding_outputs():  # a look at the file that is about to be replaced is no input
            table = _opened(path, None)
    except UsageError:
        return None
    return table if _is_sheet(table) else None


def is_blank_sheet(path: Path) -> bool:
    if (table := sheet_at(path)) is None:
        return False
    columns = filter(None, map(table.find, ["winner", *_SCORE_COLUMNS["key"]]))
    return not any(trimmed(cell) for name in columns for cell in table.cells(name))


def _opened(source: Any, encoding: str | None) -> Table:
    if not isinstance(source, str | PathLike):
        return table_of(source, "labels")
    names = ["winner", *_SCORE_COLUMNS, *_SCORE_COLUMNS["key"], *_SIDES]
    # A sheet's keys and labels are ASCII, whatever code page a spreadsheet saved its texts in.
    return read_table(fspath(source), expect=names, encoding=encoding or "latin-1")


def _labels_in(table: Table) -> Iterator[Label]:
    about = "key" if _is_sheet(table) else "id"
    scores, winner = [*map(table.find, _SCORE_COLUMNS[about])], table.find("winner")
    if not (subjects := table.find(about)) or not (winner or all(scores)):
        raise UsageError(
            f"{table.name} needs the column `id`, and either `baseline` and `candidate` or "
            "`winner`. A sheet from `llmdrift label` must keep its `key` and its labels' columns."
        )
    replies = [table.find(f"{side}_reply") for side in _SIDES]
    skipped: dict[str, list[int]] = defaultdict(list)
    for position, row in enumerate(table.rows):
        place, subject = table.place(position), as_id(row.get(subjects))
        *given, won = (as_text(row.get(name or "")).strip() for name in (*scores, winner))
        if not (all(given) or won):
            skipped["left out, as only one reply has a label"] += [position] * any(given)
            continue
        texts = [unguard(as_text(row.get(name))) for name in replies if name and all(replies)]
        named = _key(subject, place) if about == "key" else unguard(subject)
        if all(given):
            values = _score(given[0], place), _score(given[1], place)
            is_verdict = any(text.lower() in _VERDICTS for text in given)
            yield Label(named, values, "verdicts" if is_verdict else "scores", place, texts)
        else:
            yield Label(named, _shares(won, _WINNERS[about], place), "winner", place, texts)
    table.report(skipped)


def _is_sheet(table: Table) -> bool:
    column = table.find("key")
    return bool(column and any(Key.parse(as_id(cell)) for cell in table.cells(column)))


def _key(text: str, place: str) -> Key:
    if key := Key.parse(text):
        return key
    raise UsageError(f"{place}: the key is damaged. Copy it from the sheet as it was written.")


def _score(text: str, place: str) -> float:
    try:
        number = _WORDS.get(text.lower(), text.removesuffix("%").replace(",", "."))
        if math.isfinite(score := float(number) / (100 if text.endswith("%") else 1)):
            return score
    except ValueError:
        pass
    raise UsageError(f"{place}: '{excerpt(text, 30)}' is no score. Write a number, or yes or no.")


def _shares(text: str, names: tuple[str, str], place: str) -> tuple[float, float]:
    shares = {names[0]: (1.0, 0.0), names[1]: (0.0, 1.0), "tie": (0.5, 0.5)}
    if text.lower() not in shares:
        choices = ", ".join(name.upper() if len(name) == 1 else name for name in names)
        raise UsageError(
            f"{place}: the winner must be {choices} or tie, not '{excerpt(text, 30)}'."
        )
    return shares[text.lower()]
