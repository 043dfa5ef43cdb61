"""A table's multiple-choice options: put in the prompt, with the reference as a letter."""

import re
from collections.abc import Callable, Sequence
from contextlib import suppress
from string import ascii_uppercase as LETTERS
from typing import Any, NamedTuple

from llmdrift.answers.lettered import options_of
from llmdrift.errors import UsageError
from llmdrift.records import text_of
from llmdrift.studies.choices import scores_choices
from llmdrift.studies.spec import StudySpec
from llmdrift.studies.table_columns import lone_column, template_paths
from llmdrift.studies.template import LETTERED, Conversation
from llmdrift.tables import Table, as_id, as_text, columns
from llmdrift.tables.cells import as_json, most, trimmed
from llmdrift.tables.chat import as_prompt
from llmdrift.tables.json_text import nested_value
from llmdrift.terminal import note

_TEXTS = "choice_texts"
_INSTRUCTION = "Answer with the letter of the right option."
_LABEL = re.compile(r"\(?([A-Za-z])(?:[.):]\s+|\)|\.?$)")


class _Options(NamedTuple):
    texts: list[str]
    labels: Sequence[str] = ()
    """The table's own names for the options, as ARC has."""
    verbatim: Sequence[str] = ()
    """The texts with their spaces and letters, since each character counts in a likelihood."""


def with_choices(
    spec: StudySpec, table: Table, reader: str | None, guessed_prompt: bool
) -> StudySpec:
    """Sets `choices` where the table has them. The table's rows are changed to suit."""
    (column, options), is_declared = _find(spec, table), bool(spec.choices)
    if not column:
        return spec
    if scores_choices(spec):
        options = [row._replace(texts=[text.strip() for text in row.verbatim]) for row in options]
    table.add_column(LETTERED, (_lettered(row.texts) for row in options))
    paths = [path for path in template_paths(spec, table) if path.column == column]
    keeps_its_cells = paths or any(row.labels for row in options)
    listed = (list(row.verbatim) for row in options)
    spec = spec.updated(choices=table.add_column(_TEXTS if keeps_its_cells else column, listed))
    references = table.cells(spec.reference) if spec.reference else []
    kind, picks = _resolve(as_json(references), options)
    may_letter, as_letters = reader in (None, "choice"), False
    if not scores_choices(spec):
        asked, first = _first_prompt(spec, table), options[0].texts
        as_letters = len(options_of(asked)) == len(first) > 0
        shown = bool(paths) or all(text in asked for text in first)
        wanted = is_declared or guessed_prompt or (kind not in (None, "text") and not shown)
        if wanted and not as_letters and may_letter and _takes_options(spec, table):
            note(f"{table.name}: the options in '{column}' follow each prompt, lettered from A.")
            prompt = f"{spec.prompt}\n{{{LETTERED}}}\n{_INSTRUCTION}"
            spec, as_letters = spec.updated(prompt=prompt), True
        elif not (as_letters or shown):
            note(f"{table.name}: '{column}' is not sent. Put {{{LETTERED}}} in a --template.")
    as_texts = not as_letters and (scores_choices(spec) or any(path.steps for path in paths))
    if spec.reference and kind and (as_letters or as_texts) and may_letter:
        _rewrite_references(table, spec.reference, kind, picks, options if as_texts else None)
    return spec


def _find(spec: StudySpec, table: Table) -> tuple[str | None, list[_Options]]:
    named = (
        [table.column(spec.choices)]
        if spec.choices
        else columns.named(columns.CHOICES, table.columns)
    )
    for column in named:
        with suppress(*() if spec.choices else (UsageError,)):
            options = [_options_in(_listed(table, at, column)) for at in range(len(table.rows))]
            if most(len(row.texts) > 1 for row in options):
                return column, options
    if spec.choices:
        raise UsageError(
            f"{table.name}: '{spec.choices}' should hold a list of 2 to 26 options in each row."
        )
    if apart := _option_columns(spec, table):
        cells = [[trimmed(row.get(name)) for name in apart] for row in table.rows]
        for texts in cells:
            while texts and not texts[-1]:
                texts.pop()
        return table.add_column(_TEXTS, cells), [_Options(texts, (), texts) for texts in cells]
    return None, []


def _listed(table: Table, at: int, column: str) -> Any:
    try:
        return nested_value(as_json(table.rows[at].get(column)), f"the cell under '{column}'")
    except UsageError as error:
        raise UsageError(f"{table.place(at)}: {error}") from None


