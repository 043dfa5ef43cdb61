"""The scores that a watch keeps of each look, so that later looks need not read its replies.

They are numbers and digests, and hold no text. If the scoring changes, the earlier looks are scored
again, so that a new reader does not pass for a changed model.
"""

import ast
import inspect
import io
import re
import zlib
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import astuple, dataclass
from functools import cached_property, lru_cache
from pathlib import Path
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

import llmdrift
from llmdrift.alignment import ItemKeys, align
from llmdrift.callables import load_object
from llmdrift.decision import Measure
from llmdrift.errors import UsageError
from llmdrift.monitor import probe
from llmdrift.monitor.history import History
from llmdrift.monitor.identity import digest, item_keys
from llmdrift.monitor.timeline import Event, Snapshot, summary_of
from llmdrift.records import Item, Reply, Slot
from llmdrift.scoring import Scorer, StudyScores
from llmdrift.scoring.judges.tasks import Case
from llmdrift.stats.changepoint import Series, Values
from llmdrift.stats.column import Column
from llmdrift.store import RunRecord, Store
from llmdrift.studies import Study
from llmdrift.studies.tooling import StudyTooling, Tooling
from llmdrift.tables.cells import counted

SAME_ANSWERS = Measure("answers equal to the first", "neither")
LONGER = Measure("replies longer than the first", "neither")

_FORMAT = 1
_SCORE, _ANSWER, _LENGTH, _SAMPLES = "score", "answer", "length", "samples of "
_UNSURE = "unsure scores"
_ONLY_NUMBERS = re.compile(r"(?:[-+\d.e,()\[\] ]|None|True|False)+")
_SCORING_FIELDS = {"reference", "choices", "reader", "metric", "paper", "checks", "prompts"}
_NAMING_CODE = ("py", "function")


@dataclass(frozen=True)
class KeptScores:
    """The stored form of one study's columns at one look."""

    rules: int
    """The digest of how the replies were scored."""
    items: NDArray[np.int64]
    """The digest of what each item sends."""
    rows: NDArray[np.int64]
    """The digest of each item's row, which holds its reference."""
    arrays: Mapping[str, NDArray[Any]]
    """By item and repeat, with NaN where there is no score. An aggregate's samples are objects."""

    @classmethod
    def of(cls, scores: StudyScores, items: Sequence[int], rules: int) -> Self:
        study = scores.study
        arrays = probe.columns_of(scores) if study.name == probe.NAME else dict(_arrays(scores))
        rows = [digest({**item.row, study.spec.id: None}) for item in study.items]
        by_item = {name: array.reshape(len(items), -1) for name, array in arrays.items()}
        return cls(rules, np.array(items, np.int64), np.array(rows, np.int64), by_item)

    def dumps(self) -> bytes:
        """Samples that hold text, such as BLEU's, are left out."""
        arrays = {name: _encoded(array) for name, array in self.arrays.items()}
        kept = {name: array for name, array in arrays.items() if array is not None}
        head = np.array([_FORMAT, self.rules]), self.items, self.rows, np.array(list(kept))
        np.savez_compressed(stream := io.BytesIO(), *head, *kept.values())
        return stream.getvalue()

    @classmethod
    def loads(cls, stored: bytes) -> Self | None:
        """None if it has another format."""
        with np.load(io.BytesIO(stored)) as archive:
            (version, rules), *rest = archive.values()
        if version != _FORMAT:
            return None
        items, rows, names, *arrays = rest
        decoded = dict(zip(names.tolist(), map(_decoded, arrays), strict=True))
        return cls(int(rules), items, rows, decoded)

    def aligned_with(self, now: "KeptScores") -> "KeptScores":
        """On the items of `now`. An item that this look lacks, or scored by another row, is NaN."""
        if np.array_equal(self.items, now.items) and np.array_equal(self.rows, now.rows):
            return self
        pairs = _same_items(now.items.tolist(), self.items.tolist())
        at_now, at_then = np.array(pairs, np.intp).reshape(-1, 2).T
        rows = now.rows.copy()
        rows[at_now] = self.rows[at_then]
        same_row = rows[at_now] == now.rows[at_now]
        arrays = {}
        for name, array in self.arrays.items():
            arrays[name] = np.full((len(now.items), array.shape[1]), np.nan, array.dtype)
            arrays[name][at_now[same_row]] = array[at_then[same_row]]
        return KeptScores(self.rules, now.items, rows, arrays)

    def is_scored_like(self, now: "KeptScores") -> bool:
        """Whether it has the same rules, and the samples of each aggregate."""
        needed = (name for name in now.arrays if name.startswith(_SAMPLES))
        return self.rules == now.rules and all(name in self.arrays for name in needed)

    def contradicts(self, other: "KeptScores") -> bool:
        """For two aligned scorings of one look: whether a reply has two scores."""

        def differ(first: NDArray[Any], second: NDArray[Any]) -> bool:
            if first.shape != second.shape:
                return True
            unequal = first != second if first.dtype == object else abs(first - second) > 1e-9
            return bool((unequal & (first == first) & (second == second)).any())

        shared = self.arrays.keys() & other.arrays.keys()
        return any(differ(self.arrays[name], other.arrays[name]) for name in shared)


