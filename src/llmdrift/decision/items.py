"""The evidence on single items: which ones broke, were fixed, or are flaky."""

from collections.abc import Sequence
from dataclasses import dataclass

from llmdrift.decision.evidence import Evidence, Kind
from llmdrift.decision.measure import Measure
from llmdrift.notes import Note


@dataclass(frozen=True, kw_only=True)
class ItemChanges(Evidence):
    """The ids of the items whose first replies differed, by what their later replies showed.

    It has a direction if the breaks outweigh the gains by more than the margin. Its p-value is the
    weakest of those breaks', which is already corrected for all the suspects of the command.
    """

    measure: Measure = Measure("these prompts")
    kind: Kind = "items"
    alpha_share: float = 0
    broken: Sequence[str] = ()
    fixed: Sequence[str] = ()
    flaky: Sequence[str] = ()
    unconfirmed_losses: Sequence[str] = ()
    unconfirmed_gains: Sequence[str] = ()
    outweighs: Note | None = None
    """By how much the breaks outweigh the gains, if it has a direction."""

    @property
    def unconfirmed(self) -> list[str]:
        return [*self.unconfirmed_losses, *self.unconfirmed_gains]

    def to_dict(self) -> dict[str, list[str]]:
        names = "broken", "fixed", "flaky", "unconfirmed"
        return {name: list(getattr(self, name)) for name in names}


def item_changes(findings: Sequence[Evidence]) -> ItemChanges:
    """Empty where no item was tested, as in a watch."""
    return next((test for test in findings if isinstance(test, ItemChanges)), ItemChanges())