def _option_columns(spec: StudySpec, table: Table) -> list[str]:
    """A column for each option: A, B, C and D, or those before the answer where none has a name."""
    if not lone_column(spec):
        return []
    names = table.columns
    if names == columns.positional(len(names)) and len(names) > 3:
        return names[1:-1] if (lone_column(spec), spec.reference) == (names[0], names[-1]) else []
    for prefix in ("", "option ", "choice "):
        lettered = columns.named((prefix + letter for letter in LETTERS), names)
        if len(lettered) > 2 and lettered[-1].upper().endswith(LETTERS[len(lettered) - 1]):
            return lettered
    return []


def _options_in(cell: Any) -> _Options:
    labels: list[Any] = []
    if isinstance(cell, dict) and isinstance(cell.get("text"), list):
        cell, labels = cell["text"], cell.get("label") or []
    elif isinstance(cell, dict) and all(len(key) == 1 for key in cell):
        cell, labels = list(cell.values()), list(cell)
    elif isinstance(cell, list) and all(isinstance(part, dict) and "text" in part for part in cell):
        cell, labels = [part["text"] for part in cell], [part.get("label") for part in cell]
    if not isinstance(cell, list) or len(cell) > len(LETTERS):
        return _Options([])
    verbatim = list(map(as_text, cell))
    texts = [text.strip() for text in verbatim]
    marks = [_LABEL.match(text) for text in texts]
    if all(
        mark and mark[1].upper() == at and mark.end() < len(mark.string)
        for mark, at in zip(marks, LETTERS, strict=False)
    ):
        texts = [mark.string[mark.end() :] for mark in marks if mark]
    return _Options(texts, list(map(as_id, labels)) if isinstance(labels, list) else [], verbatim)


def _lettered(texts: Sequence[str]) -> str:
    return "\n".join(f"{letter}. {text}" for letter, text in zip(LETTERS, texts, strict=False))


def _first_prompt(spec: StudySpec, table: Table) -> str:
    row = {name: as_json(cell) for name, cell in table.rows[0].items()}
    with suppress(UsageError):  # it is reported later, with its line
        return "\n".join(
            text_of(m["content"]) for m in Conversation(spec.prompt, table.columns).render(row)
        )
    return ""


def _takes_options(spec: StudySpec, table: Table) -> bool:
    """Whether the prompt is one column of plain text, which the options can follow."""
    column = lone_column(spec)
    with suppress(UsageError):
        return bool(column) and isinstance(as_prompt(table.rows[0].get(column or "")), str)
    return False


def _by_letter(reference: str, options: _Options) -> int | None:
    mark = _LABEL.fullmatch(reference)
    return LETTERS.index(mark[1].upper()) if mark else None


def _by_index(first: int) -> Callable[[str, _Options], int | None]:
    return lambda reference, _: (
        int(reference) - first if re.fullmatch(r"\d\d?", reference) else None
    )


_KINDS: dict[str, Callable[[str, _Options], int | None]] = {
    "label": lambda text, options: options.labels.index(text) if text in options.labels else None,
    "text": lambda text, options: options.texts.index(text) if text in options.texts else None,
    "letter": _by_letter,
    "index, counted from 0": _by_index(0),
    "index, counted from 1": _by_index(1),
}


def _resolve(
    references: Sequence[Any], options: Sequence[_Options]
) -> tuple[str | None, list[list[int]]]:
    """The one way of naming an option that fits most rows, and each row's right options."""
    if not references:
        return None, []
    listed = [cell if isinstance(cell, list) else [cell] for cell in references]
    readings = {
        kind: [_picks(find, cell, row) for cell, row in zip(listed, options, strict=True)]
        for kind, find in _KINDS.items()
    }
    # A JSON integer is an index, even where an option spells the same number.
    typed = all(isinstance(cell, int | None) for cell in references)
    kind = max(readings, key=lambda k: (sum(map(bool, readings[k])), typed and "index" in k))
    fits = sum(map(bool, readings[kind])) * 2 > sum(bool(as_id(cell)) for cell in references)
    return (kind, readings[kind]) if fits else (None, [])


def _picks(
    find: Callable[[str, _Options], int | None], references: list[Any], options: _Options
) -> list[int]:
    positions = (find(as_id(reference), options) for reference in references)
    return [at for at in positions if at is not None and 0 <= at < len(options.texts)]


def _rewrite_references(
    table: Table, column: str, kind: str, picks: list[list[int]], options: list[_Options] | None
) -> None:
    """As letters, or as the texts of `options`. One that names no option stays as it is."""
    odd = []
    for at, (row, picked) in enumerate(zip(table.rows, picks, strict=True)):
        names = [options[at].texts[pick] if options else LETTERS[pick] for pick in picked]
        if names:
            row[column] = names if len(names) > 1 else names[0]
        elif as_id(as_json(row.get(column))):
            odd.append(at)
    note(f"{table.name}: '{column}' gives the right option's {kind}.")
    table.report({"with a reference that names no option": odd})
