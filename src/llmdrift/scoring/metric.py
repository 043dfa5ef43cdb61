"""How a folder in `metrics/` scores a study: its `adapter.py` sets `METRIC` to a subclass."""

from abc import ABC, abstractmethod
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

from llmdrift.models import Budget, Prices
from llmdrift.options import ScoringOptions
from llmdrift.records import Item, Outcome, Reading, Reply
from llmdrift.scoring.failure import Failure
from llmdrift.scoring.measure import Better as Better
from llmdrift.scoring.measure import Measure
from llmdrift.studies import Study

if TYPE_CHECKING:
    from llmdrift.scoring.judge_tasks import Case
    from llmdrift.scoring.model_judge import ModelJudge
    from llmdrift.studies.checks import Scale


@dataclass(frozen=True, slots=True)
class Exchange:
    """One prompt, its reply, and what was read from it."""

    role: str
    prompt: str
    reply: Reply
    reading: Reading
    outcome: Outcome


@dataclass(frozen=True, slots=True)
class Attempt:
    """One repeat of one item."""

    item: Item
    repeat: int
    exchanges: tuple[Exchange, ...]
    expected: str | None
    """The item's reference, in the reader's canonical form."""
    correct: bool = False
    """Whether the reader takes the last answer for the expected one."""

    @property
    def answer(self) -> str | None:
        """The answer of an item that has one prompt."""
        return self.exchanges[-1].reading.answer

    def answer_to(self, role: str) -> str | None:
        return next(each.reading.answer for each in self.exchanges if each.role == role)


@dataclass(frozen=True, slots=True)
class Score:
    value: float | None
    """None leaves the attempt out of the mean; it is still counted under its outcome."""
    answer: str | None = None
    """Replaces the reader's answer in results, and in the answer mismatch."""
    outcome: Outcome | None = None
    """Replaces the reader's outcome: `error` where the metric itself could not measure."""
    detail: str | None = None
    also: Mapping[str, float | None] | None = None
    """Further measures by name. They are averaged and compared beside the main one."""
    reason: str | None = None
    """A judge's reasons, shown beside the item."""
    failure: Failure | None = None
    """In what way the reply fell short, if the metric can tell: the causes then name it."""


@dataclass(frozen=True, slots=True)
class Figure:
    """A rate that belongs beside a study's score."""

    name: str
    value: float | None
    n: int
    ci: tuple[float, float] | None = None


@dataclass(frozen=True)
class Summary:
    figures: Sequence[Figure] = ()
    warnings: Sequence[str] = ()
    details: Mapping[str, Any] = field(default_factory=dict)
    """JSON values, added to the study's `--json` entry."""


@dataclass
class MetricContext:
    """All that a metric may use beside its settings."""

    study: Study
    budget: Budget
    """Whatever a metric asks of a model goes through this."""
    judge: "ModelJudge | None" = None
    prices: Prices = field(default_factory=Prices)
    """Of the model whose replies are being scored."""

    @property
    def folder(self) -> Path | None:
        return self.study.folder


class Metric(ABC):
    measure: str
    better: Better = "higher"
    unit = "items"
    answers_are_verdicts = False
    """True if `Score.answer` is the metric's verdict: a shift in those is no answer bias."""
    folder: Path | None = None
    """The folder of the user's YAML file, if the study came from one."""
    needs_logs = False
    """True if it only repeats the scores that an imported log came with."""
    conditional = False
    """True if it scores only some good replies, by design. Else an unscored one counts as lost."""
    judge_use: str | None = None
    """If it needs `--judge`, what for. It completes "the judge will ..."."""
    check: "Scale | None" = None
    """What the study says of the measure, where the metric serves as one of its checks."""
    context: MetricContext
    """Set before `prepare`."""

    def __init__(self, settings: Mapping[str, Any], options: ScoringOptions) -> None:
        self.settings = settings
        """What the study gives beside the metric's name."""
        self.options = options

    def describe(self) -> Measure:
        """Override it for a score that is no rate."""
        return Measure(self.measure, self.better)

    def describe_also(self, name: str) -> Measure:
        """The same for a key of `Score.also`."""
        return replace(self.describe(), name=name, gates=False)

    def cases(self, attempt: Attempt) -> Sequence["Case"]:
        """What scoring this attempt asks the judge. `--dry-run` counts these.

        There, a reply that has yet to be asked for is filler, as long as its token limit allows.
        """
        return ()

    def prepare(self, items: Sequence[Item]) -> None:  # noqa: B027 - most metrics need nothing
        """Called before any model is asked. Raise here if scoring would be impossible."""

    @abstractmethod
    def score(self, attempts: Sequence[Attempt]) -> Iterable[Score]:
        """One score for each attempt, in order. Attempts with a failed request never get here."""

    def summarize(self, attempts: Sequence[Attempt], scores: Sequence[Score]) -> Summary:
        return Summary()
