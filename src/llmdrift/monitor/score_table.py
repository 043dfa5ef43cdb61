"""A look's scores as numbers and digests, so that later looks need not read its replies."""

import inspect
import io
import zlib
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import astuple, dataclass
from pathlib import Path
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

import llmdrift
from llmdrift.callables import load_object
from llmdrift.errors import UsageError
from llmdrift.monitor import probe
from llmdrift.monitor.identity import digest
from llmdrift.scoring import StudyScores
from llmdrift.stats.changepoint import Values

Keys = NDArray[np.int64]

SCORE, ANSWER, LENGTH = "score", "answer", "length"
FORMAT = 1
_SCORING_FIELDS = {"reference", "choices", "reader", "metric", "paper", "checks", "prompts"}
_NAMING_CODE = ("py", "function")


def column_of(measure: str) -> str:
    return f"column {measure}"


@dataclass(frozen=True)
class ScoreTable:
    rules: int
    """The digest of how it was scored."""
    items: Keys
    rows: Keys
    """The digest of each item's row, which holds its reference."""
    columns: Mapping[str, Values]
    """By item and repeat."""

    @classmethod
    def of(cls, scores: StudyScores, items: Sequence[int], rules: int) -> Self:
        study, scored = scores.study, scores.scored
        columns: dict[str, Any] = {SCORE: [each.value for each in scored]}
        columns |= {column_of(name): each.values for name, each in scores.columns.items()}
        if study.name == probe.NAME:
            columns = probe.columns_of(scores)
        elif study.open_ended:
            columns[ANSWER] = [None if s.value is None else _crc(s.answer) for s in scored]
            columns[LENGTH] = [None if s.value is None else s.length for s in scored]
        rows = [digest({**item.row, study.spec.id: None}) for item in study.items]
        shaped = {n: np.array(each, float).reshape(len(items), -1) for n, each in columns.items()}
        return cls(rules, np.array(items, np.int64), np.array(rows, np.int64), shaped)

    def dumps(self) -> bytes:
        stream = io.BytesIO()
        head = np.array([FORMAT, self.rules]), self.items, self.rows, np.array(list(self.columns))
        np.savez_compressed(stream, *head, *self.columns.values())
        return stream.getvalue()

    @classmethod
    def loads(cls, stored: bytes) -> Self | None:
        """None if it has another format."""
        with np.load(io.BytesIO(stored)) as arrays:
            (version, rules), *rest = arrays.values()
        if version != FORMAT:
            return None
        items, rows, names, *columns = rest
        return cls(int(rules), items, rows, dict(zip(names.tolist(), columns, strict=True)))

    def aligned_with(self, now: "ScoreTable") -> "ScoreTable":
        """On the items of `now`. One that this lacks, or scored by another row, has no scores."""
        _, theirs, own = np.intersect1d(now.items, self.items, True, return_indices=True)
        rows = now.rows.copy()
        rows[theirs] = self.rows[own]
        same = self.rows[own] == now.rows[theirs]
        columns = {}
        for name, values in self.columns.items():
            columns[name] = np.full((len(now.items), values.shape[1]), np.nan)
            columns[name][theirs[same]] = values[own[same]]
        return ScoreTable(self.rules, now.items, rows, columns)

    def contradicts(self, other: "ScoreTable") -> bool:
        """For aligned tables: whether a reply that both scored has two scores."""
        return any(
            values.shape != theirs.shape or bool((abs(values - theirs) > 1e-9).any())
            for name, values in self.columns.items()
            if (theirs := other.columns.get(name)) is not None
        )


def stacked(tables: Sequence[ScoreTable], column: str) -> Values:
    """One column of aligned tables. `--repeats` may have differed between them."""
    found = [table.columns.get(column, np.empty((1, 0))) for table in tables]
    repeats = max(1, *(each.shape[1] for each in found))
    values = np.full((len(tables), len(tables[0].items), repeats), np.nan)
    for look, each in zip(values, found, strict=True):
        look[:, : each.shape[1]] = each
    return values


def rules_of(scores: StudyScores) -> int:
    """Changes with whatever is known to change a reply's score, but for its item's row."""
    study, options = scores.study, scores.metric.options
    declared = [study.spec.model_dump(include=_SCORING_FIELDS), options.judge]
    sources = list(_sources(declared, study.folder))
    prices = astuple(scores.metric.context.prices)
    how = options.scoring, options.judge_max_tokens, prices, llmdrift.__version__
    return digest([declared, sources, how])


def _sources(declared: object, folder: Path | None) -> Iterator[str]:
    """The modules of the user's own readers, metrics and checks."""
    if isinstance(declared, dict):
        declared = [
            f"py:{str(each).removeprefix('py:')}" if name in _NAMING_CODE else each
            for name, each in declared.items()
        ]
    if isinstance(declared, list):
        for each in declared:
            yield from _sources(each, folder)
    elif isinstance(declared, str) and declared.startswith("py:"):
        with suppress(UsageError, OSError, TypeError):  # a function object is named by its code
            yield Path(inspect.getfile(load_object(declared, folder))).read_bytes().hex()


def _crc(answer: str | None) -> int:
    return -1 if answer is None else zlib.crc32(answer.encode(errors="surrogatepass"))
