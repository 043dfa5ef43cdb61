"""Turns a log's entries into a study with its replies. Only the items stay in memory."""

import math
from collections import Counter
from collections.abc import Callable, Iterator
from typing import Any

from llmdrift.codec import decode_reply, encode_reply
from llmdrift.errors import UsageError, unknown
from llmdrift.logs.log import Entry, Log
from llmdrift.records import Reply, Slot
from llmdrift.store import NewStudy
from llmdrift.studies import Runner, Study
from llmdrift.studies.fitting import with_fitting_reader
from llmdrift.tables.cells import counted, some
from llmdrift.tables.ids import content_id, free_id
from llmdrift.tables.replies import MOST_REPEATS
from llmdrift.tables.spool import Spool

LOGGED_SCORE = "logged_score"


class Gathering:
    def __init__(self, log: Log, note: Callable[[str], None]) -> None:
        self.log = log
        self._note = note
        self._rows: dict[str, dict[str, Any]] = {}
        self._taken: dict[int, tuple[set[str], Counter[str]]] = {}
        self._replies = Spool[tuple[Any, ...]]()
        self._is_rate: dict[str, bool] = {}
        """For each score, in the log's order: whether all its values lie between 0 and 1."""
        self._unreferenced = 0

    @property
    def repeats(self) -> int:
        return max(self._taken) + 1

    def add(self, entry: Entry) -> None:
        if entry.repeat not in self._taken:
            if not 0 <= entry.repeat < MOST_REPEATS:
                raise UsageError(f"{self.log.path}: an item may have {MOST_REPEATS:,} repeats.")
            self._taken[entry.repeat] = set(), Counter()
        taken, repeated = self._taken[entry.repeat]
        item = free_id(entry.id or content_id([entry.prompt]), taken, repeated)
        taken.add(item)
        if item not in self._rows:
            own = {"id": item, "prompt": entry.prompt, "reference": entry.reference or None}
            self._rows[item] = {**entry.columns, **own} if entry.columns else own
            self._unreferenced += not entry.reference
        scores = {name: value for name, value in entry.scores.items() if _is_number(value)}
        for name, value in scores.items():
            self._is_rate[name] = self._is_rate.get(name, True) and 0 <= value <= 1
        self._replies.append((item, entry.repeat, encode_reply(entry.reply), scores, entry.answer))

    def part(self, wanted_score: str | None) -> NewStudy:
        self._report_repeated()
        referenced = self._unreferenced < len(self._rows)
        study = self._study(referenced)
        score = self._main_score(wanted_score)
        if score is not None:
            study = self._scored_by(score, study)
        elif referenced and self._unreferenced:
            self._note(
                f"{study.name}: {counted(self._unreferenced, 'item')} with no reference to score."
            )
        return study, self.log.settings, self._stored_replies(score, _takes_answers(study))

    def _study(self, referenced: bool) -> Study:
        log = self.log
        declared = {"name": log.study, "dataset": log.path.name, **log.declared}
        runner = Runner.model_validate(
            {"reference": "reference" if referenced else None} | declared
        )
        study = Study.from_rows(runner, self._rows.values())
        return study if "reader" in declared or log.own_answers else with_fitting_reader(study)

    def _main_score(self, wanted: str | None) -> str | None:
        rates = self._rates()
        if others := [name for name in self._is_rate if name not in rates]:
            self._note(f"{self.log.study}: left out scores that go beyond 0 to 1: {some(others)}.")
        if wanted is None:
            return next(iter(rates), None)
        # lm-eval's scores are called METRIC,FILTER: either half will do.
        for name in sorted(rates, key=lambda each: each != wanted):
            if wanted in (name, *name.split(",")):
                return name
        raise unknown(f"score of {self.log.path.name}", wanted, rates)

    def _rates(self) -> list[str]:
        return [name for name, is_rate in self._is_rate.items() if is_rate]

    def _scored_by(self, score: str, study: Study) -> Study:
        others = [name for name in self._rates() if name != score]
        choice = f" --score picks another: {some(others)}." if others else ""
        self._note(f"{study.name}: keeping the log's own score '{score}'.{choice}")
        metric = {
            "name": LOGGED_SCORE,
            "score": score,
            "also": others,
            "better": self.log.directions.get(score, "higher"),
            "references": study.runner.reference is not None,
            "answers": _takes_answers(study),
        }
        runner = Runner.model_validate({**study.runner.model_dump(), "metric": metric})
        return Study(runner, study.items)

    def _stored_replies(self, score: str | None, answers: bool) -> Iterator[tuple[Slot, Reply]]:
        for item, repeat, values, scores, answer in self._replies:
            if scores and score:
                extra = {**values.get("extra", {}), "scores": scores, "main_score": score}
                values["extra"] = extra | ({"answer": answer} if answers and answer else {})
            yield (item, "", repeat), decode_reply(values)

    def _report_repeated(self) -> None:
        if ids := list({name: 0 for _, repeated in self._taken.values() for name in repeated}):
            self._note(
                f"{self.log.path}: {counted(len(ids), 'repeated id')}: {some(ids)}. "
                "Each row is kept as an item, with ~2, ~3 added to its id."
            )


def _takes_answers(study: Study) -> bool:
    """A reader that fits the references spells equal answers alike, and a log may not."""
    return study.runner.reader.name == "exact"


def _is_number(value: Any) -> bool:
    return isinstance(value, int) or (isinstance(value, float) and math.isfinite(value))
