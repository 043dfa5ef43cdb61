"""A check that passes or fails each reply, by a value that may come from the item's row."""

from abc import abstractmethod
from collections.abc import Iterable, Sequence
from typing import Any, Generic, TypeVar

from llmdrift.answers import final_text
from llmdrift.errors import UsageError
from llmdrift.options import ScoringOptions
from llmdrift.records import Item, Row
from llmdrift.scoring.attempt import Attempt, Score
from llmdrift.scoring.metric import Metric
from llmdrift.scoring.row_values import RowValue
from llmdrift.studies import Study
from llmdrift.studies.checks import Check

Value = TypeVar("Value")

_PASSED = Score(1.0)
_SKIPPED = Score(None)


class RuleCheck(Metric, Generic[Value]):
    """An item whose cell is empty is not checked."""

    conditional = True

    def __init__(self, check: Check, title: str, study: Study, options: ScoringOptions) -> None:
        super().__init__({}, options)
        self.measure = self.kind = check.kind
        self.declared, self.title, self._columns = check, title, study.columns
        self.sources = [self.row_value(source) for source in self.templates(check.value)]

    def templates(self, value: Any) -> Sequence[str]:
        return [value]

    def row_value(self, source: str) -> RowValue:
        return RowValue(source, self._columns, self.title)

    @abstractmethod
    def value_for(self, row: Row) -> Value | None:
        """A ValueError says what is wrong with the cell."""

    @abstractmethod
    def fault(self, text: str, value: Value) -> str | None:
        """Why the reply fails, or None if it passes."""

    def fault_of(self, attempt: Attempt, value: Value) -> str | None:
        return self.fault(final_text(attempt.exchanges[-1].reply.text), value)

    def prepare(self, items: Sequence[Item]) -> None:
        if not sum(self._value(item) is not None for item in items):
            raise UsageError(f"{self.title} checks nothing: its column is empty in every item.")

    def score(self, attempts: Sequence[Attempt]) -> Iterable[Score]:
        for attempt in attempts:
            if (value := self._value(attempt.item)) is None:
                yield _SKIPPED
            elif fault := self.fault_of(attempt, value):
                yield Score(0.0, detail=fault)
            else:
                yield _PASSED

    def _value(self, item: Item) -> Value | None:
        try:
            return self.value_for(item.row)
        except ValueError as error:
            raise UsageError(f"{self.title}: the value in item {item.id} {error}.") from None
