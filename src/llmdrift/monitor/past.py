"""One study's earlier looks, scored as today's is, so that a new reader is no changed model."""

from collections.abc import Iterable, Mapping, Sequence
from functools import cached_property
from typing import Any

import numpy as np

from llmdrift.monitor.history import History
from llmdrift.monitor.identity import item_keys
from llmdrift.monitor.score_table import ScoreTable, rules_of
from llmdrift.monitor.snapshot import Event, Snapshot, summary_of
from llmdrift.records import Item
from llmdrift.scoring import Scorer, StudyScores
from llmdrift.store import RunRecord, Store
from llmdrift.studies.tooling import StudyTooling, Tooling
from llmdrift.tables.cells import counted


class Past:
    """Stored scores are used as long as the rules and rows that made them hold."""

    def __init__(
        self,
        store: Store,
        history: History,
        earlier: Sequence[Snapshot],
        now: StudyScores,
        keys: Sequence[int],
    ) -> None:
        self.history = history
        self.now = now
        self.key_of = dict(zip((item.id for item in now.study.items), keys, strict=True))
        self.table = ScoreTable.of(now, keys, rules_of(now))
        self.rescored: dict[str, dict[str, Any]] = {}
        """By run, the new summary of each look whose score is not what it was."""
        self._store = store
        self._of_format_1 = {each.run for each in earlier if not each.measures}
        self._tables: dict[str, ScoreTable | None] = {}
        self._keys_by_digest: dict[str, dict[str, int]] = {}
        self._reread: set[str] = set()
        self._lost: set[str] = set()

    def tables(self, snapshots: Iterable[Snapshot]) -> dict[str, ScoreTable]:
        """By run, on today's items. A look that cannot be scored as today's is left out."""
        found = {}
        for snapshot in snapshots:
            if snapshot.run not in self._tables:
                self._tables[snapshot.run] = self._load(snapshot)
            if table := self._tables[snapshot.run]:
                found[snapshot.run] = table
        return found

    def confirm(self) -> bool:
        """Rereads what was taken on trust, as code can change unseen. True if all of it held."""
        trusted = {run: t for run, t in self._tables.items() if t and run not in self._reread}
        wrong = False
        for run, table in trusted.items():
            scores = self.scores(run)
            if scores and (fresh := self._keep(run, scores)).contradicts(table):
                wrong, self._tables[run], self.rescored[run] = True, fresh, summary_of(scores)
        for run in trusted.keys() - self._reread if wrong else ():
            self._give_up(run)
        return not wrong

    def holds(self, run: str) -> bool:
        """False once the run was deleted."""
        return run in self._records

    def scores(self, run: str) -> StudyScores | None:
        """The run's replies to those of today's items that it was asked."""
        study = self.now.study
        parts = self._store.parts(run) if self.holds(run) else ()
        if not (part := next((each for each in parts if each.name == study.name), None)):
            return None
        if part.digest not in self._keys_by_digest:
            stored = self._store.study(part)
            ids = (item.id for item in stored.items)
            self._keys_by_digest[part.digest] = dict(zip(ids, item_keys(stored), strict=True))
        id_of = {self.key_of[item.id]: item.id for item in self._sent_alike(run)}
        ids_now = {i: id_of[k] for i, k in self._keys_by_digest[part.digest].items() if k in id_of}
        if not (shared := set(ids_now.values())):
            return None
        replies = {
            (ids_now[item], role, repeat): reply
            for (item, role, repeat), reply in self._store.replies(part)
            if item in ids_now
        }
        asked = study.with_items([item for item in study.items if item.id in shared])
        prices = self.now.metric.context.prices
        return self._scorer.score(replies, self._records[run].repeats, asked, prices)

    def table_of(self, scores: StudyScores) -> ScoreTable:
        keys = [self.key_of[item.id] for item in scores.study.items]
        return ScoreTable.of(scores, keys, self.table.rules)

    def events(self) -> list[Event]:
        said = []
        if self.rescored:
            looks = counted(len(self.rescored), "earlier look")
            said.append(f"The replies of {looks} were scored again, in the same way.")
        if self._lost:
            said.append(
                f"Left out, as their runs were deleted: {counted(len(self._lost), 'look')}."
            )
        notice = " ".join([f"The scoring of {self.now.study.name} changed.", *said])
        return [Event("scoring", notice)] if said else []

    def _sent_alike(self, run: str) -> Sequence[Item]:
        """The looks of format 1 left a row's tools and schema unsent."""
        study = self.now.study
        if run not in self._of_format_1:
            return study.items
        tooling = StudyTooling(study)
        return [item for item in study.items if tooling.of(item) == Tooling()]

    def _load(self, snapshot: Snapshot) -> ScoreTable | None:
        run, stored = snapshot.run, self.history.scores(snapshot.run, self.now.study.name)
        kept = ScoreTable.loads(stored) if stored else None
        kept = kept and kept.aligned_with(self.table)
        same_rules = kept and kept.rules == self.table.rules
        same_rows = kept and np.array_equal(kept.rows, self.table.rows)
        if same_rules and (same_rows or not self.holds(run)):
            return kept
        if not self.holds(run):
            if stored:
                self._give_up(run)
            return None
        if not (scores := self.scores(run)):
            return None
        if self._scores_otherwise(snapshot, scores):
            self.rescored[run] = summary_of(scores)
        return self._keep(run, scores)

    def _scores_otherwise(self, snapshot: Snapshot, scores: StudyScores) -> bool:
        then = next((s for s in snapshot.studies if s["study"] == scores.study.name), None)
        if not then or then["n"] != scores.n:
            return False
        moved = abs((then["score"] or 0) - (scores.score or 0)) > 1e-9
        return moved or then["measure"] != scores.measure

    def _give_up(self, run: str) -> None:
        """Said once: an empty table takes the place of the one that no longer holds."""
        self._lost.add(run)
        self._tables[run] = None
        self.history.save_scores(run, self.now.study.name, b"")

    def _keep(self, run: str, scores: StudyScores) -> ScoreTable:
        table = self.table_of(scores)
        self.history.save_scores(run, scores.study.name, table.dumps())
        self._reread.add(run)
        return table.aligned_with(self.table)

    @cached_property
    def _records(self) -> Mapping[str, RunRecord]:
        return {record.id: record for record in self._store.runs()}

    @cached_property
    def _scorer(self) -> Scorer:
        """With the look's own budget, so that a judge's requests count against its caps."""
        return Scorer(self.now.study, self.now.metric.options, self.now.metric.context.budget)
