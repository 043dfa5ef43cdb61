"""A table of multiple-choice items, whose options are scored by their log-likelihood."""

import json
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from string import ascii_uppercase
from typing import Any

from llmdrift.errors import UsageError
from llmdrift.records import Row
from llmdrift.studies.runner import Choice, StudySpec
from llmdrift.studies.study import Study
from llmdrift.studies.template import as_text
from llmdrift.terminal import excerpt, note

_METRIC = "log-likelihood"
_COLUMN = "choices"


def scores_choices(spec: StudySpec) -> bool:
    """Whether a model is asked for the likelihood of each option, in place of a reply."""
    return spec.metric is not None and spec.metric.name.replace("_", "-") == _METRIC


def continuations_of(spec: StudySpec, row: Row) -> tuple[str, ...]:
    return _options(row.get(spec.choices or _COLUMN))[0] if scores_choices(spec) else ()


def accepted(reference: Any) -> list[str]:
    """A reference is one answer, or a list of them, which a text cell holds as JSON."""
    listed = _parsed(reference)
    return [as_text(each).strip() for each in (listed if isinstance(listed, list) else [reference])]


def with_right_choices(study: Study) -> Study:
    """Rewrites each reference as the text of its option, however the table names that."""
    spec = study.runner
    if not scores_choices(spec):
        return study
    wanted = spec.choices or _COLUMN
    column = next((name for name in study.columns if name.lower() == wanted.lower()), None)
    if column is None or spec.reference is None or spec.prompts:
        raise UsageError(
            f"{_METRIC} needs one prompt for each item, a column '{wanted}' that lists its "
            f"options, and a reference. {study.name} has: {', '.join(study.columns)}."
        )
    for item in study.items:
        texts, _ = _options(item.row.get(column))
        if len(texts) < 2 or not all(text.strip() for text in texts):
            raise UsageError(
                f"Item {item.id} of {study.name} needs two or more options in '{column}', none "
                'empty. Write them as a list, such as ["Paris", "Rome"].'
            )
    rows = (
        {**item.row, spec.reference: right[0] if len(right) == 1 else right}
        for item, right in zip(study.items, _right_texts(study, column), strict=True)
    )
    resolved = spec.model_copy(update={"choices": column, "reader": Choice(name="exact")})
    return Study.from_rows(resolved, rows, study.folder)


_Names = Callable[[Sequence[str], Sequence[str]], Sequence[str]]
_NOTATIONS: dict[str, _Names] = {
    "the text": lambda texts, _: [text.strip() for text in texts],
    "the label": lambda _, labels: labels,
    "the position, from 0,": lambda texts, _: [str(at) for at in range(len(texts))],
    "the letter": lambda texts, _: list(ascii_uppercase[: len(texts)]),
}


def _right_texts(study: Study, column: str) -> list[list[str]]:
    """One notation must fit every row: alone, a reference of 2 could be a text or a position."""
    readings = {
        notation: [_read(names, item.reference, item.row.get(column)) for item in study.items]
        for notation, names in _NOTATIONS.items()
    }
    notation, best = max(readings.items(), key=lambda reading: sum(map(bool, reading[1])))
    if not all(best):
        item = study.items[best.index([])]
        raise UsageError(
            f"The reference '{excerpt(item.reference or '', 60)}' of item {item.id} names none of "
            "its options. Give every reference as its option's text, letter or position from 0."
        )
    if study.runner.choices is None and any(all(r) and r != best for r in readings.values()):
        note(f"{study.name}: each reference is taken as {notation} of an option.")
    return best


def _read(names: _Names, reference: str | None, cell: Any) -> list[str]:
    texts, labels = _options(cell)
    named = dict(zip(names(texts, labels), (text.strip() for text in texts), strict=False))
    whole = (reference or "").strip()
    given = [whole] if whole in named else accepted(whole)
    return [named[each] for each in given] if all(each in named for each in given) else []


def _options(cell: Any) -> tuple[tuple[str, ...], tuple[str, ...]]:
    """Texts and labels, from a list, from `{"text": [...], "label": [...]}` or `{label: text}`."""
    texts, labels = _parsed(cell), ()
    if isinstance(texts, Mapping):
        columns = "text" in texts
        labels = texts.get("label", ()) if columns else tuple(texts)
        texts = texts["text"] if columns else list(texts.values())
    if not isinstance(texts, list | tuple):
        return (), ()
    return tuple(map(as_text, texts)), tuple(map(as_text, labels))


def _parsed(cell: Any) -> Any:
    if isinstance(cell, str) and cell.lstrip().startswith(("[", "{")):
        with suppress(ValueError, RecursionError):
            return json.loads(cell)
    return cell