class ScoreHistory:
    """One study's earlier looks, on today's items and under today's scoring."""

    def __init__(
        self,
        store: Store,
        history: History,
        earlier: Sequence[Snapshot],
        now: StudyScores,
        keys: Sequence[int],
    ) -> None:
        self.history, self.earlier, self.now, self.study = history, earlier, now, now.study.name
        self.key_of = dict(zip((item.id for item in now.study.items), keys, strict=True))
        self._store = store
        self._today = KeptScores.of(now, keys, _rules_of(now))
        self._kept: dict[str, KeptScores | None] = {}
        self._series: dict[tuple[str, ...], Series] = {}
        self._keys_by_digest: dict[str, dict[str, int]] = {}
        self._corrected: dict[str, dict[str, Any]] = {}
        """By run, the new summary of each look whose score is not what it was."""
        self._reread: set[str] = set()
        self._lost: set[str] = set()

    def usable(self, looks: Iterable[Snapshot]) -> list[Snapshot]:
        """The looks that can be scored as today's is."""
        return [look for look in looks if self._kept_of(look)]

    def series(self, measure: Measure, looks: Sequence[Snapshot]) -> Series:
        """Over `looks`, which are usable, and then today's. A measure's slices share it."""
        if (key := (measure.name, *(look.run for look in looks))) not in self._series:
            self._series[key] = self._built_series(measure, looks)
        return self._series[key]

    def _built_series(self, measure: Measure, looks: Sequence[Snapshot]) -> Series:
        tables = [*filter(None, map(self._kept_of, looks)), self._today]
        if measure is probe.MEASURE:
            tokens, logprobs = _stacked(tables, probe.TOKENS), _stacked(tables, probe.LOGPROBS)
            return Series(measure, probe.distances(tokens, logprobs))
        if measure is SAME_ANSWERS:
            return Series(measure, _against_first(_stacked(tables, _ANSWER), np.equal))
        if measure is LONGER:
            return Series(measure, _against_first(_stacked(tables, _LENGTH), np.greater))
        name = _SCORE if measure.name == self.now.measure else _array_name(measure.name)
        values = _stacked(tables, name)
        if measure.aggregate:
            return Series.of_samples(measure, values, _stacked(tables, _SAMPLES + name))
        return Series(measure, values)

    def score_column(self, look: Snapshot) -> Column:
        """Of a usable look, with the scores of its unsure replies."""
        kept = self._kept_of(look)
        assert kept
        sure = kept.arrays[_SCORE]
        unsure = kept.arrays.get(_UNSURE, np.full(sure.shape, np.nan))
        doubts = dict.fromkeys(np.flatnonzero(~np.isnan(unsure)).tolist(), True)
        values, lost = np.where(np.isnan(unsure), sure, unsure), np.zeros(sure.shape, bool)
        return Column(self.now.main, "score", values, lost, doubts=doubts)

    def confirm(self) -> bool:
        """Scores the kept looks again, as code can change unseen. True if no score changed."""
        trusted = {run: k for run, k in self._kept.items() if k and run not in self._reread}
        changed, self._series = False, {}
        for run, kept in trusted.items():
            scores = self.rescored(run)
            if scores and (fresh := self._keep(run, scores)).contradicts(kept):
                changed, self._kept[run], self._corrected[run] = True, fresh, summary_of(scores)
        for run in trusted.keys() - self._reread if changed else ():
            self._give_up(run)
        return not changed

    def has_replies(self, run: str) -> bool:
        """False once the run was deleted."""
        return run in self._records

    def rescored(self, run: str) -> StudyScores | None:
        """The run's replies to those of today's items that it was asked."""
        if not (then := self._replies_of(run)):
            return None
        (asked, replies), prices = then, self.now.metric.context.prices
        return self._scorer.score(replies, self._records[run].repeats, asked, prices)

    def cases(self, run: str) -> list[Case]:
        """What the judge is asked when that run is scored."""
        if not (then := self._replies_of(run)):
            return []
        asked, replies = then
        return self._scorer.cases([(replies, self._records[run].repeats)], asked)

    def _replies_of(self, run: str) -> tuple[Study, dict[Slot, Reply]] | None:
        parts = self._store.parts(run) if self.has_replies(run) else ()
        if not (part := next((part for part in parts if part.name == self.study), None)):
            return None
        if part.digest not in self._keys_by_digest:
            stored = self._store.study(part)
            ids = (item.id for item in stored.items)
            self._keys_by_digest[part.digest] = dict(zip(ids, item_keys(stored), strict=True))
        keys_then, items = self._keys_by_digest[part.digest], self._sent_alike(run)
        pairs = _same_items([self.key_of[item.id] for item in items], [*keys_then.values()])
        if not pairs:
            return None
        ids_then = list(keys_then)
        id_now = {ids_then[then]: items[now].id for now, then in pairs}
        replies = {
            (id_now[item], role, repeat): reply
            for (item, role, repeat), reply in self._store.replies(part)
            if item in id_now
        }
        return self.now.study.with_items([items[now] for now, _ in pairs]), replies

    def save(self, run: str) -> Iterator[Event]:
        """Keeps today's scores under `run`, and reports what became of the earlier ones."""
        self.history.save("scores", run, self.study, self._today.dumps())
        for earlier_run, summary in self._corrected.items():
            self.history.correct(earlier_run, summary)
        if self._corrected:
            yield Event(
                "scoring",
                f"The scoring of {self.study} changed. The replies of "
                f"{counted(len(self._corrected), 'earlier look')} were scored again, in the same "
                "way.",
            )
        if self._lost:
            yield Event(
                "scoring",
                f"The kept scores of {self.study} do not serve today's scoring. Left out, as their "
                f"runs were deleted: {counted(len(self._lost), 'look')}.",
            )

    def _sent_alike(self, run: str) -> Sequence[Item]:
        """The looks of format 1, which list no measures, left a row's tools and schema unsent."""
        study = self.now.study
        if not any(look.run == run and not look.measures for look in self.earlier):
            return study.items
        tooling = StudyTooling(study)
        return [item for item in study.items if tooling.of(item) == Tooling()]

    def _kept_of(self, look: Snapshot) -> KeptScores | None:
        if look.run not in self._kept:
            self._kept[look.run] = self._load(look)
        return self._kept[look.run]

    def _load(self, look: Snapshot) -> KeptScores | None:
        run, stored = look.run, self.history.load("scores", look.run, self.study)
        if stored and (kept := KeptScores.loads(stored)) and kept.is_scored_like(self._today):
            kept = kept.aligned_with(self._today)
            if np.array_equal(kept.rows, self._today.rows) or not self.has_replies(run):
                return kept
        if stored and not self.has_replies(run):
            self._give_up(run)
        if not (scores := self.rescored(run)):
            return None
        if _has_another_score(look, scores):
            self._corrected[run] = summary_of(scores)
        return self._keep(run, scores)

    def _give_up(self, run: str) -> None:
        """Empties the stored scores, so that the loss is reported only once."""
        self._lost.add(run)
        self._kept[run] = None
        self.history.save("scores", run, self.study, b"")

    def _keep(self, run: str, scores: StudyScores) -> KeptScores:
        keys = [self.key_of[item.id] for item in scores.study.items]
        kept = KeptScores.of(scores, keys, self._today.rules)
        self.history.save("scores", run, self.study, kept.dumps())
        self._reread.add(run)
        return kept.aligned_with(self._today)

    @cached_property
    def _records(self) -> Mapping[str, RunRecord]:
        return {record.id: record for record in self._store.runs()}

    @cached_property
    def _scorer(self) -> Scorer:
        """With the look's own budget, so that a judge's requests count against its caps."""
        context = self.now.metric.context
        return Scorer(self.now.study, self.now.metric.options, context.budget, context.judge)


