"""The evidence on single items, and the gate's rule `broken`."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from llmdrift.decision.evidence import Evidence, Kind
from llmdrift.decision.measure import Measure
from llmdrift.decision.policy import Gate
from llmdrift.notes import Note, Quote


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


def broken_items(findings: Sequence[Evidence], gate: Gate) -> Iterator[Note]:
    """The failure of `--fail-on broken`."""
    if "broken" in gate.fail_on and (ids := item_changes(findings).broken):
        yield Note("broken", "{count} broke{ids}", count=prompts(ids), ids=listed(ids))


def unconfirmed_losses(findings: Sequence[Evidence], gate: Gate) -> Note | None:
    """Why `--fail-on broken` could not measure."""
    if "broken" not in gate.fail_on or not (ids := item_changes(findings).unconfirmed_losses):
        return None
    return Note(
        "unconfirmed",
        "{count} did worse, and could be neither confirmed as broken nor cleared{ids}. That "
        "needs more replies from both sides. If a cap or the budget stopped the asking, go on "
        "with --resume. If a side is stored, record it with `llmdrift baseline`",
        count=prompts(ids),
        ids=listed(ids),
    )


def unnamed_regression(findings: Sequence[Evidence], gate: Gate) -> Note | None:
    """`--fail-on broken` cannot clear a regression in a test that has no score for one reply."""
    unnamed = (t for t in findings if t.kind == "behaviour" or t.measure.needs_both_sides)
    fallen = [test.name for test in unnamed if test.decides and test.verdict == "regressed"]
    if "broken" not in gate.fail_on or not fallen:
        return None
    return Note(
        "unnamed_regression",
        "the test of {name} regressed, and it cannot name single prompts (add --fail-on "
        "regression, references or checks)",
        name=fallen[0],
    )


def prompts(ids: Sequence[str]) -> str:
    return f"{len(ids):,} prompt{'s' * (len(ids) != 1)}"


def listed(ids: Sequence[str], most: int = 5) -> Quote:
    """Such as `: q1, q2 and 3 more`. Where ids are withheld, it is empty."""
    shown = ", ".join(key if len(key) <= 40 else f"{key[:39]}…" for key in ids[:most])
    return Quote(f": {shown}" + f" and {len(ids) - most:,} more" * (len(ids) > most), "id", "")