def _array_name(measure: str) -> str:
    return f"column {measure}"


def _arrays(scores: StudyScores) -> Iterator[tuple[str, NDArray[Any]]]:
    further = {_array_name(name): column for name, column in scores.columns.items()}
    for name, column in {_SCORE: scores.score_column, **further}.items():
        yield name, np.where(column.unsure, np.nan, column.values)  # no alarm may rest on those
        if column.measure.aggregate:
            samples = (column.samples.get(cell, np.nan) for cell in range(column.values.size))
            yield _SAMPLES + name, np.fromiter(samples, object)
    if (main := scores.score_column).doubts:
        yield _UNSURE, np.where(main.unsure, main.values, np.nan)
    if scores.study.open_ended:
        unscored = np.isnan(scores.score_column.values).ravel()
        yield _ANSWER, np.where(unscored, np.nan, [_crc(s.answer) for s in scores.scored])
        yield _LENGTH, np.where(unscored, np.nan, [s.length for s in scores.scored])


def _crc(answer: str | None) -> int:
    return -1 if answer is None else zlib.crc32(answer.encode(errors="surrogatepass"))


def _encoded(array: NDArray[Any]) -> NDArray[Any] | None:
    """Samples as Python literals. None if a sample holds anything but numbers."""
    if array.dtype != object:
        return array
    literals = np.vectorize(repr, [object])(array).astype(str)
    only_numbers = all(map(_ONLY_NUMBERS.fullmatch, {*literals.flat} - {"nan"}))
    return literals if only_numbers else None


def _decoded(array: NDArray[Any]) -> NDArray[Any]:
    if array.dtype.kind != "U":
        return array
    return np.fromiter(map(_sample, array.ravel().tolist()), object).reshape(array.shape)


@lru_cache(maxsize=1024)
def _sample(literal: str) -> Any:
    return np.nan if literal == "nan" else ast.literal_eval(literal)


def _same_items(now: Sequence[int], then: Sequence[int]) -> list[tuple[int, int]]:
    """The positions of each key on both sides. Ids play no part: a new prompt is a new item."""
    return list(align(ItemKeys(now), ItemKeys(then)).pairs())


def _stacked(tables: Sequence[KeptScores], name: str) -> NDArray[Any]:
    """One array of each aligned look. `--repeats` may have differed between the looks."""
    arrays = [table.arrays.get(name, np.empty((1, 0))) for table in tables]
    shape = len(tables), len(tables[0].items), max(1, *(array.shape[1] for array in arrays))
    stacked = np.full(shape, np.nan, arrays[-1].dtype)
    for look, array in zip(stacked, arrays, strict=True):
        look[:, : array.shape[1]] = array
    return stacked


def _against_first(values: Values, holds: np.ufunc) -> Values:
    """An item's very first reply is the yardstick, so it is no observation itself."""
    looks, items, repeats = values.shape
    by_item = values.transpose(1, 0, 2).reshape(items, -1)
    first = np.arange(items), np.isnan(by_item).argmin(axis=1)
    compared = np.where(np.isnan(by_item), np.nan, holds(by_item, by_item[first][:, None]))
    compared[first] = np.nan
    return compared.reshape(items, looks, repeats).transpose(1, 0, 2)


def _has_another_score(look: Snapshot, scores: StudyScores) -> bool:
    then = next((s for s in look.studies if s["study"] == scores.study.name), None)
    if not then or then["n"] != scores.n:
        return False
    moved = abs((then["score"] or 0) - (scores.score or 0)) > 1e-9
    return moved or then["measure"] != scores.measure


def _rules_of(scores: StudyScores) -> int:
    """Changes with whatever is known to change a reply's score, but for its item's row."""
    study, options = scores.study, scores.metric.options
    declared = [study.spec.model_dump(include=_SCORING_FIELDS), options.judge]
    prices = astuple(scores.metric.context.prices)
    how = options.scoring, options.judge_max_tokens, prices, llmdrift.__version__
    rules: list[object] = [declared, list(_sources(declared, study.folder)), how]
    if (judge := scores.metric.context.judge) and judge.revision:
        rules.append(judge.revision)
    if any(column.measure.aggregate for column in (scores.score_column, *scores.columns.values())):
        # A sample may hold the number of a class, which depends on all the other references.
        rules.append(sorted({digest(item.reference) for item in study.items}))
    return digest(rules)


def _sources(declared: object, folder: Path | None) -> Iterator[str]:
    """The modules of the user's own readers, metrics and checks."""
    if isinstance(declared, dict):
        declared = [
            f"py:{str(value).removeprefix('py:')}" if name in _NAMING_CODE else value
            for name, value in declared.items()
        ]
    if isinstance(declared, list):
        for value in declared:
            yield from _sources(value, folder)
    elif isinstance(declared, str) and declared.startswith("py:"):
        with suppress(UsageError, OSError, TypeError):  # a function object is named by its code
            yield Path(inspect.getfile(load_object(declared, folder))).read_bytes().hex()
